"""The shape of the package: its imports, its docstrings, and the names that stored files hold."""

import ast
import graphlib
import importlib
import inspect
import operator
import pickle
import sys
import unittest
from pathlib import Path

from support import Case

import iskra
from iskra._numbers import BoundedFloat
from iskra.rdd import Partitioner, portable_hash

SOURCES = {path.stem: path.read_text() for path in Path(iskra.__file__).parent.glob("*.py")}
MODULES = {*SOURCES, "_engine"}


def run_time_imports(node):
    """Yields the dotted name of whatever a syntax tree imports, even inside its functions."""
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = ".".join(filter(None, ["iskra" if node.level else None, node.module]))
        yield from (f"{parent}.{alias.name}" for alias in node.names)
    for child in children:
        yield from run_time_imports(child)


def import_graph(sources):
    """Maps each module to those of the package that it imports. `__init__` is the package."""
    graph = {}
    for module, source in sources.items():
        paths = ([*name.split("."), None] for name in run_time_imports(ast.parse(source)))
        graph[module] = {p[1] if p[1] in MODULES else "__init__" for p in paths if p[0] == "iskra"}
    return graph


def find_cycle(sources):
    try:
        graphlib.TopologicalSorter(import_graph(sources)).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


class Imports(unittest.TestCase):
    def test_no_module_imports_itself_through_others(self):
        self.assertIsNone(find_cycle(SOURCES))

    def test_a_cycle_is_found_however_its_import_is_written(self):
        for line in (
            "import iskra.rdd",
            "from iskra import RDD",
            "from iskra import context",
            "from .rdd import RDD",
            "def hidden(): from iskra.rdd import RDD",
        ):
            with self.subTest(line):
                self.assertIsNotNone(find_cycle(SOURCES | {"_plan": line}))

    def test_only_two_modules_import_the_native_one(self):
        importers = {name for name, found in import_graph(SOURCES).items() if "_engine" in found}
        self.assertEqual(importers, {"_driver", "_native"})


def public_api():
    """Yields each public module, class, method, property and function, with its name."""
    things = {name: getattr(iskra, name) for name in iskra.__all__}
    things |= {"iskra": iskra, "BoundedFloat": BoundedFloat}
    for name in SOURCES.keys() - {"sql"}:  # Importing `iskra.sql` is an error.
        if not name.startswith("_"):
            things[name] = module = importlib.import_module(f"iskra.{name}")
            things |= {
                key: value
                for key, value in vars(module).items()
                if key in getattr(module, "__all__", ())
                or (key[0] != "_" and getattr(value, "__module__", None) == module.__name__)
            }
    for name, thing in things.items():
        if inspect.ismodule(thing) or inspect.isclass(thing) or inspect.isfunction(thing):
            yield name, thing
        for key, member in vars(thing).items() if inspect.isclass(thing) else ():
            if key[0] != "_" and hasattr(member, "__get__"):
                yield f"{name}.{key}", getattr(thing, key)


def is_explained(thing):
    """Asks for a sentence, since a dataclass without a docstring gets its signature as one."""
    return (thing.__doc__ or "").partition("\n")[0].endswith(".")


class Docstrings(unittest.TestCase):
    def test_everything_public_has_a_docstring_of_its_own(self):
        api = dict(public_api())
        self.assertLessEqual({"RDD.map", "Broadcast.value", "StatCounter.mean"}, api.keys())
        self.assertEqual([name for name, thing in api.items() if not is_explained(thing)], [])

    def test_each_method_is_defined_in_its_class(self):
        for name, thing in public_api():
            if "." in name and inspect.isroutine(thing) and hasattr(thing, "__qualname__"):
                self.assertEqual(thing.__qualname__.split(".")[0], name.split(".")[0])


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
