"""What a PySpark program finds under `iskra submit`, besides RDDs and DataFrames."""

import os
import subprocess
import sys
import textwrap
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import Case

import iskra

ISKRA = Path(os.environ["BUILD"]) / "bin/iskra"


class Submitted(Case):
    def submit(self, program, *options):
        (self.folder / "job.py").write_text(textwrap.dedent(program))
        # This stands for an installed PySpark, which must not be the one that is imported.
        (self.folder / "site/pyspark").mkdir(parents=True, exist_ok=True)
        (self.folder / "site/pyspark/__init__.py").write_text("raise SystemExit('the other one')")
        done = subprocess.run(
            [ISKRA, "submit", *options, "job.py"],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.folder / "site")},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_pyspark_is_iskra_in_the_driver_and_in_a_library_that_workers_import(self):
        (self.folder / "library.py").write_text(
            textwrap.dedent("""
            import importlib.metadata, pyspark, pyspark.sql.types
            from pyspark import RDD, cloudpickle, serializers
            from pyspark.core.context import SparkContext
            from pyspark.errors import AnalysisException, StreamingQueryException
            from pyspark.ml.linalg import Vector
            from pyspark.rdd import portable_hash
            from pyspark.sql import Window, functions as F
            from pyspark.sql.functions import *
            from pyspark.sql.types import *
            from pyspark.sql.utils import AnalysisException as Same, is_remote
            from pyspark.sql.window import WindowSpec
            from py4j.clientserver import ClientServer
            from py4j.protocol import Py4JJavaError
            from pyspark import keyword_only, since
            from pyspark.rdd import PipelinedRDD
            from pyspark.resource.profile import ResourceProfileBuilder
            from pyspark.resource.requests import TaskResourceRequests
            from pyspark.serializers import AutoBatchedSerializer

            PROFILE = ResourceProfileBuilder().require(TaskResourceRequests().cpus(1)).build

            def probe(_):
                assert Same is AnalysisException and not isinstance(1, (Vector, Window))
                assert not is_remote()
                task = pyspark.TaskContext.get()
                return pyspark.__version__, importlib.metadata.version("pyspark"), task.resources()
            """)
        )
        program = """
            import iskra, library, pyspark
            from pyspark.sql import SparkSession
            spark = SparkSession.builder.getOrCreate()
            print(pyspark.RDD is iskra.RDD, spark.version, spark.sparkContext.version)
            print(spark.range(1).rdd.withResources(library.PROFILE).map(library.probe).first())
            assert spark.sparkContext._jsc.sc().maxNumConcurrentTasks(None) >= 1
            try:
                from pyspark.mllib.clustering import KMeans
                KMeans.train(None, 2)
            except NotImplementedError as error:
                print(error)
        """
        done = self.submit(program, "--master", "local-cluster[1,1,128]")
        self.assertRegex(
            done.stdout,
            r"^True 4.1.2 4.1.2\n\('4.1.2', '4.1.2', {}\)\n"
            r"pyspark.mllib.clustering.KMeans.train is not supported.*scikit-learn",
        )

    def test_a_plain_import_does_not_take_the_name(self):
        probe = "import iskra, iskra.sql, importlib.util as u; print(u.find_spec('pyspark'))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", probe]), b"None\n")

    def test_log4j_writes_to_the_log_and_hadoops_settings_apply(self):
        done = self.submit("""
            from pyspark.sql import SparkSession
            spark = SparkSession.builder.getOrCreate()
            log4j = spark._jvm.org.apache.log4j
            logger = log4j.LogManager.getLogger("mine")
            logger.warn("shown")
            logger.setLevel(log4j.Level.ERROR)
            logger.warn("hidden")
            sc = spark.sparkContext
            sc._jsc.hadoopConfiguration().set("textinputformat.record.delimiter", "\\0")
            print(sc.textFile("job.py").count())
            try:
                sc._jvm.java.lang.System.gc()
            except NotImplementedError as error:
                print(error)
        """)
        self.assertRegex(done.stdout, "^1\njava.lang.System.gc needs Spark's JVM")
        self.assertIn("mine: shown", done.stderr)
        self.assertNotIn("hidden", done.stderr)

    def test_lookup_reads_only_the_partition_of_its_key(self):
        done = self.submit("""
            from pyspark import SparkContext
            sc = SparkContext()
            seen = sc.accumulator(0)
            pairs = sc.range(40).map(lambda i: (str(i), i)).partitionBy(4, int)
            print(pairs.mapValues(lambda v: seen.add(1) or v).lookup("7"), seen.value)
        """)
        self.assertEqual(done.stdout, "[7] 10\n")


