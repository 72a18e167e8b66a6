"""Runs one suite on every file system, and on each what is particular to it.

    stores_test.py CLASS...

S3 and Azure are real servers; Google's store and HDFS are stand-ins. All have TLS, and all run in
a network namespace of their own, so that no client can reach anything else.
"""

import base64
import gzip
import json
import signal
import time
import unittest
from contextlib import closing

import azure_server
import gcs_server
import s3_server
from file_checks import FileChecks
from hdfs_server import WebHdfs
from retry_checks import (
    RetryChecks,
    RetryOnDiskChecks,
    RetryStepChecks,
    RetryWithJournalChecks,
    RetryWithoutJournalChecks,
)
from server_checks import MARK, ServerChecks
from servers import ROOT, Proxy, Response, as_json, certificates, enter_own_network
from step_checks import StepChecks
from store_case import (
    IMPATIENT,
    ISKRA,
    LARGE,
    OVERWRITE,
    Folder,
    StoreCase,
    descendants,
    kill,
    text_output,
)
from update_checks import UpdateChecks


def kept(name, text):
    path = certificates() / name
    path.write_text(text)
    return str(path)


class Disk(FileChecks, unittest.TestCase):
    kind = Folder


class BucketChecks(FileChecks, ServerChecks):
    def test_a_missing_bucket_is_named(self):
        url = self.store.missing_bucket + "/x"
        words = [url, "pond does not exist", self.store.endpoint_variable]
        self.fails(words, "lines", url)
        self.fails(words, "save", "text", url, 1, 1)

    def test_a_slow_commit_has_a_limit_of_its_own(self):
        def places(request):
            return self.store.lands(request) and request.names(f"{self.folder}/part-00000")

        self.at_request(1, places, lambda request, answer: time.sleep(5) or answer(request))
        self.succeeds(
            "save",
            "text",
            self.url,
            8,
            1,
            ISKRA_STORE_ATTEMPTS="1",
            ISKRA_STORE_TIMEOUT_SECONDS="8",
        )
        self.assert_holds(self.store.files(self.folder), text_output(8, 1))

    def through_a_proxy(self, url, **variables):
        """Reads a file, and returns the hosts that the proxy was asked for."""
        self.store.put(f"{self.folder}/in", b"line")
        with closing(Proxy(self.store)) as proxy:
            found = self.succeeds("lines", url, HTTPS_PROXY=proxy.url, **variables)
            self.assertEqual(found, ["line"])
            hosts = set(proxy.hosts)
            variables |= {"HTTPS_PROXY": proxy.url, "NO_PROXY": ",".join(hosts)} | IMPATIENT
            self.fails(["does not answer", "resolve"], "lines", url, **variables)
        return hosts


