"""What the stores of the tests share: each is behind a server with TLS that can inject faults."""

import atexit
import fcntl
import functools
import http.client
import json
import os
import select
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

ROOT = Path(__file__).resolve().parents[2]

# No resolver knows these names here. A client reaches them through a Proxy, which leads to a Store.
PROXIED_HOSTS = (
    "store.test",
    "storage.googleapis.com",
    "lakes.blob.core.windows.net",
    "lakes.blob.core.usgovcloudapi.net",
    "lakes.blob.core.chinacloudapi.cn",
)


@functools.cache
def certificates():
    folder = Path(tempfile.mkdtemp(prefix="iskra-authority-"))
    atexit.register(shutil.rmtree, folder)
    names = ("127.0.0.1", "localhost", *PROXIED_HOSTS)
    subprocess.run([ROOT / "scripts/test-authority", folder, *names], check=True)
    return folder


@functools.cache
def client_tls():
    return ssl.create_default_context(cafile=certificates() / "authority.pem")


def tool(name):
    found = subprocess.check_output([ROOT / "scripts/conda-tool", name], text=True)
    return Path(found.strip())


def enter_own_network():
    if "IN_OWN_NETWORK" not in os.environ:
        for name in ("seaweedfs", "azurite"):
            tool(name)  # They are installed while there is still a network.
        user = ["--map-root-user"] if os.getuid() else []
        command = ["unshare", "--net", *user, sys.executable, "-B", *sys.argv]
        os.execvpe("unshare", command, os.environ | {"IN_OWN_NETWORK": "1"})
    set_flags, is_up = 0x8914, 1  # SIOCSIFFLAGS and IFF_UP.
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


@dataclass
class Request:
    method: str
    target: str
    headers: dict  # Their names are in lower case.
    body: bytes = b""

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        found = parse_qs(urlsplit(self.target).query, keep_blank_values=True)
        return {name: values[0] for name, values in found.items()}

    @property
    def writes(self):
        return self.method not in ("GET", "HEAD")

    def names(self, text):
        return text in unquote(self.target)


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: tuple = ()
    cut: bool = False  # The connection ends in the middle of the body.


def as_json(value, status=200, headers=()):
    return Response(
        status, json.dumps(value).encode(), (("Content-Type", "application/json"), *headers)
    )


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

    def read_body(self, chunks):
        if "Transfer-Encoding" not in self.headers:
            chunks.append(self.read(int(self.headers.get("Content-Length", 0))))
            return
        while not chunks or chunks[-1]:
            chunks.append(self.read(int(self.rfile.readline() or "0", 16) + 2)[:-2])

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, store, chunks = Request(self.command, self.path, headers), self.server.store, []
        if interim := store.interim(request):
            self.wfile.write(interim)
        try:
            self.read_body(chunks)
        except OSError:
            store.abandoned(request, b"".join(chunks))
            raise
        request.body = b"".join(chunks)
        with store.counting(request):
            response = store.fault(request, store.answer)
        if response:
            self.send_response(response.status)
            for name, value in response.headers:
                if response.status < 400 or request.method != "HEAD" or name != "Content-Type":
                    self.send_header(name, value)
            if not any(name.lower() == "content-length" for name, _ in response.headers):
                self.send_header("Content-Length", len(response.body))
            self.end_headers()
            if request.method != "HEAD":
                self.wfile.write(response.body[: len(response.body) // 2 if response.cut else None])
        if not response or response.cut:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve  # noqa: N815


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Store:
    """A test replaces `fault`. If that returns None, the connection is dropped."""

    def __init__(self):
        self.heal()
        self.serving, self.changed = 0, threading.Condition()
        self.requests = []  # Since a test last cleared it, without their bodies.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates() / "server.pem", certificates() / "server.key")
        self.servers = (Server(Handler, tls), Server(Handler))
        for server in self.servers:
            server.store = self
        self.port, self.plain_port = (server.server_port for server in self.servers)
        self.origin = f"https://127.0.0.1:{self.port}"

    def heal(self):
        self.fault = lambda request, answer: answer(request)

    def interim(self, _request):
        """What the server sends before it reads a request's body."""
        return b""

    def abandoned(self, request, received):
        """The client has gone in the middle of a request's body."""

    def lands(self, request):
        """Whether the request makes a file appear."""
        return request.method == "PUT"

    def unfinished(self, _folder):
        """The uploads into a folder that the store still keeps, and charges for."""
        return []

    @contextmanager
    def counting(self, request):
        with self.changed:
            self.serving += 1
            self.requests.append(Request(request.method, request.target, request.headers))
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
        for server in self.servers:
            server.close()


class Upstream:
    """A real server, and the idle connections to it."""

    def __init__(self, port, tls=None):
        self.port, self.tls, self.idle = port, tls, []

    def close(self):
        for connection in self.idle:
            connection.close()

    def connect(self):
        with suppress(IndexError):
            connection = self.idle.pop()
            if connection.sock and select.select([connection.sock], [], [], 0)[0]:
                connection.close()  # The server has closed it. It opens again by itself.
            return connection
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def exchange(self, request):
        connection = self.connect()
        headers = {name: value for name, value in request.headers.items() if name != "expect"}
        chunked = "transfer-encoding" in headers
        connection.request(
            request.method, request.target, request.body or None, headers, encode_chunked=chunked
        )
        reply = connection.getresponse()
        skipped = ("transfer-encoding", "date", "server", "keep-alive", "connection")
        kept = tuple(header for header in reply.getheaders() if header[0].lower() not in skipped)
        response = Response(reply.status, reply.read(), kept)
        self.idle.append(connection)
        return response


class Tunnel(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        host = self.path.rpartition(":")[0]
        if host not in PROXIED_HOSTS:
            self.send_error(403)
            return
        self.server.hosts.add(host)
        with socket.create_connection(("127.0.0.1", self.server.goal)) as goal, suppress(OSError):
            self.send_response(200)
            self.end_headers()
            others = {goal: self.connection, self.connection: goal}
            while data := (ready := select.select(list(others), [], [])[0][0]).recv(1 << 16):
                others[ready].sendall(data)


class Proxy(Server):
    """Leads PROXIED_HOSTS to a store, and nothing else anywhere."""

    def __init__(self, store):
        self.goal, self.hosts = store.port, set()
        super().__init__(Tunnel)
        self.url = f"http://127.0.0.1:{self.server_port}"
