"""The shape of the package: its imports, its docstrings, and the names that stored files hold."""

import ast
import graphlib
import importlib.util
import inspect
import operator
import pickle
import sys
import unittest
from pathlib import Path

from support import Case

import iskra
from iskra._missing import missing
from iskra._numbers import BoundedFloat
from iskra.rdd import Partitioner, portable_hash

PACKAGE = Path(iskra.__file__).parent
# The text of each module, by a name such as "iskra.rdd" or "iskra._runtime.__init__".
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text()
    for path in PACKAGE.rglob("*.py")
}
MODULES = {*SOURCES, "iskra._engine"}


def run_time_imports(node, package):
    """Yields the dotted name of whatever a syntax tree imports, even inside its functions."""
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        children = node.orelse
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{parent}.{alias.name}" for alias in node.names)
    for child in children:
        yield from run_time_imports(child, package)


def modules_behind(name):
    """Returns the modules that an import of a dotted name needs, with sub-packages' `__init__`."""
    parts = name.split(".")
    prefixes = [".".join(parts[:length]) for length in range(2, len(parts) + 1)]
    found = MODULES & {*prefixes, *(f"{prefix}.__init__" for prefix in prefixes)}
    return found or MODULES & {f"{parts[0]}.__init__"}


def import_graph(sources):
    """Maps each module to those of the package that it imports."""
    graph = {}
    for module, source in sources.items():
        package = module.rpartition(".")[0]
        needs = map(modules_behind, run_time_imports(ast.parse(source), package))
        # A module's own package is being imported already, so a sibling does not need that again.
        graph[module] = {
            found for each in needs for found in each - {f"{package}.__init__"} or each
        }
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
                self.assertIsNotNone(find_cycle(SOURCES | {"iskra._plan": line}))

    def test_a_cycle_is_found_through_a_sub_package(self):
        for module, line in (
            ("_runtime._native", "from iskra._operations import _shuffle"),
            ("_runtime._native", "from . import _driver"),
            ("_runtime._native", "from ..rdd import RDD"),
            ("_serialization.__init__", "from iskra import _scope"),
        ):
            with self.subTest(line):
                self.assertIsNotNone(find_cycle(SOURCES | {f"iskra.{module}": line}))

    def test_only_three_modules_import_the_native_one(self):
        graph = import_graph(SOURCES)
        importers = {name for name, found in graph.items() if "iskra._engine" in found}
        self.assertEqual(
            importers, {f"iskra._runtime._{name}" for name in ("driver", "native", "tables")}
        )


def public_api():
    """Yields each public module, class, method, property and function, with its name."""
    things = {name: getattr(iskra, name) for name in iskra.__all__}
    things |= {"iskra": iskra, "BoundedFloat": BoundedFloat}
    for name in (name.removesuffix(".__init__") for name in SOURCES):
        if "._" not in name:
            things[name.removeprefix("iskra.")] = module = importlib.import_module(name)
            things |= {
                key: value
                for key, value in vars(module).items()
                if key in getattr(module, "__all__", ())
                or (key[0] != "_" and getattr(value, "__module__", None) == module.__name__)
            }
    for name, thing in things.items():
        if isinstance(thing, type(missing("any"))):  # It only stands for what Iskra lacks.
            continue
        if inspect.ismodule(thing) or inspect.isclass(thing) or inspect.isfunction(thing):
            yield name, thing
        for key, member in vars(thing).items() if inspect.isclass(thing) else ():
            is_field = key in getattr(thing, "_fields", ())
            if key[0] != "_" and hasattr(member, "__get__") and not is_field:
                yield f"{thing.__name__}.{key}", getattr(thing, key)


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

    def test_what_the_records_of_a_checkpoint_call_keeps_its_module(self):
        for module, name in (("_scope", "named_class"), ("_stored_hashes", "_hash_again")):
            stored = pickle.GLOBAL + f"iskra.{module}\n{name}\n".encode() + pickle.STOP
            self.assertEqual(pickle.loads(stored).__name__, name)


if __name__ == "__main__":
    unittest.main()
