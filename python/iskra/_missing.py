"""Stands in for the parts of PySpark that Iskra lacks.

A library may import such a name, derive a class from it, or test for it with `isinstance`, and
never use it. So the error comes only when it is called.
"""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

SQL_WAY = (
    "Iskra has no SQL engine and no column expressions. Work on the rows with"
    " df.rdd.map(...).toDF(), or on batches with df.mapInPandas, df.mapInArrow or"
    " df.groupBy(...).applyInPandas, inside which DuckDB or Polars can run SQL"
)
ML_WAY = (
    "Iskra has no MLlib. Run scikit-learn, NumPy or the like on each partition or group, with"
    " rdd.mapPartitions, df.mapInPandas or df.groupBy(...).applyInPandas"
)
JVM_WAY = "It needs Spark's JVM"


def refusal(feature: str, way: str = SQL_WAY) -> NotImplementedError:
    """Returns the error that names a missing feature, and shows another way."""
    return NotImplementedError(f"{feature} is not supported. {way}; see docs/dataframes.md")


class _Missing(type):
    """The type of a class that cannot be used, and whose attributes are such classes too."""

    _feature: str
    _way: str

    def __call__(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise refusal(cls._feature, cls._way)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return missing(f"{cls._feature}.{name}", cls._way)


@functools.cache
def missing(feature: str, way: str = SQL_WAY) -> Any:
    """Returns what stands for a class, a function or a method with this dotted name."""
    # As an exception, it may be named in an `except` too.
    bases = (Exception,) if feature.endswith(("Error", "Exception")) else ()
    return _Missing(feature.rpartition(".")[2], bases, {"_feature": feature, "_way": way})


def missing_attributes(module: str, way: str = SQL_WAY) -> Callable[[str], Any]:
    """Returns the `__getattr__` of a module in which every other public name is missing."""

    def attribute(name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return missing(f"{module}.{name}", way)

    return attribute