class S3(BucketChecks, unittest.TestCase):
    kind = s3_server.SeaweedFs

    def wrong_credentials(self):
        return [{name: "wrong"} for name in self.store.credential_variables]

    def without_keys(self):
        return dict.fromkeys(self.store.credential_variables)

    def pod_identity(self, key, secret):
        """As on EKS, where an agent on the node trades the pod's token for keys."""
        answer = self.store.answer
        keys = {"AccessKeyId": key, "SecretAccessKey": secret, "Expiration": "2099-01-01T00:00:00Z"}
        self.store.answer = lambda r: as_json(keys) if self.gives_credentials(r) else answer(r)
        self.addCleanup(delattr, self.store, "answer")
        return self.without_keys() | {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{self.store.plain_port}/keys",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": kept("pod-token", MARK),
        }

    def gives_credentials(self, request):
        return request.path == "/keys"

    def marked_credentials(self):
        names = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
        profile = "[default]\n" + "".join(f"{name} = {MARK}\n" for name in names)
        return {
            "variables": {name.upper(): MARK for name in names},
            "profile": self.without_keys() | {"AWS_SHARED_CREDENTIALS_FILE": kept("keys", profile)},
            "pod identity": self.pod_identity(MARK, MARK),
        }

    def test_a_pods_identity_logs_in(self):
        keys = [self.store.environment[name] for name in self.store.credential_variables]
        self.succeeds("save", "text", self.url, 8, 2, **self.pod_identity(*keys))

    def test_the_servers_own_tls_is_trusted_through_amazons_variable(self):
        variables = {"AWS_ENDPOINT_URL": self.store.own_endpoint, "SSL_CERT_FILE": None}
        self.fails(["not trusted", "AWS_CA_BUNDLE"], "lines", self.url, **variables)
        variables["AWS_CA_BUNDLE"] = str(certificates() / "authority.pem")
        self.succeeds("save", "text", self.url, LARGE, 1, **variables)
        self.succeeds("check", "text", self.url, LARGE, **variables)

    def test_a_proxy_is_used_unless_the_host_is_exempt(self):
        hosts = self.through_a_proxy(self.url, AWS_ENDPOINT_URL="https://store.test")
        self.assertEqual(hosts, {"store.test"})

    def test_a_bucket_is_followed_to_its_region(self):
        moved = s3_server.refusal(
            301, "PermanentRedirect", "", (("x-amz-bucket-region", "eu-west-3"),)
        )
        self.store.fault = lambda request, answer: (
            answer(request) if "/eu-west-3/" in request.headers["authorization"] else moved
        )
        self.succeeds("save", "text", self.url, 8, 2, AWS_REGION=None)

    def test_rights_that_are_limited_to_a_folder_are_enough(self):
        def only_inside(request, answer):
            is_inside = request.names(f"{self.folder}/")
            return answer(request) if is_inside else s3_server.refusal(403, "AccessDenied", "")

        self.store.fault = only_inside
        self.succeeds("save", "text", self.url, 8, 2)
        self.succeeds("check", "text", self.url, 8)

    def test_an_object_that_may_be_listed_and_not_read_is_not_called_absent(self):
        self.store.put(self.folder, b"line")
        self.store.fault = lambda r, answer: Response(403) if r.method == "HEAD" else answer(r)
        self.fails(["credentials were refused"], "lines", self.url)

    def test_an_expired_token_is_named(self):
        self.store.fault = lambda *_: s3_server.refusal(400, "ExpiredToken", "It has expired")
        self.fails(["credentials were refused", "ExpiredToken"], "lines", self.url)

    def test_a_malformed_proxy_is_named_without_its_password(self):
        for proxy in ("http://me:hush/hush@127.0.0.1:1", "me:hush@127.0.0.1:x"):
            self.fails(
                ["HTTPS_PROXY"], "lines", self.url, HTTPS_PROXY=proxy, ISKRA_STORE_ATTEMPTS="1"
            )
            self.assertNotIn("hush", self.err)

    def test_a_commit_copies_nothing(self):
        self.store.requests.clear()
        for conf in ({}, OVERWRITE):
            self.succeeds("save", "text", self.url, 30, 3, conf=conf)
        self.assertEqual([r for r in self.store.requests if "x-amz-copy-source" in r.headers], [])
        self.assertEqual(sum(r.names("/part-0") for r in self.store.requests), 2 * 3 * 3)

    def test_an_aborted_upload_is_not_taken_for_the_old_file_of_its_name(self):
        self.succeeds("save", "text", self.url, 8, 1)
        gone = s3_server.refusal(404, "NoSuchUpload", "")
        self.at_request(1, lambda r: r.method == "POST" and "uploadId" in r.query, lambda *_: gone)
        self.fails(["has been aborted"], "save", "text", self.url, 8, 1, conf=OVERWRITE)

    def test_a_connector_that_is_stopped_is_replaced(self):
        def stop_connector(request, answer):
            kill(descendants(self.job.pid), signal.SIGSTOP)
            return answer(request)

        self.store.put(f"{self.folder}/in", b"line")
        self.at_request(1, lambda _: True, stop_connector)
        self.assertEqual(self.succeeds("lines", self.url, **IMPATIENT), ["line"])
        self.assertIn("still waiting", self.err)


