"""The API server of the cluster that `run` has made, for what kubectl is too slow for."""

import json
import os
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from http.client import HTTPSConnection
from typing import Any

Object = dict[str, Any]


class ApiError(Exception):
    pass


@cache
def tls(as_admin: bool) -> ssl.SSLContext:
    pki = os.environ["CLUSTER_DIR"] + "/pki"
    context = ssl.create_default_context(cafile=f"{pki}/ca.crt")
    if as_admin:
        context.load_cert_chain(f"{pki}/admin.crt", f"{pki}/admin.key")
    return context


def connect(as_admin: bool = True) -> HTTPSConnection:
    port = int(os.environ["CLUSTER_PORT"])
    return HTTPSConnection("127.0.0.1", port, context=tls(as_admin), timeout=300)


def exchange(connection: HTTPSConnection, method: str, path: str, body: Object | None) -> Object:
    text = None if body is None else json.dumps(body).encode()
    connection.request(method, path, text, {"Content-Type": "application/json"})
    response = connection.getresponse()
    reply: Object = json.load(response)
    if response.status >= 300:
        raise ApiError(f"{method} {path}: {reply.get('message')}")
    return reply


def call(method: str, path: str, body: Object | None = None) -> Object:
    with closing(connect()) as connection:
        return exchange(connection, method, path, body)


def create_all(path: str, objects: list[Object], connections: int = 8) -> None:
    def create_share(first: int) -> None:
        with closing(connect()) as connection:
            for each in objects[first::connections]:
                exchange(connection, "POST", path, each)

    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(create_share, range(connections)))


def watch(path: str, query: str = "") -> Iterator[Object]:
    """The events from the moment of this call, however much later they are read."""
    version = call("GET", f"{path}?limit=1")["metadata"]["resourceVersion"]
    connection = connect()
    connection.request("GET", f"{path}?watch=true&resourceVersion={version}&{query}")
    return map(json.loads, connection.getresponse())


def pods_of(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def cron_jobs_of(namespace: str) -> str:
    return f"/apis/iskra.dev/v1/namespaces/{namespace}/iskracronjobs"


def jobs_of(namespace: str) -> str:
    return f"/apis/iskra.dev/v1/namespaces/{namespace}/iskrajobs"
