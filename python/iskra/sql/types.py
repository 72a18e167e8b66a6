"""The types of a DataFrame's columns, and its Row."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

from iskra._missing import missing_attributes, refusal
from iskra.errors import ParseException, PySparkAttributeError, PySparkValueError
from iskra.sql import _ddl

__all__ = [
    "ArrayType",
    "BinaryType",
    "BooleanType",
    "ByteType",
    "DataType",
    "DateType",
    "DecimalType",
    "DoubleType",
    "FloatType",
    "IntegerType",
    "LongType",
    "MapType",
    "NullType",
    "Row",
    "ShortType",
    "StringType",
    "StructField",
    "StructType",
    "TimestampNTZType",
    "TimestampType",
]
__getattr__ = missing_attributes("pyspark.sql.types", "Iskra's DataFrames lack this type")


class DataType:
    """The base class of all types. Two types are equal if their class and their parts are."""

    _json_name: ClassVar[str] = ""
    _sql_name: ClassVar[str] = ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    @classmethod
    def typeName(cls) -> str:
        """Returns the name that the type has in JSON, such as "long"."""
        return cls._json_name or cls.__name__.removesuffix("Type").lower()

    def simpleString(self) -> str:
        """Returns the type as SQL spells it, such as "array<bigint>"."""
        return self._sql_name or self.typeName()

    def jsonValue(self) -> Any:
        """Returns the type in the form of Spark's JSON, as a string or a dict."""
        return self.typeName()

    def json(self) -> str:
        """Returns the text of `jsonValue`."""
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    @classmethod
    def fromJson(cls, json: Any) -> Any:
        """Reverses `jsonValue`."""
        return _from_json(json)

    @classmethod
    def fromDDL(cls, ddl: str) -> Any:
        """Parses a type such as "array<int>", or a schema such as "id long, name string"."""
        return _from_json(_ddl.parse(ddl))


class AtomicType(DataType):
    """The base class of the types that have no parts."""


class NumericType(AtomicType):
    """The base class of the types of numbers."""


class IntegralType(NumericType):
    """The base class of the types of whole numbers."""


class FractionalType(NumericType):
    """The base class of the types of numbers with a fraction."""


class NullType(DataType):
    """A column that holds nothing but None."""

    _json_name = "void"


class StringType(AtomicType):
    """A `str`."""


class BinaryType(AtomicType):
    """A `bytes`."""


class BooleanType(AtomicType):
    """A `bool`."""


class DateType(AtomicType):
    """A `datetime.date`."""


class TimestampType(AtomicType):
    """An instant, which is given as a naive `datetime` in the process's time zone."""


class TimestampNTZType(AtomicType):
    """A naive `datetime`, which belongs to no time zone."""

    _json_name = "timestamp_ntz"


class FloatType(FractionalType):
    """A `float` of 32 bits."""


class DoubleType(FractionalType):
    """A `float`."""


class ByteType(IntegralType):
    """An `int` of 8 bits."""

    _sql_name = "tinyint"


class ShortType(IntegralType):
    """An `int` of 16 bits."""

    _sql_name = "smallint"


class IntegerType(IntegralType):
    """An `int` of 32 bits."""

    _sql_name = "int"


class LongType(IntegralType):
    """An `int` of 64 bits."""

    _sql_name = "bigint"


class DecimalType(FractionalType):
    """A `decimal.Decimal` of up to 38 digits, of which `scale` come after the point."""

    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"

    def simpleString(self) -> str:
        """Returns a text such as "decimal(10,2)"."""
        return f"decimal({self.precision},{self.scale})"

    def jsonValue(self) -> Any:
        """Returns what `simpleString` does."""
        return self.simpleString()


class ArrayType(DataType):
    """A `list` of values of one type."""

    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType)
        self.containsNull = containsNull

    def simpleString(self) -> str:
        """Returns a text such as "array<int>"."""
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        """Returns a dict of the type's parts."""
        return _json_of(self)


class MapType(DataType):
    """A `dict`, whose keys cannot be None."""

    def __init__(
        self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True
    ) -> None:
        self.keyType = _checked(keyType)
        self.valueType = _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        """Returns a text such as "map<string,int>"."""
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        """Returns a dict of the type's parts."""
        return _json_of(self)


