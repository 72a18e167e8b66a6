"""A stand-in for a NameNode and its DataNodes, since no Hadoop can be installed.

It follows these files of apache/hadoop, under hadoop-hdfs's org/apache/hadoop/hdfs/server/:
namenode/web/resources/NamenodeWebHdfsMethods.java, and in datanode/web/webhdfs/,
WebHdfsHandler.java, HdfsWriter.java and ExceptionHandler.java.
"""

import itertools
import threading
from dataclasses import replace
from posixpath import dirname
from urllib.parse import quote, unquote_plus, urlsplit

from servers import Response, Store, as_json

BLOCK_BYTES = 1000
PAGE = 100  # dfs.ls.limit


def refusal(status, exception, message):
    """Every IOException but a missing file is a 403: ExceptionHandler.java."""
    return as_json({"RemoteException": {"exception": exception, "message": message}}, status)


def is_for_data_node(request):
    return "namenoderpcaddress" in request.query


class WebHdfs(Store):
    missing_bucket = None
    endpoint_variable = "ISKRA_WEBHDFS_PORT"
    credential_variables = ("ISKRA_WEBHDFS_TOKEN",)
    not_removed = as_json({"boolean": False})
    busy = refusal(403, "RetriableException", "NameNode still not started")

    def __init__(self):
        super().__init__()
        self.root = "swebhdfs://127.0.0.1"
        self.alias = f"webhdfs://127.0.0.1:{self.plain_port}"
        self.token = "test-token-Zm9v"
        self.environment = {"ISKRA_WEBHDFS_PORT": str(self.port), "ISKRA_WEBHDFS_TOKEN": self.token}
        self.tree = {"/": None}  # A folder is None.
        self.ids, self.next_id = {}, itertools.count(16_385)
        self.lock = threading.RLock()

    @staticmethod
    def refusal(status, message):
        return refusal(status, "IOException", message)

    def lands(self, request):
        return request.query["op"] == "RENAME" or (request.writes and is_for_data_node(request))

    def interim(self, request):
        """It comes unasked, and before the file is created: onCreate in WebHdfsHandler.java."""
        is_upload = request.writes and is_for_data_node(request)
        return b"HTTP/1.1 100 Continue\r\n\r\n" if is_upload else b""

    def abandoned(self, request, received):
        """The file is closed with what has come: channelInactive in HdfsWriter.java."""
        path = request.path.removeprefix("/webhdfs/v1")
        with self.lock:
            # It was created at the start, so it has gone if its folder has.
            if is_for_data_node(request) and dirname(path) in self.tree:
                self.put(path, received)

    def mark_folder(self, path):
        self.put(path, None)

    def put(self, path, content):
        with self.lock:
            path = "/" + path.lstrip("/")
            self.tree[path], self.ids[path] = content, next(self.next_id)
            while (path := dirname(path)) not in self.tree:
                self.tree[path] = None

    def files(self, folder):
        with self.lock:
            below = {path: self.tree[path] for path in self.below("/" + folder)}
        return {path[len(folder) + 2 :]: data for path, data in below.items() if data is not None}

    def below(self, folder):
        return [path for path in self.tree if path.startswith(folder.rstrip("/") + "/")]

    def status(self, path, suffix=""):
        kind = "DIRECTORY" if self.tree[path] is None else "FILE"
        length, file_id = len(self.tree[path] or b""), self.ids.get(path, 0)
        return {"pathSuffix": suffix, "type": kind, "length": length, "fileId": file_id}

    def answer(self, request):
        path, query = request.path.removeprefix("/webhdfs/v1"), request.query
        if (token := query.get("delegation")) != self.token:
            return refusal(403, "InvalidToken", f"token ({token}) can't be found in cache")
        operation = getattr(self, f"{request.method}_{query['op']}".lower(), None)
        if not operation:
            return refusal(400, "IllegalArgumentException", 'Invalid value for parameter "op"')
        if is_for_data_node(request):
            # Netty's QueryStringDecoder, from which the path comes, has read a + as a space.
            path = unquote_plus(urlsplit(request.target).path).removeprefix("/webhdfs/v1")
        with self.lock:
            if path not in self.tree and query["op"] not in (
                "CREATE",
                "DELETE",
                "MKDIRS",
                "RENAME",
            ):
                return refusal(404, "FileNotFoundException", f"File does not exist: {path}")
            if query["op"] in ("OPEN", "CREATE", "APPEND") and not is_for_data_node(request):
                return self.redirect(request, path)
            response = operation(path, query, request.body)
        # A DataNode serves one request on a connection: WebHdfsHandler.java and HdfsWriter.java.
        closing = (("Connection", "close"),) * is_for_data_node(request)
        return replace(response, headers=response.headers + closing)

    def redirect(self, request, path):
        """chooseDatanode and redirectURI in NamenodeWebHdfsMethods.java."""
        assert not request.body, "data goes to a DataNode"
        if (
            (offset := int(request.query.get("offset", 0)))
            >= (size := len(self.tree.get(path) or b""))
            > 0
        ):
            return refusal(403, "IOException", f"Offset={offset} out of the range [0, {size})")
        port = int(request.headers["host"].rpartition(":")[2])
        origin = f"{'https' if port == self.port else 'http'}://localhost:{port}"
        # java.net.URI leaves these characters of a path as they are.
        target = quote(request.path, safe="/+&=$,;:@!'()*") + "?" + urlsplit(request.target).query
        return Response(307, headers=(("Location", f"{origin}{target}&namenoderpcaddress=nn"),))

    def get_getfilestatus(self, path, *_):
        return as_json({"FileStatus": self.status(path)})

    def get_liststatus_batch(self, path, query, _):
        names = sorted(p.rpartition("/")[2] for p in self.tree if dirname(p) == path != p)
        names = [name for name in names if name > query.get("startAfter", "")]
        page = [self.status(f"{path.rstrip('/')}/{name}", name) for name in names[:PAGE]]
        listing = {
            "FileStatuses": {"FileStatus": page if self.tree[path] is None else [self.status(path)]}
        }
        left = len(names[PAGE:])
        return as_json({"DirectoryListing": {"partialListing": listing, "remainingEntries": left}})

    def get_getfileblocklocations(self, path, *_):
        size = len(self.tree[path])
        length = max(BLOCK_BYTES, size // 100)
        blocks = [
            {"offset": start, "length": min(length, size - start), "hosts": [f"node{i}", "spare"]}
            for i, start in enumerate(range(0, size, length))
        ]
        return as_json({"BlockLocations": {"BlockLocation": blocks}})

    def get_open(self, path, query, _):
        start = int(query.get("offset", 0))
        return Response(200, self.tree[path][start : start + int(query.get("length", 1 << 62))])

    def put_create(self, path, query, body):
        if path in self.tree and query.get("overwrite") != "true":
            return refusal(403, "FileAlreadyExistsException", f"{path} already exists")
        self.put(path, body)
        return Response(201)

    def post_append(self, path, *_):
        """As in a folder with erasure coding: the NameNode's FSDirAppendOp.java."""
        return refusal(400, "UnsupportedOperationException", f"Append on EC file {path}")

    def put_mkdirs(self, path, *_):
        """FSDirMkdirOp.java: a folder that exists is a success, and a file is in the way."""
        if self.tree.get(path) is not None:
            return refusal(403, "FileAlreadyExistsException", f"Path is not a directory: {path}")
        if path not in self.tree:
            self.mark_folder(path)
        return as_json({"boolean": True})

    def put_rename(self, path, query, _):
        to = query["destination"]
        possible = path in self.tree and to not in self.tree and dirname(to) in self.tree
        for old in [path, *self.below(path)] if possible else []:
            self.tree[to + old.removeprefix(path)] = self.tree.pop(old)
            self.ids[to + old.removeprefix(path)] = self.ids.pop(old, 0)
        return as_json({"boolean": possible})

    def delete_delete(self, path, query, _):
        if self.below(path) and query.get("recursive") != "true":
            return refusal(403, "PathIsNotEmptyDirectoryException", f"{path} is non empty")
        found = [old for old in [path, *self.below(path)] if old in self.tree]
        for old in found:
            del self.tree[old]
        return as_json({"boolean": bool(found)})