class Signals(StoreCase, unittest.TestCase):
    """SIGTERM ends a driver wherever it waits. Each store's class has the wait for a task."""

    kind = s3_server.SeaweedFs
    terminate_when_frozen = ServerChecks.terminate_when_frozen

    def test_at_its_start(self):
        conf = {"iskra.eventLog.dir": self.url}
        self.terminate_when_frozen(lambda _: True, "lines", self.url, conf=conf)

    def test_in_a_commit_which_can_then_be_finished(self):
        self.put_all(self.folder, text_output(30, 3))
        command = ("save", "text", self.url, 80, 20)
        self.terminate_when_frozen(
            lambda r: r.method == "POST" and "uploadId" in r.query, *command, conf=OVERWRITE
        )
        self.assertEqual(self.finish_save(self.url), 0, self.err)
        self.assert_holds(self.store.files(self.folder), text_output(80, 20))

    def test_in_python(self):
        start = "import sys, iskra\nsc = iskra.SparkContext()\n"
        for begins, line in (
            (lambda _: True, "sc.textFile(sys.argv[1])"),
            (lambda _: True, "sc.addFile(sys.argv[1])"),
            (lambda r: r.names("part-0"), "sc.range(9).saveAsTextFile(sys.argv[1])"),
        ):
            with self.subTest(line):
                script = kept("job.py", start + line)
                self.terminate_when_frozen(begins, "submit", script, self.url, program=ISKRA)