class StructField(DataType):
    """A column, or a field of a struct: its name, its type, and whether it may be None."""

    def __init__(
        self,
        name: str,
        dataType: DataType,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a field's name must be a string, not {name!r}")
        self.name = name
        self.dataType = _checked(dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"

    def simpleString(self) -> str:
        """Returns a text such as "id:bigint"."""
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        """Returns a dict of the field's parts."""
        parts = {"name": self.name, "type": self.dataType.jsonValue(), "nullable": self.nullable}
        return parts | {"metadata": self.metadata}

    @classmethod
    def fromJson(cls, json: Any) -> StructField:
        """Reverses `jsonValue`."""
        kind = _from_json(json["type"])
        return StructField(json["name"], kind, json.get("nullable", True), json.get("metadata"))


class StructType(DataType):
    """The type of a Row, and so the schema of a DataFrame. It is a sequence of StructFields."""

    def __init__(self, fields: Iterable[StructField] | None = None) -> None:
        self.fields = list(fields or ())
        if not all(isinstance(field, StructField) for field in self.fields):
            raise TypeError("a StructType is made of a list of StructFields")

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return {field.name: field for field in reversed(self.fields)}[key]
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    @property
    def names(self) -> list[str]:
        """The fields' names."""
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        """Returns the fields' names."""
        return self.names

    def add(
        self,
        field: str | StructField,
        data_type: Any = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> Self:
        """Adds a StructField, or a field of this name and type, and returns this schema."""
        if isinstance(field, str):
            kind = DataType.fromDDL(data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, kind, nullable, metadata)
        self.fields.append(field)
        return self

    def simpleString(self) -> str:
        """Returns a text such as "struct<id:bigint>"."""
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> Any:
        """Returns a dict with a list of the fields."""
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    def treeString(self, maxDepth: int = 2**31 - 1) -> str:
        """Returns the schema as `DataFrame.printSchema` shows it."""
        return "".join(f"{line}\n" for line in ["root", *_tree(self, " |", maxDepth)])


def _checked(kind: DataType) -> DataType:
    if not isinstance(kind, DataType):
        raise TypeError(f"a type must be an instance such as StringType(), not {kind!r}")
    return kind


def _json_of(kind: DataType) -> dict[str, Any]:
    parts = {k: v.jsonValue() if isinstance(v, DataType) else v for k, v in vars(kind).items()}
    return {"type": kind.typeName()} | parts


def _tree(kind: DataType, indent: str, levels: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(kind, StructType):
        parts = [(field.name, field.dataType, f"nullable = {field.nullable}") for field in kind]
    elif isinstance(kind, ArrayType):
        parts = [("element", kind.elementType, f"containsNull = {kind.containsNull}")]
    elif isinstance(kind, MapType):
        remark = f"valueContainsNull = {kind.valueContainsNull}"
        parts = [("key", kind.keyType, ""), ("value", kind.valueType, remark)]
    for name, part, remark in parts if levels > 0 else ():
        shown = part.simpleString() if isinstance(part, DecimalType) else part.typeName()
        remark = remark.replace("True", "true").replace("False", "false")
        yield f"{indent}-- {name}: {shown}" + (f" ({remark})" if remark else "")
        yield from _tree(part, f"{indent}    |", levels - 1)


_BY_NAME: dict[str, type[DataType]] = {
    kind.typeName(): kind
    for kind in (
        NullType,
        StringType,
        BinaryType,
        BooleanType,
        DateType,
        TimestampType,
        TimestampNTZType,
        FloatType,
        DoubleType,
        ByteType,
        ShortType,
        IntegerType,
        LongType,
    )
}


def _from_json(value: Any) -> DataType:
    if isinstance(value, str):
        if sizes := re.fullmatch(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)", value):
            return DecimalType(int(sizes[1]), int(sizes[2]))
        if value not in _BY_NAME:
            raise ParseException(f"Iskra has no type {value!r}")
        return _BY_NAME[value]()
    if value["type"] == "struct":
        return StructType(map(StructField.fromJson, value["fields"]))
    if value["type"] == "array":
        return ArrayType(_from_json(value["elementType"]), value["containsNull"])
    if value["type"] != "map":
        raise refusal(f"The type {value['type']}", "Iskra's DataFrames lack it")
    key, item = _from_json(value["keyType"]), _from_json(value["valueType"])
    return MapType(key, item, value["valueContainsNull"])


class Row(tuple[Any, ...]):  # Stored pickles name this class, so it must stay in this module.
    """A tuple whose values can also be had by name, as `row.age` or `row["age"]`.

    `Row(name="Ann", age=7)` makes one. `Row("name", "age")` makes a function that makes them.
    """

    __fields__: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if args and kwargs:
            raise PySparkValueError("a Row takes either names with values, or one of them alone")
        row = super().__new__(cls, args or kwargs.values())
        if kwargs:
            vars(row)["__fields__"] = list(kwargs)
        return row

    def _names(self) -> list[str] | None:
        return vars(self).get("__fields__")

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        """Returns a dict of the fields. With `recursive`, the Rows inside it become dicts too."""
        if (names := self._names()) is None:
            raise TypeError("a Row without names cannot become a dict")
        return dict(zip(names, map(_plain, self) if recursive else self, strict=False))

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise PySparkValueError(f"{self} has fewer names than the {len(values)} values")
        return _named_row(self, values)

    def __contains__(self, item: object) -> bool:
        names = self._names()
        return super().__contains__(item) if names is None else item in names

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        try:
            return tuple.__getitem__(self, self.__fields__.index(item))
        except (AttributeError, ValueError):
            raise PySparkValueError(f"{self!r:.200} has no field {item!r}") from None

    def __getattr__(self, item: str) -> Any:
        try:
            return tuple.__getitem__(self, self.__dict__["__fields__"].index(item))
        except (LookupError, ValueError):
            raise PySparkAttributeError(f"a Row has no field {item!r}") from None

    def __setattr__(self, key: str, value: Any) -> None:
        if key != "__fields__":
            raise RuntimeError("a Row cannot be changed")
        # Rows that were read together share their dict, so this one gets another.
        super().__setattr__("__dict__", {key: value})

    def __reduce__(self) -> tuple[Any, ...]:
        names = self._names()
        return (type(self), tuple(self)) if names is None else (_named_row, (names, tuple(self)))

    def __repr__(self) -> str:
        if (names := self._names()) is None:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{k}={v!r}' for k, v in zip(names, self, strict=False))})"


def _named_row(names: Iterable[str], values: Iterable[Any]) -> Row:
    """Makes a Row. Stored pickles call this function, so it must keep its name."""
    row = tuple.__new__(Row, values)
    vars(row)["__fields__"] = list(names)
    return row


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return list(map(_plain, value))
    return {k: _plain(v) for k, v in value.items()} if isinstance(value, dict) else value
