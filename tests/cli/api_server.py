"""A stand-in for the API server, on a real socket, in which a test injects faults.

It stores objects and reports their changes. No operator acts on them, so the test sets each status.
What the real server does with the same commands is tested in tests/cluster.
"""

import copy
import json
import socket
import ssl
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

Object = dict[str, Any]

JOBS = "/apis/iskra.dev/v1/namespaces/default/iskrajobs"
CRON_JOBS = "/apis/iskra.dev/v1/namespaces/default/iskracronjobs"
PODS = "/api/v1/namespaces/default/pods"
LOG = "2026-01-02T03:04:05.000000000Z the driver's line\n"

# A fault is an HTTP status, or one of these.
LOST_REQUEST = "lost request"
LOST_ANSWER = "lost answer"
Fault = int | str | None


class ApiServer(ThreadingHTTPServer):
    def __init__(self, host: str = "127.0.0.1", tls: ssl.SSLContext | None = None) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.authority = f"{f'[{host}]' if ':' in host else host}:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.authority}"
        # It is given each request as "METHOD TARGET".
        self.fault_for: Callable[[str], Fault] = lambda _: None
        self.on_create: Callable[[Object], None] = lambda _: None
        self.retry_after = 0
        self.hosts: set[str] = set()
        self.created: list[Object] = []

        self.changed = threading.Condition()  # It guards the rest.
        self.objects: dict[str, Object] = {}
        self.events: list[tuple[str, str, Object]] = []  # The index of one is its resourceVersion.
        self.watches = 0
        self.breaks = 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.break_watches()
        self.server_close()

    def put(self, collection: str, value: Object, event: str = "MODIFIED") -> None:
        with self.changed:
            value["metadata"].setdefault("uid", str(uuid.uuid4()))
            value["metadata"]["resourceVersion"] = str(len(self.events) + 1)
            path = f"{collection}/{value['metadata']['name']}"
            self.objects[path] = value
            if event == "DELETED":
                del self.objects[path]
            self.events.append((collection, event, copy.deepcopy(value)))
            self.changed.notify_all()

    def await_watch(self, count: int = 1) -> None:
        with self.changed:
            assert self.changed.wait_for(lambda: self.watches >= count, 120)

    def break_watches(self) -> None:
        with self.changed:
            self.breaks += 1
            self.changed.notify_all()


class Handler(BaseHTTPRequestHandler):
    """Each connection carries one request, so that no HTTP library retries on a stale one."""

    server: ApiServer

    def log_message(self, *_: object) -> None:
        pass

    def serve(self) -> None:
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.hosts.add(self.headers["Host"])
        url = urlsplit(self.path)
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        fault = self.server.fault_for(f"{self.command} {self.path}")
        with suppress(OSError):  # The client may hang up.
            if isinstance(fault, int):
                self.reply(fault, {"message": "an injected fault"})
            elif "watch" in query and not fault:
                self.watch(url.path, int(query["resourceVersion"]))
            elif fault != LOST_REQUEST:
                with self.server.changed:
                    answer = self.act(url.path, query, json.loads(text or "{}"))
                if fault != LOST_ANSWER:
                    self.reply(*answer)

    do_GET = do_POST = do_PATCH = do_DELETE = serve  # noqa: N815

    def act(self, path: str, query: dict[str, str], body: Object) -> tuple[int, Object | str]:
        server = self.server
        if self.command == "POST":
            if f"{path}/{body['metadata']['name']}" in server.objects:
                return 409, {"message": "it already exists"}
            if "dryRun" not in query:
                server.on_create(body)
                server.created.append(body)
                server.put(path, body, "ADDED")
            return 201, body
        if path.endswith("/log"):
            return 200, LOG
        if path in (JOBS, PODS):
            label, _, wanted = query.get("labelSelector", "").partition("=")
            items = [
                each
                for key, each in server.objects.items()
                if key.startswith(path)
                and each["metadata"].get("labels", {}).get(label, "") == wanted
            ]
            return 200, {"metadata": {"resourceVersion": str(len(server.events))}, "items": items}
        found = server.objects.get(path)
        if found and self.command == "DELETE":
            server.put(path.rpartition("/")[0], found, "DELETED")
        return (200, found) if found else (404, {"message": "not found"})

    def reply(self, status: int, body: Object | str) -> None:
        text = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(text)

    def watch(self, path: str, version: int) -> None:
        server = self.server
        with server.changed:
            breaks = server.breaks
            server.watches += 1
            server.changed.notify_all()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            while server.breaks == breaks:
                for collection, kind, value in server.events[version:]:
                    if collection == path:
                        line = json.dumps({"type": kind, "object": value}).encode() + b"\n"
                        self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
                version = len(server.events)
                server.changed.wait()
