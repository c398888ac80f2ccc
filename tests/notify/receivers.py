"""Real HTTP and SMTP servers on loopback. A conftest.py takes the fixtures that it needs from here."""

import json
import socket
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

BASE_URL = "https://limno.example"


class Receiver:
    """Answers each POST with the next of its path's `answers`, (status, body, headers) or a function, and then 200."""

    def __init__(self):
        self.requests, self.answers, self.port = [], {}, 0
        self.start()

    def start(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                answer = (receiver.answers.get(self.path) or [(200, "ok", {})]).pop(0)
                status, text, headers = answer() if callable(answer) else answer
                receiver.requests.append(
                    SimpleNamespace(path=self.path, headers=self.headers, body=body, status=status)
                )
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(text)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def taken(self, path="/hook"):
        return [json.loads(each.body) for each in self.requests if each.path == path and each.status < 300]

    def events(self, path="/hook"):
        return [body.get("event") or body["event_action"] for body in self.taken(path)]


class Mailbox:
    """`refusals` holds the answers that an address gets before it is accepted."""

    def __init__(self, **options):
        self.mails, self.refusals, self._options = [], {}, options
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()

    def start(self):
        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="test", **self._options
        )
        self._controller.start()

    def stop(self):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def texts(self, kind="plain"):
        return [mail.get_body(kind).get_content() for mail in self.mails]


@pytest.fixture
def receiver(private_home, monkeypatch):
    """It also stands in for PagerDuty at /pagerduty, and for Slack's Web API at /slack."""
    running = Receiver()
    monkeypatch.setenv("LIMNO_NOTIFY_PAGERDUTY_URL", f"{running.url}/pagerduty")
    monkeypatch.setenv("LIMNO_NOTIFY_SLACK_URL", f"{running.url}/slack")
    monkeypatch.setenv("LIMNO_NOTIFY_BASE_URL", BASE_URL)
    yield running
    running.stop()


@pytest.fixture
def mailbox(private_home, monkeypatch):
    running = Mailbox()
    monkeypatch.setenv("LIMNO_SMTP_HOST", "127.0.0.1")
    monkeypatch.setenv("LIMNO_SMTP_PORT", str(running.port))
    yield running
    running.stop()
