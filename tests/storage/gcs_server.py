"""A stand-in for the JSON API of Google Cloud Storage, which has no emulator that can be installed.

Paths that start with testbench/ or gcs/ are in googleapis/storage-testbench, against which Google
tests its clients. gcsfs.cc is in apache/arrow, under cpp/src/arrow/filesystem/.
"""

import base64
import gzip
import hashlib
import itertools
import json
import re
import subprocess
import threading
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from servers import Response, Store, as_json, certificates

PAGE = 1000
QUANTUM = 256 << 10  # Each chunk of an upload but the last is a multiple of it.
ACCOUNT = "job@tests.iam.gserviceaccount.com"
ISSUED_TOKEN = "ya29.issued-by-the-stand-in"


def refusal(status, message):
    return as_json({"error": {"code": status, "message": message}}, status)


def key_file(name, **fields):
    """A service account's key, with which a client signs its own tokens."""
    key = subprocess.check_output(["openssl", "genpkey", "-quiet", "-algorithm", "RSA"], text=True)
    account = {"type": "service_account", "project_id": "tests", "client_email": ACCOUNT}
    path = certificates() / f"{name}.json"
    path.write_text(json.dumps(account | {"private_key_id": name, "private_key": key} | fields))
    return str(path)


@dataclass
class Blob:
    data: bytes
    generation: int
    properties: dict = field(default_factory=dict)

    def md5(self):
        return base64.b64encode(hashlib.md5(self.data).digest()).decode()

    def resource(self, name):
        # Numbers of 64 bits travel as strings: testbench/proto2rest.py.
        numbers = {"size": str(len(self.data)), "generation": str(self.generation)}
        return {"bucket": "lake", "name": name, "md5Hash": self.md5()} | numbers | self.properties


