"""Finds the columns that a table's partition folders give, and their types, as Spark does."""

import datetime
import re
from collections.abc import Sequence

from iskra._runtime._tables import ListedFile
from iskra.errors import PySparkValueError
from iskra.sql import types as t


def _is_time(text: str, pattern: str) -> bool:
    if not re.fullmatch(pattern, text, re.A):
        return False
    try:
        datetime.datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _common_type(texts: set[str]) -> t.DataType:
    day = r"\d{4}-\d\d-\d\d"
    whole = [int(text) for text in texts if re.fullmatch(r"-?\d{1,38}", text, re.A)]
    if not texts:
        return t.StringType()
    if len(whole) == len(texts):
        bits = max((number if number >= 0 else ~number).bit_length() for number in whole)
        if bits < 64:
            return t.IntegerType() if bits < 32 else t.LongType()
        return t.DecimalType(max(20, *(len(str(abs(number))) for number in whole)), 0)
    real = r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?|NaN|-?Infinity"
    if all(re.fullmatch(real, text, re.A) for text in texts):
        # A double would round the larger whole numbers.
        return t.DoubleType() if all(abs(number) < 2**31 for number in whole) else t.StringType()
    if all(_is_time(text, day) for text in texts):
        return t.DateType()
    is_timestamp = all(_is_time(text, day + r"( \d\d:\d\d:\d\d(\.\d)?)?") for text in texts)
    return t.TimestampType() if is_timestamp else t.StringType()


def partition_columns(files: Sequence[ListedFile], infers_types: bool) -> list[t.StructField]:
    """Returns the columns, outermost first. Raises PySparkValueError if the files disagree."""
    if not files:
        return []
    first, names = files[0][0], [name for name, _ in files[0][1]]
    for path, folders in files:
        if [name.lower() for name, _ in folders] != [name.lower() for name in names]:
            raise PySparkValueError(f"{first} and {path} are not partitioned by the same columns")
    columns = []
    for depth, name in enumerate(names):
        texts = {text for _, folders in files if (text := folders[depth][1]) is not None}
        columns.append(t.StructField(name, _common_type(texts) if infers_types else t.StringType()))
    return columns
