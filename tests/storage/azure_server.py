"""Azurite, Microsoft's own emulator of Azure's blobs. It has no hierarchical namespace."""

import base64
import hashlib
import hmac
import os
import re
import subprocess
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from servers import Request, Response, Store, Upstream, certificates, client_tls, tool

ACCOUNT = "lakes"
KEY = b"the key of the tests' account, 64 bytes long as Azure's keys are"


def refusal(status, code, message):
    body = f"<?xml version='1.0'?><Error><Code>{code}</Code><Message>{message}</Message></Error>"
    headers = (("Content-Type", "application/xml"), ("x-ms-error-code", code))
    return Response(status, body.encode(), headers)


def shared_access_token(key=KEY):
    """One for the whole account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2099-01-01", "sv": "2019-12-12"}
    signed = "{0}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(ACCOUNT, **fields)
    signature = base64.b64encode(hmac.digest(key, signed.encode(), hashlib.sha256))
    return urlencode(fields | {"sig": signature})


class Azurite(Store):
    root = f"abfss://lake@{ACCOUNT}.dfs.core.windows.net"
    alias = root.replace("abfss", "abfs")
    missing_bucket = root.replace("lake@", "pond@")
    endpoint_variable = "AZURE_STORAGE_ENDPOINT"
    credential_variables = ("AZURE_STORAGE_KEY",)
    not_removed = refusal(409, "LeaseIdMissing", "There is a lease on the blob")
    busy = refusal(503, "ServerBusy", "Operations per second is over the account limit")

    def __init__(self):
        super().__init__()
        programs, key = tool("azurite") / "bin", base64.b64encode(KEY).decode()
        command = [programs / "node", programs / "azurite-blob", "--blobHost", "127.0.0.1"]
        command += ["--blobPort", "10000", "--inMemoryPersistence", "--silent", "--oauth", "basic"]
        command += ["--skipApiVersionCheck", "--disableTelemetry"]
        command += ["--cert", certificates() / "server.pem", "--key", certificates() / "server.key"]
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command],
            env={
                "AZURITE_ACCOUNTS": f"{ACCOUNT}:{key}",
                "PATH": os.environ["PATH"],
                "NODE_EXTRA_CA_CERTS": certificates() / "authority.pem",
            },
            cwd=certificates(),
            stdout=subprocess.PIPE,
            text=True,
        )
        started = next(line for line in self.process.stdout if "successfully listens" in line)
        self.blobs = Upstream(int(re.search(r":(\d+)$", started)[1]), client_tls())
        self.own_endpoint = f"https://127.0.0.1:{self.blobs.port}/{ACCOUNT}"
        self.environment = {
            "AZURE_STORAGE_ENDPOINT": f"{self.origin}/{ACCOUNT}",
            "AZURE_STORAGE_KEY": key,
        }
        assert self.call("PUT", "", "restype=container&").status == 201

    def close(self):
        super().close()
        self.blobs.close()
        self.process.kill()
        self.process.communicate()

    def answer(self, request):
        return self.blobs.exchange(request)

    @staticmethod
    def refusal(status, message):
        return refusal(status, "Odd", message)

    def lands(self, request):
        return request.method == "PUT" and request.query.get("comp") != "block"

    def call(self, method, path, query="", body=b"", **headers):
        target = quote(f"/{ACCOUNT}/lake{path}") + f"?{query}{shared_access_token()}"
        return self.blobs.exchange(Request(method, target, headers, body))

    def put(self, path, content, **headers):
        headers["x-ms-blob-type"] = "BlockBlob"
        assert self.call("PUT", f"/{path}", body=content, **headers).status == 201

    def mark_folder(self, path):
        """As Hadoop's wasb:// does, and as a hierarchical namespace shows every folder."""
        self.put(path, b"", **{"x-ms-meta-hdi_isfolder": "true"})

    def files(self, folder):
        query = urlencode({"restype": "container", "comp": "list", "prefix": f"{folder}/"})
        listing = ElementTree.fromstring(self.call("GET", "", query + "&").body)
        names = [name.text for name in listing.iterfind("Blobs/Blob/Name")]
        return {name[len(folder) + 1 :]: self.call("GET", f"/{name}").body for name in names}
