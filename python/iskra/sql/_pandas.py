"""Moves rows between the driver's pandas frames and Python's values, without pyarrow."""

import datetime
from typing import Any

from iskra.sql import types as t

_NANOSECOND_YEARS = range(1678, 2262)
_DTYPES: dict[type[t.DataType], str] = {
    t.BooleanType: "bool",
    t.ByteType: "int8",
    t.ShortType: "int16",
    t.IntegerType: "int32",
    t.LongType: "int64",
    t.FloatType: "float32",
    t.DoubleType: "float64",
}


def _series_of(values: list[Any], kind: t.DataType, zone: datetime.tzinfo) -> Any:
    import pandas as pd

    if isinstance(kind, t.TimestampType):
        values = [value and value.astimezone(zone).replace(tzinfo=None) for value in values]
    if isinstance(kind, t.TimestampType | t.TimestampNTZType):
        fits = all(value is None or value.year in _NANOSECOND_YEARS for value in values)
        return pd.Series(values, dtype="datetime64[ns]" if fits else "datetime64[us]")
    if isinstance(kind, t.StringType) and values:
        return pd.Series(values)
    dtype = _DTYPES.get(type(kind), "object")
    if not dtype.startswith("float") and None in values:
        fits = isinstance(kind, t.IntegralType) and all(float(v) == v for v in values if v)
        dtype = "float64" if fits else "object"
    return pd.Series(values, dtype=dtype)


def frame_of(rows: list[t.Row], schema: t.StructType, zone: datetime.tzinfo) -> Any:
    """Returns a pandas frame, whose timestamps are naive and in that zone."""
    import pandas as pd

    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    series = [_series_of(list(c), f.dataType, zone) for c, f in zip(columns, schema, strict=True)]
    return pd.concat(series, axis="columns").set_axis(schema.names, axis="columns")


def rows_of(frame: Any, zone: datetime.tzinfo, is_as_arrow: bool) -> list[tuple[Any, ...]]:
    """Returns a pandas frame's rows as Python's values.

    With `is_as_arrow`, a naive timestamp is in that zone and NaN is None, as when Spark uses Arrow.
    """
    import numpy as np
    import pandas as pd

    def plain(value: Any) -> Any:
        if value is pd.NaT or value is pd.NA:
            return None
        if isinstance(value, pd.Timestamp):
            time = value.to_pydatetime(warn=False)
            return time.replace(tzinfo=zone) if is_as_arrow and not time.tzinfo else time
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

    def values_of(series: Any) -> list[Any]:
        # In a column of anything but floats, NaN can only mean that the value is missing.
        if is_as_arrow or series.dtype.kind != "f":
            series = series.astype(object).where(series.notna(), None)
        return list(map(plain, series.tolist()))

    return list(zip(*(values_of(series) for _, series in frame.items()), strict=True))
