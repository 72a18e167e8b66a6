"""Spark's settings apply, are refused, or get a warning."""

import gzip
import os
import random
import subprocess
import sys
import unittest
from unittest import mock

from support import Case

from iskra import ConfigError, SparkFiles

DELIMITER = "spark.hadoop.textinputformat.record.delimiter"
# Each name, with a value that Iskra cannot meet, and one that asks for what it does anyway.
GUARDED = """
io.encryption.enabled true false
network.crypto.enabled maybe TRUE
authenticate.enableSaslEncryption maybe true
authenticate maybe true
ssl.enabled true false
ssl.ui.enabled true false
acls.enable true false
ui.filters com.example.Login -
kerberos.keytab /etc/keytab -
files.ignoreCorruptFiles true false
files.ignoreMissingFiles true false
yarn.dist.archives env.tar.gz -
hadoop.hadoop.security.authentication kerberos simple
hadoop.hadoop.rpc.protection privacy authentication
hadoop.mapreduce.input.fileinputformat.input.dir.recursive true false
hadoop.mapred.input.dir.recursive true false
hadoop.mapreduce.input.pathFilter.class com.example.Filter -
hadoop.mapreduce.input.linerecordreader.line.maxlength 100 2147483647
hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs false true
hadoop.io.compression.codecs com.example.Codec org.apache.hadoop.io.compress.GzipCodec
hadoop.fs.permissions.umask-mode 077 022
hadoop.fs.defaultFS hdfs://127.0.0.1 file:///
hadoop.fs.s3a.endpoint http://127.0.0.1:2 127.0.0.1:1
hadoop.fs.s3a.bucket.lake.secret.key another known
hadoop.fs.s3a.aws.credentials.provider a.AnonymousAWSCredentialsProvider a.SimpleAWSCredentialsProvider
hadoop.fs.s3a.server-side-encryption-algorithm SSE-KMS -
hadoop.fs.azure.account.key.lake.dfs.core.windows.net another -
"""  # noqa: E501


class Settings(Case):
    def test_one_that_matters_is_refused_by_name_unless_iskra_does_that_anyway(self):
        variables = {"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "AWS_SECRET_ACCESS_KEY": "known"}
        self.enterContext(mock.patch.dict(os.environ, variables))
        self.addCleanup(os.umask, os.umask(0o022))
        harmless = {}
        for name, unmet, met in map(str.split, GUARDED.strip().splitlines()):
            harmless[f"spark.{name}"] = met.removeprefix("-")
            with self.subTest(name), self.assertRaisesRegex(ConfigError, name) as caught:
                self.context(**{f"spark.{name}": unmet})
            self.assertNotIn("another", str(caught.exception))
        self.assertEqual(self.context(**harmless).range(4).sum(), 6)

    def test_the_uis_logins_do_not_matter_without_a_ui(self):
        sc = self.context(**{"spark.acls.enable": True, "spark.ui.enabled": False})
        self.assertIsNone(sc.uiWebUrl)

    def test_each_that_does_nothing_gets_one_warning(self):
        idle = ["spark.serializer", "spark.sql.files.ignoreCorruptFiles", "spark.own"]
        used = ["spark.app.name", "spark.executorEnv.A", "spark.ssl.enabled", "spark.speculation"]
        program = (
            "import sys, iskra\n"
            "conf = iskra.SparkConf().setAll((name, 'false') for name in sys.argv[1:])\n"
            "sc = iskra.SparkContext(conf=conf.set('iskra.log.level', 'warn'))\n"
            "sc.range(2).count(), sc.range(2).count()"
        )
        done = subprocess.run(
            [sys.executable, "-c", program, *idle, *used],
            capture_output=True,
            text=True,
            check=True,
        )
        lines = [line for line in done.stderr.splitlines() if "no effect" in line]
        self.assertCountEqual([line.split()[-6] for line in lines], idle)

    def test_any_record_delimiter_gives_the_same_records_however_the_file_is_split(self):
        chance = random.Random(1)
        for delimiter in ("|", "\n", "\n\n", "aba", "é|"):
            with self.subTest(delimiter), self.context(**{DELIMITER: delimiter}) as sc:
                for size in (1, 9, 60, 400_000):
                    text = "".join(chance.choices([delimiter, *delimiter, "\r", "x"], k=size))
                    (path := self.folder / "in").write_bytes(b"\xef\xbb\xbf" + text.encode())
                    expected = text.split(delimiter)
                    expected = expected if expected[-1] else expected[:-1]
                    for partitions in (1, 7) if size > 100 else (1, 7, 200):
                        self.assertTrue(sc.textFile(path, partitions).collect() == expected, size)
                (path := self.folder / "in.gz").write_bytes(gzip.compress(text.encode()))
                self.assertTrue(sc.textFile(path, 3).collect() == expected)

    def test_saves_are_compressed_as_hadoops_settings_say(self):
        prefix = "spark.hadoop.mapreduce.output.fileoutputformat.compress"
        codec = "org.apache.hadoop.io.compress.GzipCodec"
        for settings, name in (
            ({prefix: True, prefix + ".codec": codec}, "part-00000.gz"),
            ({"spark.hadoop.mapred.output.compress": "true"}, "part-00000.deflate"),
            ({prefix + ".codec": codec}, "part-00000"),
        ):
            with self.context(**settings) as sc:
                sc.parallelize("ab", 1).saveAsTextFile(self.folder / name)
                self.assertEqual(sc.textFile(self.folder / name / name).collect(), ["a", "b"])

    def test_files_are_added_and_variables_are_set_before_a_worker_starts(self):
        (self.folder / "table").write_text("rows")
        (self.folder / "extra.py").write_text("VALUE = 7")
        sc = self.context(
            **{"spark.files": self.folder / "table", "spark.executorEnv.PYTHONPATH": self.folder}
        )
        found = sc.range(1).map(
            lambda _: (os.path.getsize(SparkFiles.get("table")), __import__("extra").VALUE)
        )
        self.assertEqual(found.collect(), [(4, 7)])

    def test_workers_are_not_reused_if_the_setting_says_so(self):
        sc = self.context("local[1]", **{"spark.python.worker.reuse": "false"})
        self.assertEqual(len(set(sc.range(3, numSlices=3).map(lambda _: os.getpid()).collect())), 3)

    def test_a_number_without_a_unit_has_sparks(self):
        sc = self.context(**{"spark.network.timeout": 600, "spark.driver.maxResultSize": 1000})
        self.assertEqual(sc.range(4).sum(), 6)
        with self.assertRaisesRegex(Exception, "maxResultSize"):
            sc.range(1000).collect()


if __name__ == "__main__":
    unittest.main()
