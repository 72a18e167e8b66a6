"""Translates between the classes of `types` and the engine's description of a row."""

from collections.abc import Iterator

from iskra._missing import refusal
from iskra._runtime._native import Column, FieldType
from iskra.errors import AnalysisException
from iskra.sql import types as t

_MOST_DIGITS = 38
_KINDS: dict[type[t.DataType], FieldType] = {
    t.ByteType: FieldType.INT8,
    t.ShortType: FieldType.INT16,
    t.IntegerType: FieldType.INT32,
    t.LongType: FieldType.INT64,
    t.FloatType: FieldType.FLOAT,
    t.DoubleType: FieldType.DOUBLE,
    t.BooleanType: FieldType.BOOL,
    t.StringType: FieldType.STRING,
    t.BinaryType: FieldType.BYTES,
    t.DateType: FieldType.DATE,
    t.TimestampNTZType: FieldType.TIMESTAMP,
    t.TimestampType: FieldType.TIMESTAMP,
    t.DecimalType: FieldType.DECIMAL,
    t.NullType: FieldType.NOTHING,
    t.ArrayType: FieldType.LIST,
    t.MapType: FieldType.MAP,
    t.StructType: FieldType.STRUCT,
}
_TYPES = {kind: cls for cls, kind in _KINDS.items()}


def parsed(schema: t.DataType | str) -> t.DataType:
    """Returns a copy of a type, or the type that a text describes."""
    if isinstance(schema, str):
        return parsed(t.DataType.fromDDL(schema))
    if not isinstance(schema, t.DataType):
        raise TypeError(f"a schema is a StructType or a string, not {schema!r:.200}")
    copy: t.DataType = t.DataType.fromJson(schema.jsonValue())
    return copy


def parsed_struct(schema: t.DataType | str) -> t.StructType:
    """Is like `parsed`, and raises TypeError unless the type is a schema."""
    if not isinstance(kind := parsed(schema), t.StructType):
        raise TypeError(f'a schema has names, as in "id long", and is not {kind.simpleString()}')
    return kind


def _column(kind: t.DataType, name: str, nullable: bool, is_exact: bool) -> Column:
    parts: list[tuple[t.DataType, str, bool]] = []
    if isinstance(kind, t.StructType):
        if not kind.fields:
            raise refusal("A DataFrame or a struct without columns", "Keep at least one")
        parts = [(f.dataType, f.name, f.nullable or not is_exact) for f in kind]
    elif isinstance(kind, t.ArrayType):
        parts = [(kind.elementType, name, kind.containsNull or not is_exact)]
    elif isinstance(kind, t.MapType):
        has_nulls = kind.valueContainsNull or not is_exact
        parts = [(kind.keyType, name, False), (kind.valueType, name, has_nulls)]
    digits, scale = (kind.precision, kind.scale) if isinstance(kind, t.DecimalType) else (0, 0)
    if isinstance(kind, t.DecimalType) and not (0 <= scale <= digits <= _MOST_DIGITS and digits):
        raise AnalysisException(f"{kind.simpleString()} is no type; a decimal has 1 to 38 digits")
    children = [_column(*part, is_exact) for part in parts]
    is_local = isinstance(kind, t.TimestampNTZType)
    return Column(_KINDS[type(kind)], nullable, name, children, digits, scale, is_local)


def row_of(schema: t.StructType) -> Column:
    """Describes how the schema's rows are encoded, which is as if all values could be None."""
    return _column(schema, "", nullable=False, is_exact=False)


def exact_row_of(schema: t.StructType) -> Column:
    """Is like `row_of`, but says truly which values may be None, for `encode_rows` to check."""
    return _column(schema, "", nullable=False, is_exact=True)


def type_of(column: Column) -> t.DataType:
    """Returns the type of a column, in which every value may be None."""
    children = column.children
    if column.kind == FieldType.STRUCT:
        return t.StructType(t.StructField(child.name, type_of(child)) for child in children)
    if column.kind == FieldType.LIST:
        return t.ArrayType(type_of(children[0]) if children else t.NullType())
    if column.kind == FieldType.MAP:
        return t.MapType(type_of(children[0]), type_of(children[1]))
    if column.kind == FieldType.DECIMAL:
        return t.DecimalType(column.precision, column.scale)
    return t.TimestampNTZType() if column.is_local else _TYPES[column.kind]()


def nullable(schema: t.StructType) -> t.StructType:
    """Returns the schema with None allowed at any depth, as Spark does for files."""
    return t.StructType(
        t.StructField(field.name, type_of(column), True, field.metadata)
        for field, column in zip(schema, row_of(schema).children, strict=True)
    )


def all_types(kind: t.DataType) -> Iterator[t.DataType]:
    """Yields a type, and all the types inside it."""
    yield kind
    parts = [f.dataType for f in kind] if isinstance(kind, t.StructType) else vars(kind).values()
    for part in parts:
        if isinstance(part, t.DataType):
            yield from all_types(part)


def holds(kind: t.DataType, wanted: type[t.DataType]) -> bool:
    """Returns whether a type is of that class, or has one inside it."""
    return any(isinstance(part, wanted) for part in all_types(kind))
