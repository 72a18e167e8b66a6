"""Jobs whose data and program lie on an S3 server, which runs with TLS in the cluster's network."""

import functools
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

from python_scenarios import load_image as load_python_image

from harness import BUILD, LAKE, ROOT, VOLUMES, Job, command, kubectl, pods, shell, thorough

IN_CLUSTER = ("tests/cluster/cluster", "exec")
ADDRESS = "10.200.0.100"
ROWS = "100000"
FROM_SECRET = [{"secretRef": {"name": "s3"}}]
AUTHORITY = {"name": "authority", "mountPath": "/authority", "secret": {"secretName": "authority"}}
TRUST = {"name": "SSL_CERT_FILE", "value": "/authority/ca-certificates.crt"}

COPY_SCRIPT = """
import os, sys
from iskra import SparkContext

sc = SparkContext()
sc.textFile(sys.argv[1]).saveAsTextFile(sys.argv[2])
print("users", set(sc.textFile(sys.argv[2]).map(lambda _: os.getuid()).collect()) | {os.getuid()})
"""


@functools.cache
def full_image() -> str:
    image = shell("source dockerfiles/common.sh; image_name full").strip()
    shell("IMAGE_TOOL=buildah dockerfiles/build-images full")
    command("tests/cluster/cluster", "load", image)
    return image


@dataclass
class Lake:
    variables: list[str]
    filer: str
    authority: str

    def run(self, *args: str) -> None:
        """Runs storage_job beside the cluster."""
        own = [f"ISKRA_CONNECTOR={BUILD}/bin/iskra-connector", f"SSL_CERT_FILE={self.authority}"]
        command(*IN_CLUSTER, "env", "-i", *self.variables, *own, str(LAKE / "storage_job"), *args)

    def assert_no_key_is_shown(self, job: Job) -> None:
        shown = job.log() + kubectl("get", "ij,pods,events", "--output=json")
        keys = [v.partition("=")[2] for v in self.variables if "_KEY" in v]
        assert len(keys) == 2 and not any(key in shown for key in keys)


@contextmanager
def lake():
    """Puts the server's variables into the Secret s3, and its authority into another."""
    command("scripts/conda-tool", "seaweedfs")  # The cluster's network has no route out.
    command("strip", "-o", str(LAKE / "storage_job"), str(BUILD / "tests/storage/storage_job"))
    with tempfile.TemporaryDirectory() as folder:
        command("scripts/test-authority", folder, ADDRESS)
        start = [*IN_CLUSTER, "scripts/s3-server", ADDRESS, folder]
        with subprocess.Popen(
            start, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as server:
            *variables, filer = server.stdout.readline().split()
            found = Lake(variables, filer.removeprefix("FILER="), f"{folder}/authority.pem")
            create = ("create", "secret", "generic")
            kubectl("delete", "secret", "s3", "authority", "--ignore-not-found")
            kubectl(*create, "s3", *(f"--from-literal={v}" for v in variables))
            kubectl(*create, "authority", f"--from-file=ca-certificates.crt={found.authority}")
            yield found


@thorough
def parquet_goes_from_s3_to_s3_while_an_executor_is_killed() -> None:
    image = full_image()
    with lake() as s3:
        s3.run("save", "parquet", "s3://lake/in", ROWS, "4", "snappy")
        upload = ("curl", "-sf", "--noproxy", "*", "--upload-file", str(LAKE / "storage_job"))
        command(*IN_CLUSTER, *upload, f"{s3.filer}/buckets/lake/bin/storage_job")
        job = Job.apply(
            "lakeside",
            image=image,
            program="s3://lake/bin/storage_job",
            args=["reorder", "s3://lake/in", "s3://lake/out", "/data/gate"],
            env=[TRUST, {"name": "ISKRA_STORE_TIMEOUT_SECONDS", "value": "60"}],
            envFrom=FROM_SECRET,
            volumes=[*VOLUMES, AUTHORITY],
            executors={"min": 2, "resources": {"limits": {"cpu": "1", "memory": "256Mi"}}},
        )
        job.wait_for_status("saves on two executors", lambda _: len(list(LAKE.glob("gate.*"))) == 2)
        victim = pods(f"{job.selector},iskra.dev/role=executor")[0]
        assert victim["spec"]["securityContext"]["runAsUser"] == 65532
        kubectl("delete", "pod", victim["metadata"]["name"], "--grace-period=0", "--force")
        job.wait_for_status("has replaced it", lambda _: len(list(LAKE.glob("gate.*"))) == 3)
        (LAKE / "gate").touch()
        job.wait_for("Complete")
        s3.run("check", "parquet", "s3://lake/out", ROWS)
        s3.assert_no_key_is_shown(job)


@thorough
def python_reads_and_writes_s3_over_tls_and_a_failure_names_its_cause() -> None:
    load_python_image()
    with lake() as s3:
        s3.run("save", "text", "s3://lake/in", ROWS, "4")

        def copy(name: str, *env: dict) -> Job:
            args = ["s3://lake/in", f"s3://lake/{name}"]
            spec = {"env": list(env), "envFrom": FROM_SECRET, "volumes": [AUTHORITY]}
            return Job.apply(name, script=COPY_SCRIPT, args=args, **spec)

        trusting = copy("trusting", TRUST)
        trusting.wait_for("Complete")
        assert "users {65532}" in trusting.log(), trusting.log()
        s3.run("check", "text", "s3://lake/trusting", ROWS)
        assert "SSL_CERT_FILE" in copy("wary").wait_for("Failed")["message"]
        refused = copy(
            "refused",
            TRUST,
            {
                "name": "AWS_SECRET_ACCESS_KEY",
                "valueFrom": {"secretKeyRef": {"name": "s3", "key": "AWS_ACCESS_KEY_ID"}},
            },
        )
        assert "credentials were refused" in refused.wait_for("Failed")["message"]
        s3.assert_no_key_is_shown(refused)


@thorough
def the_public_authorities_lie_where_the_connector_looks_for_s3() -> None:
    """Each image has them in one file, and the connector trusts whatever is put in its place."""
    load_python_image()
    python = shell("source dockerfiles/common.sh; image_name python").strip()
    plain = shell("source dockerfiles/common.sh; image_name executor").strip()
    for number, image in enumerate((plain, full_image(), python)):
        job = Job.shell(f"public-{number}", "cat /etc/ssl/certs/ca-certificates.crt", image=image)
        job.wait_for("Complete")
        assert job.log().count("BEGIN CERTIFICATE") > 100
    with lake() as s3:
        Job.apply(
            "replaced",
            image=full_image(),
            program="/data/storage_job",
            args=["save", "text", "s3://lake/out", ROWS, "2"],
            envFrom=FROM_SECRET,
            volumes=[*VOLUMES, AUTHORITY | {"mountPath": "/etc/ssl/certs"}],
        ).wait_for("Complete")
        s3.run("check", "text", "s3://lake/out", ROWS)
