"""Parses the text of a type or a schema, such as "id long, tags array<string>".

The result is in the form of Spark's JSON, which `types` turns into its classes.
"""

import re
from typing import Any

from iskra.errors import ParseException

_TOKEN = re.compile(r"`(?:[^`]|``)*`|'[^']*'|\"[^\"]*\"|\w+|\S")
_DEEPEST = 100
_SYNONYMS = {
    "tinyint": "byte",
    "smallint": "short",
    "int": "integer",
    "bigint": "long",
    "real": "float",
    "timestamp_ltz": "timestamp",
}


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = _TOKEN.findall(text)[::-1]

    def _error(self, expected: str) -> ParseException:
        found = repr(self._tokens[-1]) if self._tokens else "its end"
        return ParseException(
            f"the schema {self._text!r:.500} has {found} where {expected} belongs"
        )

    def _take(self, token: str) -> bool:
        is_next: bool = bool(self._tokens) and self._tokens[-1].lower() == token
        if is_next:
            self._tokens.pop()
        return is_next

    def _need(self, pattern: str, expected: str = "") -> str:
        if not self._tokens or not re.fullmatch(pattern, self._tokens[-1], re.I | re.S):
            raise self._error(expected or repr(pattern.lstrip("\\")))
        return str(self._tokens.pop())

    def whole(self) -> Any:
        is_type = len(self._tokens) == 1 or self._tokens[-2:-1] in (["<"], ["("])
        result = self._type(0) if is_type else self._fields(0)
        if self._tokens:
            raise self._error("a comma")
        return result

    def _fields(self, depth: int) -> dict[str, Any]:
        fields = [self._field(depth)]
        while self._take(","):
            fields.append(self._field(depth))
        return {"type": "struct", "fields": fields}

    def _field(self, depth: int) -> dict[str, Any]:
        name = self._need(r"\w+|`.*`", "a column's name")
        if name[0] == "`":
            name = name[1:-1].replace("``", "`")
        self._take(":")
        field = {"name": name, "type": self._type(depth), "nullable": True, "metadata": {}}
        if self._take("not") and self._need("null"):
            field["nullable"] = False
        if self._take("comment"):
            field["metadata"] = {"comment": self._need("['\"].+", "a text in quotes")[1:-1]}
        return field

    def _type(self, depth: int) -> Any:
        if depth > _DEEPEST:
            raise ParseException(f"a schema can be nested at most {_DEEPEST} levels deep")
        name = self._need(r"\w+", "a type").lower()
        if name in ("decimal", "dec", "numeric", "char", "varchar"):
            sizes = ["10", "0"]
            if self._take("("):
                sizes[0] = self._need(r"\d+", "a number")
                sizes[1] = self._need(r"\d+", "a number") if self._take(",") else "0"
                self._need(r"\)")
            return "string" if name.endswith("char") else "decimal({},{})".format(*sizes)
        if name not in ("array", "map", "struct"):
            return _SYNONYMS.get(name, name)
        self._need("<")
        result: dict[str, Any] = {"type": name}
        if name == "array":
            result |= {"elementType": self._type(depth + 1), "containsNull": True}
        elif name == "map":
            result["keyType"] = self._type(depth + 1)
            self._need(",")
            result |= {"valueType": self._type(depth + 1), "valueContainsNull": True}
        else:
            result = self._fields(depth + 1)
        self._need(">")
        return result


def parse(text: str) -> Any:
    """Returns the type that the text describes. Raises ParseException if it is malformed."""
    return _Parser(text).whole()
