"""Python jobs that bring their own packages: as a packed environment, or in an image with pip."""

import functools
import json
import zipfile

from python_scenarios import load_image
from storage_scenarios import AUTHORITY, FROM_SECRET, IN_CLUSTER, TRUST, lake
from submit_scenarios import CONTROL_PLANE, Iskra, admin, installation, lake_folder, submit

from harness import VOLUMES, Job, command, job_object, shell, thorough

MAKE_TABLE = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
rows = spark.sparkContext.range(3000, numSlices=2).map(lambda n: (n, float(n * n), n % 3))
rows.toDF(["id", "square", "day"]).write.partitionBy("day").parquet("s3://lake/squares")
"""

TAKE_ROOTS = """
import numpy as np
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
squares = spark.read.parquet("s3://lake/squares")
roots = squares.rdd.map(lambda row: (row.id, float(np.sqrt(row.square)), row.day))
roots.toDF(["id", "root", "day"]).write.partitionBy("day").parquet("s3://lake/roots")
"""

CHECK_ROOTS = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for day in range(3):
    rows = spark.read.parquet(f"s3://lake/roots/day={day}").collect()
    assert sorted((row.id, row.root) for row in rows) == [(n, n) for n in range(day, 3000, 3)]
"""

# It reads its file from the working directory, and NumPy is not in the image.
USE_NUMPY = """
import socket
from iskra import SparkContext, SparkFiles

def root(n):
    import numpy
    factor = int(open("factor").read())
    assert factor == int(open(SparkFiles.get("factor")).read()) and "-exec-" in socket.gethostname()
    return int(numpy.sqrt(n * n)) * factor

print("sum", SparkContext().range(10, numSlices=4).map(root).sum())
"""


@functools.cache
def packed_environment() -> str:
    return command("tests/python/packed-environment").strip()


@thorough
def a_packed_numpy_environment_reads_a_partitioned_table_from_s3_and_writes_one() -> None:
    load_image()
    folder = lake_folder("roots")
    with lake():
        access = {"env": [TRUST], "envFrom": FROM_SECRET, "volumes": [AUTHORITY]}
        Job.apply("squares", script=MAKE_TABLE, **access).wait_for("Complete")
        (folder / "job.py").write_text(TAKE_ROOTS)
        (folder / "template").write_text(json.dumps(job_object("roots", **access)))
        Iskra(
            *("submit", "--master=k8s", "--deploy-mode=cluster", "--num-executors=2"),
            f"--job-template={folder}/template",
            f"--archives={packed_environment()}#env",
            f"{folder}/job.py",
            variables=("PYSPARK_PYTHON=env/bin/python",),
        ).ends()
        Job.apply("checked", script=CHECK_ROOTS, **access).wait_for("Complete")


@thorough
def a_packed_environment_at_a_url_serves_a_manifest() -> None:
    load_image()
    (lake_folder("url") / "factor").write_text("2")
    with lake() as s3:
        upload = ("curl", "-sf", "--noproxy", "*", "--upload-file", packed_environment())
        command(*IN_CLUSTER, *upload, f"{s3.filer}/buckets/lake/env.tar.gz")
        job = Job.apply(
            "packed-url",
            script="import numpy\nprint('factor', open('factor').read())\n" + USE_NUMPY,
            conf={
                "spark.archives": "s3://lake/env.tar.gz#env",
                "spark.files": "local:/data/url/factor",
                "spark.pyspark.python": "env/bin/python",
            },
            env=[TRUST],
            envFrom=FROM_SECRET,
            volumes=[*VOLUMES, AUTHORITY],
        )
        job.wait_for("Complete")
        assert "factor 2" in job.log() and "sum 90" in job.log(), job.log()


@thorough
def a_packed_environment_goes_along_with_a_spark_submit_line_in_client_mode() -> None:
    load_image()
    installation()
    folder = lake_folder("packed-client")
    (folder / "job.py").write_text(USE_NUMPY)
    (folder / "three").write_text("3")
    (folder / "defaults.conf").write_text(
        "spark.executor.instances 2\r\nspark.executor.cores 2\r\n"
    )
    server = admin("cluster")["server"].replace("127.0.0.1", CONTROL_PLANE)
    run = Iskra(
        *("submit", f"--master=k8s://{server}", "--executor-memory=512", "--driver-memory=1g"),
        f"--properties-file={folder}/defaults.conf",
        f"--files={folder}/three#factor",
        f"--archives={packed_environment()}#env",
        f"{folder}/job.py",
        variables=("PYSPARK_PYTHON=./env/bin/python", "PYSPARK_DRIVER_PYTHON=/usr/bin/python3"),
    ).ends(saying="executor 1 joined")
    assert "sum 135" in run.out and "no effect" not in run.err, run.out + run.err


@thorough
def a_packed_venv_runs_on_the_images_python_beside_large_modules() -> None:
    load_image()
    folder = lake_folder("packed-venv")
    command("/usr/bin/python3", "-m", "venv", "--without-pip", f"{folder}/venv")
    (next(folder.glob("venv/lib/*/site-packages")) / "own.py").write_text("FACTOR = 4")
    command("tar", "-czf", f"{folder}/env.tar.gz", "-C", f"{folder}/venv", ".")
    (folder / "large.py").write_text("TERM = 1\n" + "#" * 200_000)
    (folder / "job.py").write_text(
        "import iskra, large, os, own, shutil\nsc = iskra.SparkContext()\n"
        "os.makedirs('made/inner')\nsc.addArchive(shutil.make_archive('made', 'zip', 'made'))\n"
        "print('sum', sc.range(10).map(lambda n: n * own.FACTOR + large.TERM).sum())\n"
        "print(sc.range(1).flatMap(lambda _: os.listdir('made.zip')).collect())\n"
    )
    options = (f"--archives={folder}/env.tar.gz#env", f"--py-files={folder}/large.py")
    python = "--conf=spark.pyspark.python=env/bin/python"
    run = submit("cluster", "packed-venv", *options, python, f"{folder}/job.py").ends()
    assert "sum 190" in run.out and "['inner']" in run.out, run.out


@thorough
def pip_installs_packages_into_an_image_made_from_the_python_one() -> None:
    load_image()
    folder = lake_folder("pip")
    for name in ("as_user", "as_root"):
        with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"NAME = {name!r}")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1"
            wheel.writestr(f"{name}-1.dist-info/METADATA", metadata)
    install = "RUN pip install --no-index --disable-pip-version-check --find-links /wheels"
    (folder / "Dockerfile").write_text(
        f"FROM {shell('source dockerfiles/common.sh; image_name python').strip()}\n"
        f"COPY *.whl /wheels/\n{install} as_user\nUSER root\n{install} as_root\nUSER 65532:65532\n"
    )
    command("tests/cluster/cluster", "build", "--tag", "with-packages:1", str(folder))
    command("tests/cluster/cluster", "load", "with-packages:1")
    script = (
        "import as_root, as_user, iskra\n"
        "print(iskra.SparkContext().range(1).map(lambda _: as_root.NAME + as_user.NAME).collect())"
    )
    job = Job.apply("pip", image="with-packages:1", script=script)
    job.wait_for("Complete")
    assert "['as_rootas_user']" in job.log(), job.log()
