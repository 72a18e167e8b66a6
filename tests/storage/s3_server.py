"""SeaweedFS, a real S3 server. The test's own reads and writes go around S3, to its filer."""

import json
import re
import subprocess
from urllib.parse import quote, urlsplit

from servers import ROOT, Request, Response, Store, Upstream, certificates


def refusal(status, code, message, headers=()):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Response(status, body.encode(), headers)


class SeaweedFs(Store):
    root = "s3://lake"
    alias = "s3a://lake"
    missing_bucket = "s3://pond"
    endpoint_variable = "AWS_ENDPOINT_URL"
    credential_variables = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    not_removed = Response(403)
    busy = refusal(503, "SlowDown", "Reduce your rate")

    def __init__(self):
        super().__init__()
        self.process = subprocess.Popen(
            [ROOT / "scripts/s3-server", "127.0.0.1", certificates()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.environment = dict(word.split("=") for word in self.process.stdout.readline().split())
        self.filer = Upstream(urlsplit(self.environment.pop("FILER")).port)
        self.own_endpoint = self.environment["AWS_ENDPOINT_URL"]
        self.s3 = Upstream(urlsplit(self.own_endpoint).port - 4)
        self.environment["AWS_ENDPOINT_URL"] = self.origin

    def close(self):
        super().close()
        self.s3.close()
        self.filer.close()
        self.process.communicate()

    def answer(self, request):
        return self.s3.exchange(request)

    @staticmethod
    def refusal(status, message):
        return refusal(status, "Odd", message)

    def lands(self, request):
        return ("uploadId" in request.query) == (request.method == "POST") and (
            request.method in ("PUT", "POST")
        )

    def in_filer(self, method, path, query="", body=b""):
        target = quote(f"/buckets/lake/{path}") + query
        headers = {"accept": "application/json", "connection": "close"}
        return self.filer.exchange(Request(method, target, headers, body))

    def with_curl(self, path, *options):
        login = ":".join(self.environment[name] for name in self.credential_variables)
        command = ["curl", "-sSf", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3"]
        command += ["--user", login, "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = f"http://127.0.0.1:{self.s3.port}/lake{path}"
        return subprocess.check_output([*command, *options, url], text=True)

    def put(self, path, content):
        assert self.in_filer("PUT", path, body=content).status == 201

    def mark_folder(self, path):
        self.with_curl(quote(f"/{path}/"), "--request", "PUT", "--data", "")
        self.put(f"{path}_$folder$", b"")

    def unfinished(self, folder):
        keys = re.findall("<Key>(.*?)</Key>", self.with_curl("?uploads="))
        return [key for key in keys if key.startswith(folder.partition("/")[0] + "/")]

    def files(self, folder):
        listing = self.in_filer("GET", folder + "/", "?limit=100000")
        assert listing.status in (200, 404), listing
        found = {}
        for entry in (listing.status == 200 and json.loads(listing.body)["Entries"]) or []:
            name = entry["FullPath"].rpartition("/")[2]
            if entry["Mode"] >> 31:
                found |= {f"{name}/{k}": v for k, v in self.files(f"{folder}/{name}").items()}
            else:
                found[name] = self.in_filer("GET", f"{folder}/{name}").body
        return found
