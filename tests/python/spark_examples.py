"""Runs PySpark's own RDD examples and doctests on Iskra, from where its package has them.

It runs in a Python that has PySpark. $ISKRA_PYTHON is an interpreter with NumPy that the build in
$BUILD can serve, and both engines run on it.
"""

import ast
import doctest
import importlib
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# These need a JVM, or print the names that it gives to classes and applications.
LEFT_OUT = {
    "RDD": """cleanShuffleDependencies saveAsHadoopDataset saveAsHadoopFile
        saveAsNewAPIHadoopDataset saveAsNewAPIHadoopFile toDebugString""",
    "RDDBarrier": "mapPartitions mapPartitionsWithIndex",
    "SparkContext": """applicationId hadoopFile hadoopRDD newAPIHadoopFile newAPIHadoopRDD
        sequenceFile getSystemProperty setSystemProperty""",
}
# The examples draw random numbers, so each engine's driver starts from one seed. Their warnings are
# dropped, since spark-submit would mix them into the output.
SEEDED = """
import contextlib, io, numpy, runpy, sys
numpy.random.seed(1)
del sys.argv[0]
with contextlib.redirect_stderr(io.StringIO()):
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


def run_doctests(package):
    """Runs under `iskra submit`, where `pyspark` is Iskra. Returns the number of failures."""
    pyspark = importlib.import_module("pyspark")
    importlib.import_module("numpy").set_printoptions(legacy="1.25")
    names = {name: getattr(pyspark, name) for name in pyspark.__all__}
    names |= {"os": os, "sys": sys, "threading": importlib.import_module("threading")}
    names |= {"portable_hash": pyspark.rdd.portable_hash, "__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for file in ("rdd", "context"):
        tree = ast.parse((package / f"core/{file}.py").read_text())
        owned = [
            (cls.name, node)
            for cls in tree.body
            if isinstance(cls, ast.ClassDef)
            for node in cls.body
        ]
        conf = pyspark.SparkConf().set("iskra.log.level", "off").set("spark.ui.enabled", True)
        with (
            pyspark.SparkContext("local[4]", "doctests", conf=conf) as sc,
            tempfile.TemporaryDirectory() as folder,
        ):
            sc.setCheckpointDir(folder)
            for owner, node in owned:
                if (
                    isinstance(node, ast.FunctionDef)
                    and node.name not in LEFT_OUT.get(owner, "").split()
                ):
                    text, name = ast.get_docstring(node) or "", f"{owner}.{node.name}"
                    text = text.replace("py4j.protocol.Py4JJavaError", "iskra.UsageError")
                    runner.run(
                        doctest.DocTestParser().get_doctest(text, names | {"sc": sc}, name, file, 0)
                    )
    print(f"{runner.tries - runner.failures} of {runner.tries} doctests' examples pass.")
    return runner.failures


def rounded(text):
    """The lines in order, with numbers to six places, since sums are taken in other orders."""
    return sorted(re.sub(r"-?\d+\.\d+", lambda m: f"{float(m[0]):.6f}", text).splitlines())


def main():
    package = Path(importlib.util.find_spec("pyspark").origin).parent
    python = os.environ["ISKRA_PYTHON"]
    os.environ |= {
        "PYSPARK_PYTHON": python,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(package),
    }
    iskra = [Path(os.environ.get("BUILD", "build")).resolve() / "bin/iskra", "submit"]
    spark = [package / "bin/spark-submit", "-c", "spark.ui.enabled=false"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seeded.py").write_text(SEEDED)
        Path(folder, "numbers").write_text("5 3 9\n1 7\n")
        points = (
            " ".join(str((i * j) % 5 - 2 if j else i % 2 * 2 - 1) for j in range(11))
            for i in range(40)
        )
        Path(folder, "points").write_text("\n".join(points))
        data = package / "data/mllib"
        for name, arguments in {
            "als": [20, 30, 3, 2, 2],
            "kmeans": [data / "kmeans_data.txt", 2, 0.001],
            "logistic_regression": ["points", 3],
            "pagerank": [data / "pagerank_data.txt", 10],
            "pi": [4],
            "sort": ["numbers"],
            "transitive_closure": [2],
            "wordcount": [data / "kmeans_data.txt"],
        }.items():
            example = package / f"examples/src/main/python/{name}.py"
            command = ["--master", "local[2]", "seeded.py", example, *arguments]
            if name == "transitive_closure":  # Otherwise each round doubles the partitions.
                command[:0] = ["-c", "spark.default.parallelism=2"]
            ours, theirs = (
                subprocess.run(
                    list(map(str, [*submit, *command])),
                    cwd=folder,
                    check=True,
                    capture_output=True,
                    text=True,
                ).stdout
                for submit in (iskra, spark)
            )
            if name == "pi":  # Its tasks draw their own numbers.
                ours, theirs = (f"{float(text.split()[-1]):.1f}" for text in (ours, theirs))
            if name == "kmeans":  # The centres start from a sample, and so in any order.
                ours, theirs = (
                    "\n".join(re.findall(r"array\(.*?\)", text)) for text in (ours, theirs)
                )
            if not ours or rounded(ours) != rounded(theirs):
                sys.exit(f"{name}.py gives\n{ours}\nand on PySpark\n{theirs}")
            print(f"{name}.py gives PySpark's answer.", flush=True)
    subprocess.run([*iskra, __file__, package], check=True)


if __name__ == "__main__":
    sys.exit(run_doctests(Path(sys.argv[1])) if len(sys.argv) > 1 else main())
