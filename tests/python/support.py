"""What the suites share."""

import tempfile
import unittest
from pathlib import Path

from iskra import SparkConf, SparkContext


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def context(self, master="local[2]", **settings):
        conf = SparkConf().setAll({"iskra.log.level": "off", **settings}.items())
        return self.enterContext(SparkContext(master, conf=conf))
