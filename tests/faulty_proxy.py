"""A proxy on loopback that delays, refuses and drops the requests to a storage server, and lists them."""

import json
import re
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.s3 import listening


class Proxy:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self._http = httpx.Client(base_url=endpoint, trust_env=False, verify=False, timeout=120)

    def set(self, fault=None, match="", *, every=1, latency=0):
        """Spoil every nth request whose line or headers match, and forget earlier requests.

        A fault is a status code, "drop" (no answer), "cut" (half the body) or "lost" (done, but with no answer).
        Unless `every` is 1, faults pass: no method and URL meets two.
        """
        rule = {"fault": fault, "match": match, "every": every, "latency": latency}
        self._http.post("/_rule", json=rule).raise_for_status()

    def requests(self, match=""):
        """Each has its `text`, `fault`, the `bytes` of its answer, and how many were open `at_once` with it."""
        return [each for each in self._http.get("/_requests").json() if re.search(match, each["text"])]


@contextmanager
def in_front_of(endpoint):
    with listening("tests.faulty_proxy", endpoint.removeprefix("http://")) as address:
        proxy = Proxy(address)
        with proxy._http:
            yield proxy


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def start_over(self, rule):
        self.rule, self.seen, self.matches, self.open, self.spoilt = rule, [], 0, set(), set()

    def note(self, text):
        rule, fault = self.rule, None
        if re.search(rule["match"], text):
            line = text.partition("\n")[0]
            if rule["every"] == 1 or (self.matches % rule["every"] == 0 and line not in self.spoilt):
                fault = rule["fault"]
                self.spoilt.add(line)
            self.matches += 1
        self.open.add(threading.get_ident())
        self.seen.append({"text": text, "fault": fault, "bytes": 0, "at_once": len(self.open)})
        return self.seen[-1]

    def handle_error(self, *_):
        """Clients hang up when they are done."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    lock = threading.Lock()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/_rule":
            self.server.start_over(json.loads(body))
            return self.answer(200, b"")
        if self.path == "/_requests":
            return self.answer(200, json.dumps(self.server.seen).encode())
        with self.lock:
            note = self.server.note(f"{self.command} {self.path}\n{self.headers}")
        time.sleep(self.server.rule["latency"])
        self.server.open.discard(threading.get_ident())
        fault = note["fault"]
        if isinstance(fault, int):  # as real services do, it repeats some of the request, credentials included
            return self.answer(fault, f"<Error><Code>Fault{fault}</Code><Sent>{note['text']}</Sent></Error>".encode())
        self.close_connection = fault is not None
        if fault != "drop":
            with closing(HTTPConnection(sys.argv[1])) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                reply = upstream.getresponse()
                content = reply.read()
            note["bytes"] = len(content)
            if fault != "lost":
                self.answer(reply.status, content, reply.getheaders(), is_cut=fault == "cut")
        return None

    def answer(self, status, body, headers=(), is_cut=False):
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers}
        for name, value in ({"content-length": str(len(body))} | headers).items():
            if name not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815


if __name__ == "__main__":
    with _Server(("127.0.0.1", 0), _Handler) as server, suppress(KeyboardInterrupt):
        server.start_over({"fault": None, "match": "", "every": 1, "latency": 0})
        print(server.server_port, flush=True)
        server.serve_forever()
