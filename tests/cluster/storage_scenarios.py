"""Jobs whose data and program lie on an S3 server, which runs in the cluster's network."""

import subprocess

from harness import BUILD, LAKE, ROOT, VOLUMES, Job, command, kubectl, pods, shell, thorough

IN_CLUSTER = ("tests/cluster/cluster", "exec")
ADDRESS = "10.200.0.100"
ROWS = "100000"


@thorough
def parquet_goes_from_s3_to_s3_while_an_executor_is_killed() -> None:
    image = shell("source dockerfiles/common.sh; image_name full").strip()
    shell("IMAGE_TOOL=buildah dockerfiles/build-images full")
    command("tests/cluster/cluster", "load", image)
    program = LAKE / "storage_job"
    command("strip", "-o", str(program), str(BUILD / "tests/storage/storage_job"))
    start = [*IN_CLUSTER, "scripts/s3-server", ADDRESS]
    with subprocess.Popen(
        start, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        *variables, filer = server.stdout.readline().split()
        here = (
            *IN_CLUSTER,
            "env",
            *variables,
            f"ISKRA_CONNECTOR={BUILD}/bin/iskra-connector",
            str(program),
        )
        command(*here, "save", "parquet", "s3://lake/in", ROWS, "4", "snappy")
        url = filer.removeprefix("FILER=") + "/buckets/lake/bin/storage_job"
        command(*IN_CLUSTER, "curl", "-sf", "--noproxy", "*", "--upload-file", str(program), url)
        kubectl("create", "secret", "generic", "s3", *(f"--from-literal={v}" for v in variables))
        job = Job.apply(
            "lakeside",
            image=image,
            program="s3://lake/bin/storage_job",
            args=["reorder", "s3://lake/in", "s3://lake/out", "/data/gate"],
            envFrom=[{"secretRef": {"name": "s3"}}],
            volumes=VOLUMES,
            executors={"min": 2, "resources": {"limits": {"cpu": "1", "memory": "256Mi"}}},
        )
        job.wait_for_status("saves on two executors", lambda _: len(list(LAKE.glob("gate.*"))) == 2)
        victim = pods(f"{job.selector},iskra.dev/role=executor")[0]["metadata"]["name"]
        kubectl("delete", "pod", victim, "--grace-period=0", "--force")
        job.wait_for_status("has replaced it", lambda _: len(list(LAKE.glob("gate.*"))) == 3)
        (LAKE / "gate").touch()
        job.wait_for("Complete")
        command(*here, "check", "parquet", "s3://lake/out", ROWS)
        shown = job.log() + kubectl("get", "ij,pods,events", "--output=json")
        secrets = [v.partition("=")[2] for v in variables if "_KEY" in v]
        assert len(secrets) == 2 and not any(secret in shown for secret in secrets)
