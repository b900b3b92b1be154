"""A target on loopback, and rules as a user would manage them."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support.api import eventually, ok

LOOPBACK = {"allowPrivate": True, "allowedCidrs": ["127.0.0.1/32"]}
EVERY_SECOND, RARELY = 0.017, 31 * 24 * 60


class Receiver(ThreadingHTTPServer):
    """Answers with each of `replies` in turn, and then with `status`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.status = [], [], 200

    def texts(self):
        return [request.text for request in self.requests if request.status == 200]

    def headings(self):
        return [text[1:].partition("]")[0] for text in self.texts()]

    def documents(self):
        return list(map(json.loads, self.texts()))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text, server = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server
        status, headers = server.replies.pop(0) if server.replies else (server.status, {})
        server.requests.append(
            SimpleNamespace(
                path=self.path, headers=self.headers, text=text, status=status, at=time.monotonic()
            )
        )
        self.send_response(status)
        for name, value in (headers | {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(tls=None):
    with Receiver() as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
            receiver.url = receiver.url.replace("http", "https")
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def set_policy(api, policy):
    ok(api.http.put("/alert-target-policy", json=policy))


def add_target(api, endpoint, kind="webhook", **more):
    body = {"name": "pager", "type": kind, "endpoint": endpoint} | more
    return ok(api.http.post("/targets", json=body)).json()["id"]


def definition(query, operator=">", value=0, targets=(), window="10m", every=RARELY, **more):
    return {
        "title": "errors",
        "query": query,
        "thresholdConfig": {"operator": operator, "value": value},
        "targets": list(targets),
        "evalConfig": {
            "rollingWindow": {"evalStart": window, "evalEnd": "now", "evalFrequency": every}
        },
    } | more


class Rule:
    """It is created, and has been evaluated once."""

    def __init__(self, api, *arguments, **options):
        self.api = api
        self.id = ok(api.http.post("/alerts", json=definition(*arguments, **options))).json()["id"]
        self.path = f"/alerts/{self.id}"
        eventually(lambda: self.get()["lastEvaluatedAt"])

    def get(self):
        return self.api.get(self.path)

    def evaluate(self):
        """Return the rule once all that came of it is delivered."""
        ok(self.api.http.put(f"{self.path}/evaluate_alert"))
        return self.settled()

    def settled(self):
        eventually(lambda: not self.get()["pending"], 90)
        return self.get()

    def edit(self, **changes):
        return ok(self.api.http.put(self.path, json=self.get() | changes)).json()

    def patch(self, action, **body):
        return ok(self.api.http.patch(f"{self.path}/{action}", json=body)).json()

    def mute(self, state):
        return self.patch("update_notification_state", state=state)

    def delete(self):
        ok(self.api.http.delete(self.path))

    def history(self):
        return self.api.get(f"{self.path}/history", limit=500)[::-1]

    def kinds(self):
        return [event["kind"] for event in self.history()]