class Azure(BucketChecks, unittest.TestCase):
    kind = azure_server.Azurite

    def wrong_credentials(self):
        return [{"AZURE_STORAGE_KEY": key} for key in ("d3Jvbmc=", "not base64")]

    def identity(self, **variables):
        """Microsoft's login answers with a token that Azurite takes whatever its signature."""
        claims = {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/tests/"}
        claims |= {"iat": 1, "nbf": 1, "exp": 4_000_000_000}
        pieces = (json.dumps(piece).encode() for piece in ({"typ": "JWT", "alg": "RS256"}, claims))
        token = ".".join(base64.urlsafe_b64encode(piece).decode().rstrip("=") for piece in pieces)
        issued = as_json({"access_token": f"{token}.hushhush", "expires_in": 3600})
        self.store.answer = lambda request: (
            issued if self.gives_credentials(request) else self.store.blobs.exchange(request)
        )
        self.addCleanup(vars(self.store).pop, "answer", None)
        who = {"AZURE_TENANT_ID": "tests", "AZURE_CLIENT_ID": "job", "AZURE_STORAGE_KEY": None}
        return who | {"AZURE_AUTHORITY_HOST": self.store.origin} | variables

    def workload_identity(self):
        return self.identity(
            AZURE_FEDERATED_TOKEN_FILE=kept("pod-token", MARK),
            AZURE_TOKEN_CREDENTIALS="WorkloadIdentityCredential",
        )

    def gives_credentials(self, request):
        return request.path.endswith("/token")

    def marked_credentials(self):
        token = "sv=2019-12-12&sig=hush%2BZq7%2Fhush&sp=rw"
        return {
            "key": {"AZURE_STORAGE_KEY": "hushhush"},
            "shared token": {"AZURE_STORAGE_KEY": None, "AZURE_STORAGE_SAS_TOKEN": token},
            "workload identity": self.workload_identity(),
            "client secret": self.identity(
                AZURE_CLIENT_SECRET=MARK, AZURE_TOKEN_CREDENTIALS="EnvironmentCredential"
            ),
        }

    def downloads(self, request):
        return "x-ms-range" in request.headers

    def test_a_shared_token_and_a_workload_identity_log_in(self):
        token = {"AZURE_STORAGE_SAS_TOKEN": azure_server.shared_access_token()}
        self.succeeds("save", "text", self.url, 8, 2, AZURE_STORAGE_KEY=None, **token)
        self.succeeds("check", "text", self.url, 8, **self.workload_identity())

    def test_the_servers_own_tls_is_trusted(self):
        self.succeeds(
            "save", "text", self.url, LARGE, 1, AZURE_STORAGE_ENDPOINT=self.store.own_endpoint
        )
        self.succeeds(
            "check", "text", self.url, LARGE, AZURE_STORAGE_ENDPOINT=self.store.own_endpoint
        )

    def test_the_host_of_a_path_chooses_the_cloud(self):
        for suffix in ("windows.net", "usgovcloudapi.net", "chinacloudapi.cn"):
            hosts = self.through_a_proxy(
                self.url.replace("windows.net", suffix), AZURE_STORAGE_ENDPOINT=None
            )
            self.assertEqual(hosts, {f"lakes.blob.core.{suffix}"})


class Gcs(BucketChecks, unittest.TestCase):
    kind = gcs_server.Gcs

    def wrong_credentials(self):
        return [
            {"GOOGLE_APPLICATION_CREDENTIALS": name}
            for name in (gcs_server.key_file("unknown"), "/absent")
        ]

    def workload_identity(self):
        """As on GKE, where the node's metadata server gives tokens."""
        server = f"127.0.0.1:{self.store.plain_port}"
        return {"GOOGLE_APPLICATION_CREDENTIALS": None, "GCE_METADATA_ROOT": server}

    def gives_credentials(self, request):
        return request.path.startswith("/computeMetadata/")

    def marked_credentials(self):
        user = {"type": "authorized_user", "client_id": "job", "token_uri": self.store.origin}
        user |= {"client_secret": MARK, "refresh_token": MARK}
        return {
            "key": {"GOOGLE_APPLICATION_CREDENTIALS": gcs_server.key_file("hush")},
            "key in place of its file": {
                "GOOGLE_APPLICATION_CREDENTIALS": '{"private_key":"hush"}'
            },
            "user": {"GOOGLE_APPLICATION_CREDENTIALS": kept("user.json", json.dumps(user))},
            "workload identity": self.workload_identity(),
        }

    def downloads(self, request):
        return request.query.get("alt") == "media"

    def test_a_workload_identity_logs_in(self):
        self.succeeds("save", "text", self.url, 8, 2, **self.workload_identity())

    def test_googles_own_host_is_reached_through_a_proxy(self):
        hosts = self.through_a_proxy(self.url, ISKRA_GCS_ENDPOINT=None)
        self.assertEqual(hosts, {"storage.googleapis.com"})

    def test_an_object_that_google_would_decompress_is_refused(self):
        packed = gzip.compress(b"line\n" * 100_000)
        self.store.put(f"{self.folder}/a", packed, contentEncoding="gzip")
        self.fails([f"{self.url}/a", "Content-Encoding"], "lines", self.url)
        self.store.put(
            f"{self.folder}/b.gz", packed, contentEncoding="gzip", cacheControl="no-transform"
        )
        self.assertEqual(len(self.succeeds("lines", f"{self.url}/b.gz")), 100_000)

    def test_a_split_starts_one_download_however_many_ranges_it_reads(self):
        self.put_all(self.folder, text_output(LARGE, 1))
        self.store.requests.clear()
        self.succeeds("check", "text", self.url, LARGE)
        ranged = [("range" in r.headers) for r in self.store.requests if self.downloads(r)]
        self.assertEqual(ranged.count(False), 5)
        self.assertGreater(ranged.count(True), 10)


class Hdfs(FileChecks, ServerChecks, unittest.TestCase):
    kind = WebHdfs
    # A part above 8 MiB is sent once, so it is its task that is tried again.
    upload_failures = 4

    def wrong_credentials(self):
        return [{"ISKRA_WEBHDFS_TOKEN": "wrong"}]

    def marked_credentials(self):
        return {"token": {"ISKRA_WEBHDFS_TOKEN": MARK}}

    def downloads(self, request):
        return request.query["op"] == "OPEN"

    def test_hadoops_own_scheme_leads_to_the_port_of_webhdfs(self):
        url, port = f"hdfs://127.0.0.1:8020/{self.folder}", str(self.store.plain_port)
        self.succeeds("save", "text", url, LARGE, 1, ISKRA_WEBHDFS_PORT=port)
        self.succeeds("check", "text", url, LARGE, ISKRA_WEBHDFS_PORT=port)

    def test_a_certificate_for_another_host_is_refused(self):
        # It is another spelling of 127.0.0.1.
        self.fails(["not trusted", "mismatch"], "lines", "swebhdfs://2130706433/x")

    def test_a_split_prefers_the_hosts_of_its_block(self):
        self.store.put(f"{self.folder}/in", b"123456789\n" * 300)
        found = self.succeeds("hosts", f"{self.store.alias}/{self.folder}")
        self.assertEqual(found, ["node0 spare ", "node1 spare ", "node2 spare "])

    def test_a_server_of_another_kind_is_an_error(self):
        for response in (Response(200, b"<html>"), Response(200, b"{}"), Response(404, b"no")):
            self.store.fault = lambda *_, response=response: response
            self.fails([self.url, "cannot reach"], "lines", self.url)

    def test_an_old_file_never_passes_for_a_staged_one_that_was_removed(self):
        def remove_staged(request, answer):
            with self.store.lock:
                self.store.delete_delete(f"/{self.folder}/_temporary", {"recursive": "true"}, b"")
            return answer(request)

        self.put_all(
            self.folder, {name: b"x" * len(data) for name, data in text_output(8, 2).items()}
        )
        self.at_request(1, lambda r: r.query["op"] == "RENAME", remove_staged)
        self.fails(["was removed"], "save", "text", self.url, 8, 2, conf=OVERWRITE)
        self.assertNotIn("_SUCCESS", self.store.files(self.folder))

    def test_a_commit_record_of_version_1_is_finished(self):
        record = (ROOT / "tests/storage/samples/commit-1.json").read_bytes()
        staged = {"_ticket": b"", "_commit.json": record, "part-00000-3": b"new\n"}
        self.put_all(f"{self.folder}/_temporary/5f2c9a71d04be368", staged)
        self.put_all(self.folder, text_output(30, 3))
        self.assertEqual(self.finish_save(self.url), 0, self.err)
        whole = {"part-00000": b"new\n", "part-00001": b"", "_SUCCESS": b""}
        self.assert_holds(self.store.files(self.folder), whole)


class S3Steps(StepChecks, unittest.TestCase):
    kind = S3.kind


class AzureSteps(StepChecks, unittest.TestCase):
    kind = Azure.kind


class GcsSteps(StepChecks, unittest.TestCase):
    kind = Gcs.kind


class HdfsSteps(StepChecks, unittest.TestCase):
    kind = Hdfs.kind


class S3Updates(UpdateChecks, unittest.TestCase):
    kind = S3.kind


class AzureUpdates(UpdateChecks, unittest.TestCase):
    kind = Azure.kind


class GcsUpdates(UpdateChecks, unittest.TestCase):
    kind = Gcs.kind


class HdfsUpdates(UpdateChecks, unittest.TestCase):
    kind = Hdfs.kind


class DiskRetries(RetryWithoutJournalChecks, RetryOnDiskChecks, RetryStepChecks, unittest.TestCase):
    kind = Disk.kind


class S3Retries(RetryWithoutJournalChecks, unittest.TestCase):
    kind = S3.kind

    def test_a_commit_that_was_cut_off_is_finished(self):
        self.assertTrue(
            self.killed_at_request(1, lambda r: r.names("/.iskra-saves/"), "create|@|1")
        )
        self.assertEqual(self.completes("create|@|1", "read|@"), ["10 11"])
        self.assertIn("finishing the commit", self.err)
        self.assert_is_tidy()

    def test_uploads_are_aborted_though_their_save_has_left_no_folder(self):
        self.assertTrue(self.killed_at_request(1, lambda r: r.names("/_committing"), "append|@|1"))
        self.store.in_filer("DELETE", f"{self.folder}/t/_iskra_updates", "?recursive=true")
        self.assertEqual(self.files(), {})
        self.assertTrue(self.store.unfinished(self.folder))
        self.completes("append|@|1")
        self.assert_is_tidy()


class DiskResumes(RetryWithJournalChecks, unittest.TestCase):
    kind = Disk.kind


class S3Resumes(RetryWithJournalChecks, unittest.TestCase):
    kind = S3.kind


class DiskResumeSteps(RetryChecks, RetryStepChecks, unittest.TestCase):
    kind = Disk.kind
    has_journal = True


class S3ResumeSteps(DiskResumeSteps):
    kind = S3.kind


class S3RetrySteps(RetryStepChecks, unittest.TestCase):
    kind = S3.kind


class AzureRetries(RetryWithoutJournalChecks, RetryStepChecks, unittest.TestCase):
    kind = Azure.kind


class GcsRetries(RetryWithoutJournalChecks, RetryStepChecks, unittest.TestCase):
    kind = Gcs.kind


class HdfsRetries(RetryWithoutJournalChecks, RetryStepChecks, unittest.TestCase):
    kind = Hdfs.kind


if __name__ == "__main__":
    enter_own_network()
    unittest.main()
