"""The checks and refusals that several public methods share."""

_MAX_PARTITIONS = 1 << 24


def checked_partitions(count: int) -> int:
    """Returns `count`, or raises ValueError if an RDD cannot have that many partitions."""
    if not 0 < count <= _MAX_PARTITIONS:
        raise ValueError(
            f"the number of partitions must be from 1 to {_MAX_PARTITIONS}, not {count}"
        )
    return count


def check_fractions(*fractions: float) -> None:
    """Raises ValueError if a sampling fraction or a weight is negative, infinite or NaN."""
    if not all(0 <= fraction < float("inf") for fraction in fractions):
        raise ValueError(f"a fraction or a weight must be finite and not negative: {fractions}")


def check_depth(depth: int) -> None:
    """Raises ValueError for a depth of `treeReduce` or `treeAggregate` that PySpark refuses."""
    if depth < 1:
        raise ValueError(f"the depth must be at least 1, not {depth}")


def unsupported(feature: str) -> NotImplementedError:
    """Returns the error to raise for a part of PySpark's API that Iskra lacks."""
    return NotImplementedError(f"{feature} needs Spark's JVM; see docs/python.md")
