"""Runs programs.py on real PySpark, and checks that pyspark.json holds what it gives.

With --record, it writes that file instead. differential_test.py holds Iskra to the same file.
"""

import json
import os
import sys
from pathlib import Path

import programs
import pyspark

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
RECORDED = Path(__file__).with_name("pyspark.json")

found = {"signatures": programs.signatures(pyspark), "results": programs.results(pyspark)}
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
print(f"PySpark gives the recorded results of {len(found['results'])} programs.")
