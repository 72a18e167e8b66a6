"""The shape of the package: its imports, its docstrings, and the names that stored files hold."""

import operator
import pickle
import sys
import unittest
from pathlib import Path

from support import Case

import iskra
from iskra.rdd import Partitioner, portable_hash


class StoredPickles(Case):
    """A pickle names the module of each class and function in it, so those names are a format."""

    @unittest.skipUnless(sys.version_info[:2] == (3, 11), "the file holds code of Python 3.11")
    def test_version_1_of_a_pickle_file_with_iskras_own_objects_still_opens(self):
        path = Path(__file__).with_name("pickled-objects-v1")
        (stored,) = self.context().pickleFile(path).collect()
        self.assertEqual(stored["group"].data, [2, 3])
        self.assertEqual((stored["stats"].count(), stored["stats"].max()), (3, 5))
        self.assertEqual(stored["approximation"].low, 10)
        self.assertEqual(stored["level"], iskra.StorageLevel.DISK_ONLY)
        self.assertEqual(stored["conf"].get("spark.app.name"), "stored")
        self.assertEqual(stored["hash partitioner"], Partitioner(3, portable_hash))
        self.assertEqual([stored["range partitioner"](key) for key in (1, 4)], [0, 1])
        self.assertEqual(stored["task"].partitionId(), 0)
        self.assertIs(stored["files"], iskra.SparkFiles)
        self.assertIsInstance(stored["error"], iskra.JobError)
        self.assertIsInstance(stored["accumulator"], iskra.Accumulator)
        self.assertIsInstance(stored["broadcast"], iskra.Broadcast)
        self.assertIn("RDD.map", stored["methods"])
        for name, method in stored["methods"].items():
            self.assertIs(method, operator.attrgetter(name)(iskra))

    def test_portable_hash_loads_from_each_module_that_has_defined_it(self):
        for module in (b"iskra._plan", b"iskra._keys"):
            stored = pickle.GLOBAL + module + b"\nportable_hash\n" + pickle.STOP
            self.assertIs(pickle.loads(stored), portable_hash)


if __name__ == "__main__":
    unittest.main()
