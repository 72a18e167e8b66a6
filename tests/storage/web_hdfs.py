"""A stand-in for a NameNode and its DataNodes, written from Hadoop's "WebHDFS REST API"."""

import itertools
import json
import threading
from posixpath import dirname

from servers import Response, Store

BLOCK_BYTES = 1000
PAGE = 100  # dfs.ls.limit


def as_json(value, status=200):
    return Response(status, json.dumps(value).encode(), (("Content-Type", "application/json"),))


def refusal(status, exception, message):
    return as_json({"RemoteException": {"exception": exception, "message": message}}, status)


class WebHdfs(Store):
    not_removed = as_json({"boolean": False})
    busy = refusal(403, "RetriableException", "NameNode still not started")

    def __init__(self):
        super().__init__()
        self.root = "hdfs://127.0.0.1:8020"
        self.token = "test-token-Zm9v"
        self.environment = {"ISKRA_WEBHDFS_PORT": str(self.port), "ISKRA_WEBHDFS_TOKEN": self.token}
        self.tree = {"/": None}  # A folder is None.
        self.ids, self.next_id = {}, itertools.count(16_385)
        self.lock = threading.RLock()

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
        with self.lock:
            if path not in self.tree and query["op"] not in ("CREATE", "DELETE", "RENAME"):
                return refusal(404, "FileNotFoundException", f"File does not exist: {path}")
            if query["op"] in ("OPEN", "CREATE", "APPEND") and "namenoderpcaddress" not in query:
                assert not request.body, "data goes to a DataNode"
                data_node = f"http://localhost:{self.port}{request.target}&namenoderpcaddress=nn"
                return Response(307, headers=(("Location", data_node),))
            return operation(path, query, request.body)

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

    def post_append(self, path, _, body):
        self.tree[path] += body
        return Response(200)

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
