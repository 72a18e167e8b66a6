"""Runs frame_programs.py on real PySpark, and checks that pyspark_frames.json holds what it gives.

With --record, it writes that file instead, and with --record-new it runs only the programs that the
file lacks. frames_test.py holds Iskra to the same file.
"""

import json
import os
import sys
from pathlib import Path

import frame_programs

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
RECORDED = Path(__file__).with_name("pyspark_frames.json")

kept = json.loads(RECORDED.read_text()) if "--record-new" in sys.argv else {}
missing = [program for program in frame_programs.PROGRAMS if program not in kept]
found = kept | frame_programs.results("pyspark", missing)
found = {program: found[program] for program in frame_programs.PROGRAMS}
if len(sys.argv) > 1:
    RECORDED.write_text(json.dumps(found, indent=0) + "\n")
recorded = json.loads(RECORDED.read_text())
if wrong := [program for program, result in found.items() if recorded.get(program) != result]:
    sys.exit("PySpark differs from the record in:\n" + "\n".join(wrong))
print(f"PySpark gives the recorded results of {len(found)} programs on DataFrames.")
