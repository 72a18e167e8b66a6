"""An operator outside the cluster, and a proxy that injects faults into its API traffic."""

import json
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import api

from harness import BUILD, NAMESPACE, get, kubectl, operator_stopped


@dataclass
class Request:
    method: str
    path: str
    body: bytes

    def creates_a_pod(self) -> bool:
        return self.method == "POST" and "/pods?" in self.path

    def watches_pods(self) -> bool:
        return "/pods?" in self.path and "watch=true" in self.path


@dataclass
class Refusal:
    status: int
    message: str
    headers: dict[str, str] = field(default_factory=dict)


class Proxy(ThreadingHTTPServer):
    """Passes requests on with the operator's own rights. A scenario replaces the three hooks."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.refuse: Callable[[Request], Refusal | None] = lambda _: None
        # Called after a write that took effect. True loses its answer.
        self.lose_answer: Callable[[Request], bool] = lambda _: False
        self.filter_pod_events: Callable[[Iterable[bytes]], Iterable[bytes]] = lambda lines: lines
        self.created_pods: list[str] = []
        self.closed = threading.Event()
        self.token = kubectl("create", "token", "iskra-operator").strip()
        self.operator: subprocess.Popen[bytes] | None = None
        args = get("deployment/iskra-operator")["spec"]["template"]["spec"]["containers"][0]["args"]
        self.args = [arg for arg in args if not arg.startswith(("--leader", "--pod-name"))]

    def start_operator(self) -> None:
        """Unless one runs."""
        if self.operator is None or self.operator.poll() is not None:
            server = f"--server=http://127.0.0.1:{self.server_port}"
            local = [
                server,
                f"--namespace={NAMESPACE}",
                "--http-address=127.0.0.1",
                "--http-port=0",
            ]
            program = BUILD / "bin/iskra-operator"
            self.operator = subprocess.Popen(
                [program, *self.args, *local], stderr=subprocess.DEVNULL
            )

    def kill_operator(self) -> None:
        if operator := self.operator:
            operator.kill()
            operator.wait()


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Proxy

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(OSError, HTTPException):  # Either side may hang up.
            super().handle()

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, body)
        if refusal := self.server.refuse(request):
            text = json.dumps({"message": refusal.message}).encode()
            return self.reply(refusal.status, [text], refusal.headers)
        headers = {
            "Authorization": f"Bearer {self.server.token}",
            "Content-Type": self.headers.get("Content-Type", "application/json"),
        }
        with closing(api.connect(as_admin=False)) as upstream:
            upstream.request(request.method, request.path, body, headers)
            response = upstream.getresponse()
            if request.method != "GET" and response.status < 300 and self.written(request):
                self.close_connection = True
            elif request.watches_pods():
                self.reply(response.status, self.server.filter_pod_events(response), {})
            else:
                self.reply(response.status, response, {})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815

    def written(self, request: Request) -> bool:
        if request.creates_a_pod():
            self.server.created_pods.append(json.loads(request.body)["metadata"]["name"])
        return "accessreviews" not in request.path and self.server.lose_answer(request)

    def reply(self, status: int, pieces: Iterable[bytes], headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Transfer-Encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")


@contextmanager
def in_place_of_the_operator() -> Iterator[Proxy]:
    with operator_stopped(), Proxy() as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.kill_operator()
            proxy.closed.set()
            proxy.shutdown()