class Gcs(Store):
    root = alias = "gs://lake"
    missing_bucket = "gs://pond"
    endpoint_variable = "ISKRA_GCS_ENDPOINT"
    credential_variables = ("GOOGLE_APPLICATION_CREDENTIALS",)
    not_removed = refusal(403, "The object is under a hold")
    busy = refusal(429, "The rate of change requests exceeds the rate limit")
    refusal = staticmethod(refusal)

    def __init__(self):
        super().__init__()
        self.environment = {
            "ISKRA_GCS_ENDPOINT": self.origin,
            "GOOGLE_APPLICATION_CREDENTIALS": key_file("known"),
        }
        self.blobs, self.uploads = {}, {}
        self.numbers = itertools.count(1_700_000_000_000_000)
        self.lock = threading.RLock()

    def put(self, path, content, **properties):
        with self.lock:
            self.blobs[path] = Blob(content, next(self.numbers), properties)
            return self.blobs[path].resource(path)

    def mark_folder(self, path):
        self.put(f"{path}/", b"")

    def files(self, folder):
        with self.lock:
            below = {
                name: blob for name, blob in self.blobs.items() if name.startswith(folder + "/")
            }
        return {
            name[len(folder) + 1 :]: blob.data for name, blob in below.items() if name[-1] != "/"
        }

    def lands(self, request):
        is_last_chunk = request.method == "PUT" and request.headers["content-range"][-1] != "*"
        return is_last_chunk or "/rewriteTo/" in request.target

    @staticmethod
    def is_known(request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token.count(".") != 2:
            return token == ISSUED_TOKEN
        return (
            json.loads(base64.urlsafe_b64decode(token.partition(".")[0] + "=="))["kid"] == "known"
        )

    def answer(self, request):
        if request.path.startswith("/computeMetadata/"):
            token = {"access_token": ISSUED_TOKEN, "expires_in": 3600, "token_type": "Bearer"}
            return as_json(token | {"email": ACCOUNT, "scopes": []})
        if not self.is_known(request):
            return refusal(401, "Invalid Credentials")
        # A name is one segment of the path, with its slashes encoded.
        path = urlsplit(request.target).path.partition("/storage/v1/b/")[2]
        bucket, *rest = map(unquote, path.split("/"))
        if bucket != "lake":
            return refusal(404, "The specified bucket does not exist.")
        with self.lock:
            if not rest:
                return as_json({"name": bucket})
            if request.target.startswith("/upload/"):
                return self.chunk(request) if "upload_id" in request.query else self.begin(request)
            return self.list(request.query) if rest == ["o"] else self.about(request, *rest[1:])

    def about(self, request, name, *rewrite_to):
        # Without versioning, an older generation is gone: __get_object in testbench/database.py.
        blob = self.blobs.get(name)
        if not blob or int(request.query.get("generation", blob.generation)) != blob.generation:
            return refusal(404, f"No such object: lake/{name}")
        if request.method == "DELETE":
            del self.blobs[name]
            return Response(204)
        if rewrite_to:
            return self.rewrite(request, blob, rewrite_to[-1])
        is_download = request.query.get("alt") == "media"
        return self.download(request, blob) if is_download else as_json(blob.resource(name))

    def list(self, query):
        """Folders come only as prefixes, which gcsfs.cc drops: testbench/database.py."""
        prefix, items, prefixes = query.get("prefix", ""), [], set()
        names = sorted(
            n for n in self.blobs if n.startswith(prefix) and n > query.get("pageToken", "")
        )
        for name in names[:PAGE]:
            end = name.find("/", len(prefix)) + 1 if query.get("delimiter") else 0
            if end:
                prefixes.add(name[:end])
            if not end or (end == len(name) and query.get("includeTrailingDelimiter") == "true"):
                items.append(self.blobs[name].resource(name))
        page = {"items": items, "prefixes": sorted(prefixes)}
        return as_json(page | ({"nextPageToken": names[PAGE - 1]} if names[PAGE:] else {}))

    @staticmethod
    def download(request, blob):
        """rest_media in gcs/object.py."""
        headers = [("x-goog-generation", blob.generation), ("x-goog-hash", f"md5={blob.md5()}")]
        # Such an object is decompressed, and the range is ignored: _decompress_on_download.
        if blob.properties.get("contentEncoding") == "gzip" and not blob.properties.get(
            "cacheControl"
        ):
            headers.append(("x-guploader-response-body-transformations", "gunzipped"))
            return Response(200, gzip.decompress(blob.data), tuple(headers))
        if "range" not in request.headers:
            return Response(200, blob.data, tuple(headers))
        first, last = request.headers["range"].removeprefix("bytes=").split("-")
        if not (data := blob.data[int(first) : int(last or len(blob.data)) + 1]):
            return refusal(416, "The requested range cannot be satisfied.")
        extent = f"bytes {first}-{int(first) + len(data) - 1}/{len(blob.data)}"
        return Response(206, data, (*headers, ("Content-Range", extent)))

    def begin(self, request):
        name = request.query.get("name") or json.loads(request.body)["name"]
        self.uploads[number := str(next(self.numbers))] = bytearray()
        query = f"uploadType=resumable&name={quote(name, safe='')}&upload_id={number}"
        url = f"https://{request.headers['host']}/upload/storage/v1/b/lake/o?{query}"
        return Response(200, headers=(("Location", url),))

    def chunk(self, request):
        """resumable_upload_chunk in testbench/rest_server.py."""
        number = request.query["upload_id"]
        if isinstance(held := self.uploads[number], dict):  # A finished upload repeats its answer.
            return as_json(held)
        extent = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+|\*)", request.headers["content-range"])
        first, total = extent.groups()
        if first:
            assert int(first) <= len(held) and (total != "*" or len(request.body) % QUANTUM == 0)
            held += request.body[len(held) - int(first) :]  # What it has already is skipped.
        if total != str(len(held)):
            return Response(308, headers=(("Range", f"bytes=0-{len(held) - 1}"),) if held else ())
        self.uploads[number] = self.put(request.query["name"], bytes(held))
        return as_json(self.uploads[number])

    def rewrite(self, request, blob, name):
        """A large object may take several calls: objects_rewrite in testbench/rest_server.py."""
        answer = {"objectSize": str(len(blob.data)), "totalBytesRewritten": str(len(blob.data))}
        if len(blob.data) > 1 << 20 and "rewriteToken" not in request.query:
            return as_json(
                answer | {"totalBytesRewritten": "1", "done": False, "rewriteToken": "on"}
            )
        return as_json(answer | {"done": True, "resource": self.put(name, blob.data)})
