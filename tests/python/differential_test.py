"""Holds Iskra to what on_pyspark.py has recorded from real PySpark."""

import json
import os
import re
import unittest
from pathlib import Path

import generated
import programs

import iskra

RECORDED = json.loads(Path(__file__).with_name("pyspark.json").read_text())
MANUAL = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text()


class Differential(unittest.TestCase):
    def test_each_program_gives_pysparks_result(self):
        self.assertEqual(list(RECORDED["results"]), programs.PROGRAMS)
        for program, result in programs.results(iskra).items():
            with self.subTest(program):
                self.assertEqual(result, RECORDED["results"][program])

    def test_each_method_is_tried_with_pysparks_parameters_or_listed_as_missing(self):
        ours = programs.signatures(iskra)
        tried = set(re.findall(r"\.(\w+)", "".join(programs.PROGRAMS) + programs.PRELUDE))
        missing = MANUAL[MANUAL.index("## What is missing") :]
        with iskra.SparkContext() as sc:
            for member, parameters in RECORDED["signatures"].items():
                kind, name = member.split(".")
                with self.subTest(member):
                    if f"`{name}`" in missing:
                        with self.assertRaisesRegex(NotImplementedError, f"{name} needs .* JVM"):
                            getattr(sc.emptyRDD() if kind == "RDD" else sc, name)()
                        continue
                    self.assertEqual(ours.get(member), parameters)
                    self.assertIn(name, tried | {"stop", "toDF", "withResources"})


class Generated(unittest.TestCase):
    def test_each_seeds_program_gives_pysparks_result(self):
        """on_pyspark.py names a file with the results of other seeds than the recorded ones."""
        live = os.environ.get("PYSPARK_RESULTS")
        expected = json.loads(Path(live).read_text()) if live else RECORDED["generated"]
        conf = programs.quiet_conf(iskra).set("iskra.log.level", "off")
        for half, master in enumerate(("local[2]", "local-cluster[2,1,128]")):
            with iskra.SparkContext(master, conf=conf) as sc:
                for seed, result in list(expected.items())[half::2]:
                    with self.subTest(f"tests/python/generated.py {seed} prints the program"):
                        self.assertEqual(generated.result(int(seed), sc), result)


if __name__ == "__main__":
    unittest.main()
