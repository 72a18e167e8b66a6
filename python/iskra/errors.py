"""PySpark's names for errors. All of them derive from `iskra.Error`."""

from iskra._runtime._native import Error, JobError

PySparkException = Error
PythonException = JobError


class AnalysisException(Error):
    """A DataFrame cannot be defined or saved, as when a column or a path does not exist."""


class ParseException(AnalysisException):
    """The text of a schema is malformed."""


class IllegalArgumentException(Error, ValueError):
    """An option or a setting of a DataFrame has a bad value."""


class PySparkTypeError(Error, TypeError):
    """A value has a type that does not fit."""


class PySparkValueError(Error, ValueError):
    """A value does not fit."""


class PySparkAttributeError(Error, AttributeError):
    """A DataFrame or a Row has no such column."""