class Jobs(Case):
    def test_the_tracker_follows_a_job_and_a_tag_cancels_only_its_own(self):
        sc, gate = self.context("local[3]"), self.folder / "gate"
        tracker = sc.statusTracker()

        def wait_unless_first(x):
            while x and not gate.exists():
                time.sleep(0.01)

        def start(pool, tag):
            sc.addJobTag(tag)
            job = iskra.inheritable_thread_target(sc.range(2, numSlices=2).foreach)
            sc.clearJobTags()
            return pool.submit(job, wait_unless_first)

        def progress():
            stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
            return [(s.numTasks, s.numActiveTasks, s.numCompletedTasks) for s in stages]

        sc.setJobGroup("group", "both")
        with ThreadPoolExecutor() as pool:
            doomed, spared = start(pool, "doomed"), start(pool, "spared")
            while progress() != [(2, 1, 1)] * 2:
                time.sleep(0.01)
            self.assertEqual(len(tracker.getActiveJobsIds()), 2)
            sc.cancelJobsWithTag("doomed")
            self.assertRaises(iskra.JobCancelled, doomed.result)
            gate.touch()
            spared.result()
        jobs = map(tracker.getJobInfo, tracker.getJobIdsForGroup("group"))
        self.assertCountEqual([job.status for job in jobs], ["FAILED", "SUCCEEDED"])
        self.assertEqual((tracker.getJobIdsForGroup(), progress()), ([], []))
        self.assertIsNone(tracker.getJobInfo(99))

    def test_an_inheritable_thread_has_a_copy_of_its_starters_properties(self):
        sc, seen = self.context(), []

        def work(value):
            seen.append(sc.getLocalProperty("p"))
            sc.setLocalProperty("p", value)

        thread = iskra.InheritableThread(target=work, args=("inner",))
        sc.setLocalProperty("p", "outer")
        thread.start()
        thread.join()
        self.assertEqual((seen, sc.getLocalProperty("p")), (["outer"], "outer"))


class Saves(Case):
    def test_every_save_can_overwrite_and_append(self):
        sc = self.context()
        pairs = sc.parallelize([(1, 2), (3, 4)])
        for kind, read in (
            ("Text", sc.textFile),
            ("Pickle", sc.pickleFile),
            ("Sequence", sc.sequenceFile),
        ):
            save, out = getattr(pairs, f"saveAs{kind}File"), self.folder / kind
            for mode, count in ((None, 2), ("append", 4), ("overwrite", 2)):
                save(out, mode=mode)
                self.assertEqual(read(out).count(), count)
            self.assertRaisesRegex(iskra.IoError, "already exists", save, out)

    def test_without_validation_a_save_deletes_nothing_but_part_files(self):
        sc = self.context(**{"spark.hadoop.validateOutputSpecs": "false"})
        out = self.folder / "out"
        sc.range(9, numSlices=3).saveAsTextFile(out)
        (out / ".part-00002.crc").touch()
        sc.range(2, numSlices=1).saveAsTextFile(out)
        self.assertCountEqual(os.listdir(out), ["_SUCCESS", "part-00000"])
        others = [
            out / "notes.txt",
            out / "part-2-notes",
            out / "part-12345-catalogue.pdf",
            out / "part-10007.bak",
            out / "inner/part-00000",
            out / ".hidden",
        ]
        (out / "inner").mkdir()
        for other in others:
            other.write_text("mine")
        for start in (5, 7):
            sc.range(start, start + 1, numSlices=1).saveAsTextFile(out)
            self.assertEqual(sc.textFile(out / "part-0*").collect(), [str(start)])
        self.assertEqual({other.read_text() for other in others}, {"mine"})


if __name__ == "__main__":
    unittest.main()
