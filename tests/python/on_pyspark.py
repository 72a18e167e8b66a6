"""Runs programs.py on real PySpark, and checks that pyspark.json holds what it gives.

With --record, it writes that file instead. differential_test.py holds Iskra to the same file.

It also runs the programs of generated.py, for the recorded seeds and for $SEEDS others from $SEED
on, and then has the build's Iskra run those others, to compare.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import generated
import programs
import pyspark

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
RECORDED = Path(__file__).with_name("pyspark.json")

RECORDED_SEEDS = range(60)
first = int(os.environ.get("SEED") or random.randrange(len(RECORDED_SEEDS), 10**9))
fresh_seeds = range(first, first + int(os.environ.get("SEEDS") or 100))

found = {"signatures": programs.signatures(pyspark), "results": programs.results(pyspark)}
with pyspark.SparkContext("local[2]", conf=programs.quiet_conf(pyspark)) as sc:
    sc.setLogLevel("OFF")
    found["generated"] = {str(seed): generated.result(seed, sc) for seed in RECORDED_SEEDS}
    fresh = {str(seed): generated.result(seed, sc) for seed in fresh_seeds}
if "--record" in sys.argv:
    parts = (
        f'"{name}": {{\n' + ",\n".join(json.dumps({k: v})[1:-1] for k, v in part.items()) + "\n}"
        for name, part in found.items()
    )
    RECORDED.write_text("{" + ",\n".join(parts) + "}\n")
recorded = json.loads(RECORDED.read_text())
wrong = [
    key for name, part in found.items() for key in part if recorded[name].get(key) != part[key]
]
if wrong:
    sys.exit("PySpark differs from the record in:\n" + "\n".join(wrong))
print(
    f"PySpark gives the recorded results of {len(found['results'] | found['generated'])} programs."
)

print(f"Comparing Iskra with PySpark on the seeds of {fresh_seeds}.", flush=True)
del os.environ["PYSPARK_PYTHON"]  # That is Spark's Python, which Iskra need not serve.
runner = Path(os.environ.get("BUILD", "build")) / "bin/iskra-python"
comparison = [runner, Path(__file__).with_name("differential_test.py"), "Generated"]
with tempfile.NamedTemporaryFile("w") as results:
    json.dump(fresh, results)
    results.flush()
    subprocess.run(comparison, env=os.environ | {"PYSPARK_RESULTS": results.name}, check=True)
