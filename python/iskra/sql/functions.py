"""The functions that name a column or a sort order. PySpark's others raise NotImplementedError."""

from iskra._missing import missing_attributes
from iskra.sql.column import Column

# With `import *`, a program gets the commonest of those too, so that they can explain themselves.
_COMMON = """array avg broadcast coalesce collect_list collect_set concat count countDistinct
    explode expr from_json lit lower pandas_udf regexp_extract regexp_replace row_number split
    struct substring to_date to_timestamp trim udf upper when"""
__all__ = ["asc", "col", "column", "desc", *_COMMON.split()]
__getattr__ = missing_attributes("pyspark.sql.functions")


def col(col: str) -> Column:
    """Returns the column of this name."""
    return Column(col)


column = col


def asc(col: Column | str) -> Column:
    """Returns the column for a sort in ascending order."""
    return (Column(col) if isinstance(col, str) else col).asc()


def desc(col: Column | str) -> Column:
    """Returns the column for a sort in descending order."""
    return (Column(col) if isinstance(col, str) else col).desc()
