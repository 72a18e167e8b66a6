"""Iskra under the name of PySpark.

`iskra-python` puts the folder above this one on the path, so a plain `import iskra` does not take
that name. A module here is the very module of Iskra's, so that both names give the same classes.
"""

import importlib
import importlib.machinery
import sys
from types import ModuleType
from typing import Any

import iskra
from iskra import _jvm, _missing, resource
from iskra.context import SPARK_VERSION

__version__ = SPARK_VERSION
__all__ = [*iskra.__all__, "CPickleSerializer", "MarshalSerializer", "__version__"]
globals().update({name: getattr(iskra, name) for name in iskra.__all__})

_OWN = """accumulators broadcast conf context errors files rdd resultiterable serializers
    statcounter status storagelevel taskcontext util sql sql.column sql.conf sql.context
    sql.dataframe sql.functions sql.group sql.readwriter sql.session sql.types"""
# Each of PySpark's modules that Iskra has, with Iskra's name for it.
_MODULES = {name: f"iskra.{name}" for name in _OWN.split()}
_MODULES |= {
    f"core.{name}": _MODULES[name] for name in "broadcast context files rdd status".split()
}
_MODULES |= {
    "cloudpickle": "cloudpickle",
    "errors.exceptions.base": "iskra.errors",
    "errors.exceptions.captured": "iskra.errors",
    "sql.classic.dataframe": "iskra.sql.dataframe",
    "sql.utils": "iskra.errors",
}
# The packages and the modules that can be imported, and in which every other name is missing.
_MISSING = dict.fromkeys(["ml", "mllib"], _missing.ML_WAY)
_MISSING |= dict.fromkeys(
    "streaming profiler java_gateway rddsampler shuffle".split(), _missing.JVM_WAY
)
_MISSING |= dict.fromkeys(["pandas", "testing"], _missing.SQL_WAY)
_MISSING |= {
    f"sql.{name}": _missing.SQL_WAY
    for name in "avro catalog observation pandas streaming udf udtf window".split()
}
# The other modules, with their content.
_MADE: dict[str, dict[str, object]] = {
    "pyspark.core": {},
    "pyspark.errors.exceptions": {},
    "pyspark.sql.classic": {},
    "pyspark.version": {"__version__": __version__},
    "py4j": {},
    "py4j.clientserver": {"ClientServer": type(_jvm.GATEWAY)},
    # Programs catch these two when a job fails.
    "py4j.protocol": {"Py4JJavaError": iskra.JobError, "Py4JError": iskra.Error},
}
_MADE |= {
    f"pyspark.resource{rest}": {name: getattr(resource, name) for name in resource.__all__}
    for rest in ("", ".profile", ".requests")
}


def _way_instead_of(name: str) -> str | None:
    return next((way for top, way in _MISSING.items() if f"{name}.".startswith(f"{top}.")), None)


class _Importer:
    """Finds and loads the modules of the tables above that belong to one package."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        package, _dot, rest = name.partition(".")
        is_listed = package == "pyspark" and (rest in _MODULES or _way_instead_of(rest))
        if package != self._package or not (is_listed or name in _MADE):
            return None
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, is_package=True)

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, names = module.__name__, vars(module)
        rest = name.partition(".")[2]
        if name in _MADE:
            names.update(_MADE[name])
            if rest.startswith("resource"):
                names["__getattr__"] = _missing.missing_attributes(name, _missing.JVM_WAY)
        elif rest not in _MODULES:
            names["__getattr__"] = _missing.missing_attributes(name, _way_instead_of(rest) or "")
        elif _MODULES[rest] == "iskra.errors":  # PySpark has many errors that Iskra never raises.
            own = vars(importlib.import_module("iskra.errors"))
            names.update({key: value for key, value in own.items() if key[0] != "_"})
            names["is_remote"] = lambda: False  # Libraries ask `sql.utils` about Spark Connect.
            names["__getattr__"] = _missing.missing_attributes("pyspark.errors", _missing.JVM_WAY)
        else:  # An import returns what it finds here afterwards.
            sys.modules[name] = importlib.import_module(_MODULES[rest])


sys.meta_path.insert(0, _Importer("pyspark"))
sys.meta_path.append(_Importer("py4j"))  # An installed py4j comes first.


def __getattr__(name: str) -> Any:
    """Gives the rest of what PySpark has at its top, which is imported only when it is needed."""
    if name in ("CPickleSerializer", "MarshalSerializer", "PickleSerializer"):
        return getattr(importlib.import_module("iskra.serializers"), name)
    if name in ("keyword_only", "since"):
        return getattr(importlib.import_module("iskra.util"), name)
    if name in ("Row", "SQLContext", "HiveContext"):
        return getattr(importlib.import_module("iskra.sql"), name)
    if name in _MODULES or f"pyspark.{name}" in _MADE:
        return importlib.import_module(f"pyspark.{name}")
    if name.startswith(("Barrier", "RDDBarrier")) or name in ("Profiler", "BasicProfiler"):
        return _missing.missing(f"pyspark.{name}", _missing.JVM_WAY)
    raise AttributeError(f"module 'pyspark' has no attribute {name!r}")
