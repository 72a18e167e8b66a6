"""The stores that stores_test.py uses. Each is behind an HTTP server that can inject faults."""

import http.client
import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        found = parse_qs(urlsplit(self.target).query, keep_blank_values=True)
        return {name: values[0] for name, values in found.items()}


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: tuple = ()
    cut: bool = False  # The connection ends in the middle of the body.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):  # Clients are killed.
            super().handle()

    def read(self, length):
        if len(data := self.rfile.read(length)) < length:
            raise ConnectionError
        return data

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.read(int(self.rfile.readline() or "0", 16) + 2)[:-2])
        return b"".join(chunks)

    def serve(self):
        request = Request(self.command, self.path, dict(self.headers), self.read_body())
        store = self.server.store
        with store.counting():
            response = store.fault(request, store.answer)
        if response:
            self.send_response(response.status)
            for name, value in (
                {"Content-Length": len(response.body)} | dict(response.headers)
            ).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body[: len(response.body) // 2 if response.cut else None])
        if not response or response.cut:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815


class Server(ThreadingHTTPServer):
    request_queue_size = 128


class Store:
    """A test replaces `fault`. If that returns None, the connection is dropped."""

    def __init__(self):
        self.heal()
        self.serving, self.changed = 0, threading.Condition()
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.store = self
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def heal(self):
        self.fault = lambda request, answer: answer(request)

    @contextmanager
    def counting(self):
        with self.changed:
            self.serving += 1
        try:
            yield
        finally:
            with self.changed:
                self.serving -= 1
                self.changed.notify_all()

    def cut_off(self):
        """No request of a client that was killed takes effect after this."""
        self.fault = lambda *_: None
        with self.changed:
            assert self.changed.wait_for(lambda: self.serving == 0, 60)

    def close(self):
        self.server.shutdown()
        self.server.server_close()


def exchange(host, port, request):
    connection = http.client.HTTPConnection(host, port)
    try:
        chunked = "transfer-encoding" in request.headers
        connection.request(
            request.method, request.target, request.body, request.headers, encode_chunked=chunked
        )
        reply = connection.getresponse()
        skipped = ("Transfer-Encoding", "Date", "Server")
        headers = tuple(header for header in reply.getheaders() if header[0] not in skipped)
        return Response(reply.status, reply.read(), headers)
    finally:
        connection.close()


class SeaweedFs(Store):
    """A real server. The test's own reads and writes go around S3, to its filer."""

    root = "s3://lake"
    not_removed = Response(403)
    busy = Response(503, b"<Error><Code>SlowDown</Code><Message>Reduce your rate</Message></Error>")

    def __init__(self):
        super().__init__()
        self.process = subprocess.Popen(
            [ROOT / "scripts/s3-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.environment = dict(word.split("=") for word in self.process.stdout.readline().split())
        self.filer_port = urlsplit(self.environment.pop("FILER")).port
        self.address = urlsplit(self.environment["AWS_ENDPOINT_URL"])
        self.environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{self.port}"

    def close(self):
        super().close()
        self.process.communicate()

    def answer(self, request):
        return exchange(self.address.hostname, self.address.port, request)

    def filer(self, method, path, query="", body=b""):
        target = quote(f"/buckets/lake/{path}") + query
        return exchange(
            self.address.hostname,
            self.filer_port,
            Request(method, target, {"Accept": "application/json"}, body),
        )

    def put(self, path, content):
        assert self.filer("PUT", path, body=content).status == 201

    def files(self, folder):
        listing = self.filer("GET", folder + "/", "?limit=100000")
        found = {}
        for entry in (listing.status == 200 and json.loads(listing.body)["Entries"]) or []:
            name = entry["FullPath"].rpartition("/")[2]
            if entry["Mode"] >> 31:
                found |= {f"{name}/{k}": v for k, v in self.files(f"{folder}/{name}").items()}
            else:
                found[name] = self.filer("GET", f"{folder}/{name}").body
        return found
