"""Runs a user's function on the batches of a table, as Arrow's RecordBatches or as pandas frames.

These functions run in a worker. Only they import pyarrow and pandas, which the user supplies.
python/native/frames/arrow_batches.cpp moves the values between rows and arrays.
"""

import datetime
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from iskra._runtime import _native
from iskra._runtime._tables import Key
from iskra.sql import _schemas
from iskra.sql import types as t

_MOST_BATCH_BYTES = 16 << 20
_NAMES: dict[type[t.DataType], str] = {
    t.NullType: "null",
    t.BooleanType: "bool_",
    t.ByteType: "int8",
    t.ShortType: "int16",
    t.IntegerType: "int32",
    t.LongType: "int64",
    t.FloatType: "float32",
    t.DoubleType: "float64",
    t.StringType: "string",
    t.BinaryType: "binary",
    t.DateType: "date32",
}


def arrow_type(kind: t.DataType, zone: datetime.tzinfo) -> Any:
    """Returns the type of Arrow's that Spark has for a type. A struct's fields may all be null."""
    import pyarrow as pa

    if isinstance(kind, t.StructType):
        return pa.struct([(field.name, arrow_type(field.dataType, zone)) for field in kind])
    if isinstance(kind, t.ArrayType):
        return pa.list_(pa.field("element", arrow_type(kind.elementType, zone)))
    if isinstance(kind, t.MapType):
        return pa.map_(arrow_type(kind.keyType, zone), arrow_type(kind.valueType, zone))
    if isinstance(kind, t.DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    if isinstance(kind, t.TimestampType | t.TimestampNTZType):
        return pa.timestamp("us", zone if isinstance(kind, t.TimestampType) else None)
    return getattr(pa, _NAMES[type(kind)])()


def _field_names(kind: Any) -> list[Any]:
    """Returns the names of the structs' fields in a type of Arrow's, nested as they are."""
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return sorted([field.name, _field_names(field.type)] for field in kind)
    if pa.types.is_map(kind):
        return [*_field_names(kind.key_type), *_field_names(kind.item_type)]
    return _field_names(kind.value_type) if hasattr(kind, "value_type") else []


def _would_round(array: Any) -> bool:
    """Returns whether pandas would lose digits, by making floats of integers among nulls."""
    import pyarrow as pa

    if pa.types.is_struct(array.type):
        return any(map(_would_round, array.flatten()))
    if pa.types.is_list(array.type) or pa.types.is_map(array.type):
        return _would_round(array.values)
    if not pa.types.is_int64(array.type) or array.null_count in (0, len(array)):
        return False
    numbers = array.drop_null().to_numpy()
    return any(float(n) != n for n in numbers[abs(numbers) > 2**53].tolist())


class _Exported:
    """Hands a batch of the engine's to pyarrow."""

    def __init__(self, schema: Any, capsule: object) -> None:
        self.schema = schema
        self.capsule = capsule

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema.__arrow_c_schema__(), self.capsule


class Batches:
    """Converts between the frames of one schema and batches."""

    def __init__(self, schema: t.StructType, zone: datetime.tzinfo) -> None:
        import pyarrow as pa

        self._zone = zone
        self._row = _schemas.row_of(schema)
        self.schema = pa.schema(list(arrow_type(schema, zone)))

    def read(self, frames: Iterator[bytes], most_rows: int, key: Key | None) -> Iterator[Any]:
        """Yields RecordBatches. With a key, each is a run of the rows that have one value of it."""
        import pyarrow as pa

        maker = _native.BatchMaker(frames, self._row, key, most_rows, _MOST_BATCH_BYTES)
        while (capsule := maker.next()) is not None:
            yield pa.record_batch(_Exported(self.schema, capsule))

    def _conformed(self, array: Any, field: Any) -> Any:
        import pyarrow as pa

        given, wanted = array.type, field.type
        if given.equals(wanted):
            return array
        problem = f"the column {field.name} is declared as {wanted}, and the function gives {given}"
        are_times = pa.types.is_timestamp(given) and pa.types.is_timestamp(wanted)
        if are_times and bool(given.tz) != bool(wanted.tz):
            raise TypeError(f"{problem}; timestamp has a zone, and timestamp_ntz has none")
        # A cast would make nulls of the fields that it does not find.
        if _field_names(given) not in ([], _field_names(wanted)):
            raise TypeError(problem)
        try:
            if pa.types.is_integer(given) and pa.types.is_decimal(wanted):
                array = array.cast(pa.decimal128(38))  # pyarrow wants room for any integer.
            return array.cast(wanted, safe=not are_times)
        except pa.ArrowException as error:
            raise TypeError(f"{problem}: {error}") from None

    def write(self, batch: Any) -> Iterator[bytes]:
        """Yields the frames of a RecordBatch or a Table, whose columns go by position."""
        import pyarrow as pa

        if isinstance(batch, pa.Table):
            for part in batch.to_batches():
                yield from self.write(part)
            return
        if not isinstance(batch, pa.RecordBatch):
            raise TypeError(f"the function must give RecordBatches, not {type(batch).__name__}")
        self._check_width(batch.num_columns)
        arrays = list(map(self._conformed, batch.columns, self.schema))
        _, capsule = pa.RecordBatch.from_arrays(arrays, schema=self.schema).__arrow_c_array__()
        done = 0
        while done < batch.num_rows:
            frame, done = _native.batch_frame(capsule, self._row, done)
            yield frame

    def _check_width(self, width: int) -> None:
        if width != len(self.schema):
            raise ValueError(
                f"the function gives {width} columns, and its schema has {len(self.schema)}"
            )

    def in_schema_order(self, labels: list[Any]) -> list[int]:
        """Finds each of the schema's columns among labels. Numbers go by position."""
        if not any(isinstance(label, str) for label in labels) or labels == self.schema.names:
            self._check_width(len(labels))
            return list(range(len(labels)))
        if sorted(map(str, labels)) != sorted(self.schema.names):
            raise ValueError(
                f"the function gives the columns {labels}, and its schema has {self.schema.names}"
            )
        return [labels.index(name) for name in self.schema.names]

    def to_pandas(self, batch: Any) -> Any:
        """Returns a frame whose timestamps are naive, and in the session's zone."""
        import pyarrow as pa

        manner = {"date_as_object": True, "maps_as_pydicts": "lossy", "use_threads": False}
        try:
            frame = batch.to_pandas(coerce_temporal_nanoseconds=True, **manner)
        except pa.ArrowInvalid:  # Nanoseconds reach only to the year 2262.
            frame = batch.to_pandas(**manner)
        for index, field in enumerate(self.schema):
            if _would_round(column := batch.column(index)):
                frame.isetitem(index, column.to_pandas(integer_object_nulls=True, **manner))
            if getattr(field.type, "tz", None):
                frame.isetitem(index, frame.iloc[:, index].dt.tz_localize(None))
        return frame

    def _array_of(self, series: Any, field: Any) -> Any:
        import pyarrow as pa

        # pyarrow would cut the fraction off a float among objects, which a cast refuses to.
        is_cast = pa.types.is_timestamp(field.type) or pa.types.is_integer(field.type)
        if series.dtype == object and not is_cast:
            try:
                return pa.array(series, field.type, from_pandas=True)
            except (pa.ArrowInvalid, pa.ArrowTypeError):
                pass  # The values may still be cast, and else `_conformed` names the column.
        if getattr(field.type, "tz", None):
            series = series.infer_objects()
            if series.dtype.kind == "M" and series.dt.tz is None:
                series = series.dt.tz_localize(self._zone, ambiguous=False)
        array = pa.array(series, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def write_pandas(self, frame: Any) -> Iterator[bytes]:
        """Yields the frames of a pandas frame. A NaN becomes a null."""
        import pandas as pd
        import pyarrow as pa

        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"the function must give pandas DataFrames, not {type(frame).__name__}")
        if frame.empty:
            return
        indexes = self.in_schema_order(list(frame.columns))
        arrays = list(map(self._array_of, (frame.iloc[:, i] for i in indexes), self.schema))
        yield from self.write(pa.RecordBatch.from_arrays(arrays, self.schema.names))


class BatchJob(NamedTuple):
    """A user's function with the schemas of its input and its output."""

    f: Callable[..., Any]
    given: t.StructType
    wanted: t.StructType
    zone: datetime.tzinfo
    is_pandas: bool

    def map(self, most_rows: int, frames: Iterator[bytes]) -> Iterator[bytes]:
        """Calls the function once, with an iterator over the batches of a partition."""
        given, wanted = Batches(self.given, self.zone), Batches(self.wanted, self.zone)
        batches: Iterable[Any] = given.read(frames, most_rows, None)
        results = self.f((given.to_pandas(each) for each in batches) if self.is_pandas else batches)
        if not isinstance(results, Iterable) or hasattr(results, "columns"):
            raise TypeError(f"the function must give an iterator, not {type(results).__name__}")
        for result in results:
            yield from wanted.write_pandas(result) if self.is_pandas else wanted.write(result)

    def apply(self, key: Key, frames: Iterator[bytes]) -> Iterator[bytes]:
        """Calls the function with each group, and before that with its key if it takes two."""
        import pyarrow as pa

        given, wanted = Batches(self.given, self.zone), Batches(self.wanted, self.zone)
        takes_key = len(inspect.getfullargspec(self.f).args) - inspect.ismethod(self.f) == 2
        indexes = [index for index, _, _ in key]
        for batch in given.read(frames, 0, key):
            if self.is_pandas:
                group = given.to_pandas(batch)
                values = (group.iloc[0, index] for index in indexes)
            else:
                group = pa.Table.from_batches([batch])
                values = (batch.column(index)[0] for index in indexes)
            result = self.f(tuple(values), group) if takes_key else self.f(group)
            if self.is_pandas:
                yield from wanted.write_pandas(result)
            elif result.num_rows:
                yield from wanted.write(result.select(wanted.in_schema_order(result.schema.names)))
