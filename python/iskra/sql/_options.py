"""Checks the options of a reader or a writer, so that none that changes the rows is ignored."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from iskra._missing import refusal
from iskra._runtime import _driver
from iskra._runtime._tables import Options
from iskra.errors import IllegalArgumentException

_SYNONYMS = {"delimiter": "sep", "charset": "encoding", "codec": "compression"}
_ENCODINGS = {"utf8": "utf-8", "us-ascii": "utf-8", "latin1": "iso-8859-1"}
_ESCAPED = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\"}


class _Form(NamedTuple):
    """The values that an option may have."""

    pattern: str
    expected: str
    ignores_case: bool = False


def _one_of(*words: str) -> _Form:
    return _Form("|".join(words), " or ".join(words), ignores_case=True)


_TEXT = _Form(".*", "any text")
_SOME_TEXT = _Form(".+", "at least one character")
_FLAG = _one_of("true", "false")
_MARK = _Form(r"[\x00-\x7f]?", "one ASCII character, or none")
_ONE_MARK = _Form(r"[\x01-\x7f]", "one ASCII character")
_NUMBER = _Form(r"\d{1,18}", "a whole number")


def _named(form: _Form, names: str) -> dict[str, _Form]:
    return dict.fromkeys(names.lower().split(), form)


_TIMES = _named(_SOME_TEXT, "dateFormat timestampFormat timestampNTZFormat timeZone lineSep")
_PARSED = _TIMES | {
    "basepath": _SOME_TEXT,
    "columnnameofcorruptrecord": _SOME_TEXT,
    "encoding": _one_of("utf-8", "iso-8859-1"),
    "mode": _one_of("permissive", "dropmalformed", "failfast"),
    "multiline": _FLAG,
}
_CSV = (
    _named(_FLAG, "header ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace")
    | _named(_TEXT, "nullValue emptyValue")
    | {"sep": _Form(r"[^\r\n]+", "at least one character, and no line end")}
)
_READ = {
    "text": _named(_SOME_TEXT, "basePath lineSep") | {"wholetext": _FLAG},
    "csv": _PARSED
    | _CSV
    | _named(_FLAG, "inferSchema enforceSchema preferDate")
    | _named(_MARK, "quote escape comment")
    | _named(_TEXT, "nanValue positiveInf negativeInf"),
    "json": _PARSED
    | _named(_FLAG, "primitivesAsString allowComments allowUnquotedFieldNames allowSingleQuotes"),
    "parquet": {"basepath": _SOME_TEXT, "mergeschema": _FLAG},
    "delta": {"versionasof": _NUMBER},
}
_SAVED = {"partitionoverwritemode": _one_of("static", "dynamic")}
_LINES = _SAVED | {
    "compression": _one_of("none", "uncompressed", "gzip", "bzip2", "deflate", "zstd"),
    "encoding": _one_of("utf-8"),
    "linesep": _SOME_TEXT,
}
_WRITE = {
    "text": _LINES,
    "csv": _LINES | _TIMES | _CSV | _named(_ONE_MARK, "quote escape") | {"quoteall": _FLAG},
    "json": _LINES | _TIMES | {"ignorenullfields": _FLAG},
    "parquet": _SAVED | {"compression": _one_of("none", "uncompressed", "snappy", "gzip", "zstd")},
}
# Spark's other options, each with a pattern for the values that ask for what Iskra does anyway.
_FIXED = (
    dict.fromkeys(
        """recursivefilelookup ignorecorruptfiles ignoremissingfiles prefersdecimal infertimestamp
        allownumericleadingzeros allownumericleadingzero allowbackslashescapinganycharacter
        allowunquotedcontrolchars dropfieldifallnull pretty readchangefeed
        writenonasciicharacterascodepoint""".split(),
        "false",
    )
    | dict.fromkeys(
        """pathglobfilter modifiedbefore modifiedafter timestampasof chartoescapequoteescaping
        singlevariantcolumn replacewhere extension enabledatetimeparsingfallback""".split(),
        "(?!)",
    )
    | dict.fromkeys(["allownonnumericnumbers", "escapequotes"], "true")
    | dict.fromkeys(["datetimerebasemode", "int96rebasemode"], "corrected|exception")
    | {"unescapedquotehandling": "stop_at_delimiter", "locale": "en(-us)?"}
    | {"maxrecordsperfile": r"0|-\d+"}
    # These only set limits, or make inference read less.
    | dict.fromkeys(["samplingratio", "maxcolumns", "maxcharspercolumn"], ".*")
)


def text_of(value: object) -> str:
    """Returns an option's value as Spark passes it on."""
    return str(value).lower() if isinstance(value, bool) else str(value)


class Optioned:
    """The options that a reader or a writer has been given."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}
        self._path: str | None = None

    def option(self, key: str, value: object) -> Self:
        """Sets an option, whose name may be in any letter case. None leaves it as it is."""
        if value is not None and key.lower() == "path":
            self._path = str(value)
        elif value is not None:
            self._options.pop(key, None)  # Of two spellings, the later one counts.
            self._options[key] = text_of(value)
        return self

    def options(self, **options: object) -> Self:
        """Calls `option` for each argument."""
        for key, value in options.items():
            self.option(key, value)
        return self


def _separator(text: str) -> str:
    r"""Resolves the escapes that Spark allows in a separator, such as \t written as two letters."""
    return re.sub(
        r"\\(u0000|.)", lambda m: "\0" if m[1] == "u0000" else _ESCAPED.get(m[1], m[0]), text
    )


def _checked(given: Mapping[str, str], forms: Mapping[str, _Form], action: str) -> Options:
    options = {}
    for spelling, value in given.items():
        name = _SYNONYMS.get(spelling.lower(), spelling.lower())
        if name == "encoding":
            value = _ENCODINGS.get(value.lower(), value)
        if form := forms.get(name):
            value = value.lower() if form.ignores_case else value
            value = _separator(value) if name == "sep" else value
            if not re.fullmatch(form.pattern, value, re.S):
                raise IllegalArgumentException(
                    f"to {action}, the option {spelling} is {form.expected}, and not {value!r}"
                )
            options[name] = value
        elif "." in name or (name in _FIXED and not re.fullmatch(_FIXED[name], value, re.I)):
            raise refusal(f"The option {spelling}", "Iskra refuses an option that it would ignore")
        elif name not in _FIXED:
            _driver.warn(f"the option {spelling} has no effect to {action}, as in Spark")
    return options


def for_reading(kind: str, given: Mapping[str, str]) -> Options:
    """Returns the options under their names in lower case. Raises an error for a bad one."""
    if kind not in _READ:
        raise refusal(f"Reading the format {kind}", f"Iskra reads {', '.join(_READ)}")
    options = _checked(given, _READ[kind], f"read {kind}")
    is_multi_line = kind == "csv" and options.get("multiline") == "true"
    if is_multi_line and options.get("linesep", "\n") not in ("\n", "\r", "\r\n"):
        raise refusal("A lineSep other than a line end, with multiLine,", "Leave out one of them")
    return options


def shared_with_reader(kind: str, given: Mapping[str, str]) -> dict[str, str]:
    """Returns those of a writer's options that a reader of its files needs as well."""
    return {k: v for k, v in given.items() if _SYNONYMS.get(k.lower(), k.lower()) in _READ[kind]}


def for_writing(kind: str, given: Mapping[str, str]) -> Options:
    """Is like `for_reading`."""
    if kind not in _WRITE:
        raise refusal(f"Writing the format {kind}", f"Iskra writes {', '.join(_WRITE)}")
    return _checked(given, _WRITE[kind], f"write {kind}")
