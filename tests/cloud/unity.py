"""A stub of Unity Catalog's REST API, after its OpenAPI specification (api/all.yaml in unitycatalog/unitycatalog)."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

API = "/api/2.1/unity-catalog"
PAGE = 2  # the server's own limit, which comes before any larger max_results


class Unity(ThreadingHTTPServer):
    """It has the one catalog "prod". `faults` are statuses, or whole bodies, to answer the next requests with."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.token = f"http://127.0.0.1:{self.server_port}", "dummy-catalog-token"
        self.tables, self.closed_schemas, self.faults, self.lent = {}, set(), [], []
        self.lifetime, self.credentials = 3600, _aws_credentials

    def add(self, name, location, **fields):
        schema, table = name.split(".")
        info = {"name": table, "catalog_name": "prod", "schema_name": schema, "table_id": str(uuid4())}
        info |= {"table_type": "MANAGED", "data_source_format": "DELTA", "storage_location": location, "columns": []}
        self.tables[name] = {key: value for key, value in (info | fields).items() if value is not None}

    def answer(self, path, query):
        if path == f"{API}/temporary-table-credentials":
            if query["operation"] != "READ" or query["table_id"] not in [t["table_id"] for t in self.tables.values()]:
                return _error(404, "Table not found")
            self.lent.append(query["table_id"])
            return 200, self.credentials(len(self.lent)) | {
                "expiration_time": int((time.time() + self.lifetime) * 1000)
            }
        if query.get("catalog_name") != "prod":
            return _error(404, f"Catalog not found: {query.get('catalog_name')}")
        if path == f"{API}/schemas":
            names = {"information_schema", *(table["schema_name"] for table in self.tables.values())}
            return _page("schemas", [{"name": name, "comment": f"About {name}"} for name in sorted(names)], query)
        if path != f"{API}/tables" or int(query.get("max_results", 0)) > 50:
            return _error(400, "Invalid request")
        if query["schema_name"] in self.closed_schemas:
            return _error(403, f"Access denied to {self.token}.")
        return _page(
            "tables", [each for each in self.tables.values() if each["schema_name"] == query["schema_name"]], query
        )


def _aws_credentials(number):
    keys = {"access_key_id": f"dummy-lent-{number}", "secret_access_key": "dummy", "session_token": "dummy-session"}
    return {"aws_temp_credentials": keys, "azure_user_delegation_sas": None, "gcp_oauth_token": None}


def _page(kind, items, query):
    """The first page is empty but for its token, as Databricks' may be."""
    if "page_token" not in query:
        return 200, {"next_page_token": "a/+ =0"}
    start = int(query["page_token"].removeprefix("a/+ ="))
    return 200, {
        kind: items[start : start + PAGE],
        "next_page_token": f"a/+ ={start + PAGE}" if items[start + PAGE :] else None,
    }


def _error(status, message):
    return status, {"error_code": "FAILED", "message": message}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.faults:
            fault = self.server.faults.pop(0)
            status, body = _error(fault, "Busy") if isinstance(fault, int) else (200, fault)
        elif self.headers["Authorization"] != f"Bearer {self.server.token}":
            status, body = _error(401, f"Invalid token: {self.headers['Authorization']}")
        else:
            status, body = self.server.answer(url.path, json.loads(sent) if sent else dict(parse_qsl(url.query)))
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET  # noqa: N815


@contextmanager
def running():
    with Unity() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
