"""Finds Spark, builds the kit's Java against it, and submits that with the kit's settings."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.kit import BLOCK_MIB, KIT, BenchError, build_folder, is_stale

JVM_OPTIONS = "-XX:+UseParallelGC -XX:+UseTransparentHugePages"
SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": f"{JVM_OPTIONS} -Xms8g",
    "spark.executor.memory": "4g",
    "spark.executor.extraJavaOptions": f"{JVM_OPTIONS} -Xms4g",
    "spark.scheduler.minRegisteredResourcesRatio": "1",  # Executors start before the job does.
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.referenceTracking": "false",
    "spark.shuffle.file.buffer": "256k",
    "spark.hadoop.fs.local.block.size": str(BLOCK_MIB << 20),
}
LOG_SETTINGS = """\
rootLogger = ERROR, console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
"""


def find_spark() -> Path:
    if home := os.environ.get("SPARK_HOME"):
        return Path(home).resolve()
    if finder := shutil.which("find_spark_home.py"):  # Comes with pip's and conda's PySpark.
        return Path(subprocess.check_output([finder], text=True).strip())
    if submit := shutil.which("spark-submit"):
        return Path(submit).resolve().parent.parent
    raise BenchError("Spark not found: set SPARK_HOME or put spark-submit on PATH")


def spark_submit(data: Path, master: str, overrides: Sequence[str]) -> list[str]:
    """The start of a command that submits to Spark, on loopback, with the kit's settings."""
    # A private Spark home keeps the installation's settings out, and workers' files out of it.
    installed, home = find_spark(), build_folder(data) / "spark"
    (home / "conf").mkdir(parents=True, exist_ok=True)
    (home / "conf" / "log4j2.properties").write_text(LOG_SETTINGS)
    for name in ("bin", "jars", "python"):
        (home / name).unlink(missing_ok=True)
        (home / name).symlink_to(installed / name)
    command = ["env", f"SPARK_HOME={home}", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SCALA_VERSION=2.13"]
    command += [f"PYTHONPATH={home}/python/lib/pyspark.zip"]  # bin/pyspark does not add it.
    command += [str(home / "bin" / "spark-submit"), "--master", master]
    for setting in [*(f"{key}={value}" for key, value in SPARK_SETTINGS.items()), *overrides]:
        command += ["--conf", setting]
    return command


def spark_jar(data: Path) -> Path:
    jar, sources = build_folder(data) / "spark-peer.jar", sorted(KIT.glob("*.java"))
    if any(is_stale(jar, source) for source in sources):
        classes, jars = jar.parent / "classes", find_spark() / "jars" / "*"
        subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", classes, *sources], check=True)
        subprocess.run(["jar", "cf", jar, "-C", classes, "."], check=True)
    return jar
