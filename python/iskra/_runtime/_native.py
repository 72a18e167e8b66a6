"""What any process needs from the native module: its errors, its encoding and its hash tables.

Only this module, `_driver` and `_tables` import `iskra._engine`. Here are the native objects
themselves and not wrappers, because most of them are called once for each record or key.
`_engine.pyi` has their signatures, and says what each does.

A *frame* is a run of encoded records in one `bytes`, and is the unit in which records move between
a worker and the engine. python/native/tags.h defines the encoding. It covers None, booleans,
numbers, strings, bytes, tuples, lists, dicts, dates, decimals, NumPy's values and what `_layouts`
allows, and holds any other record as a pickle.
"""

from iskra._engine import (
    VERSION,
    BatchMaker,
    Column,
    Combiner,
    ConfigError,
    Error,
    GroupReader,
    IoError,
    JobCancelled,
    JobError,
    Random,
    SortedPairs,
    UsageError,
    batch_frame,
    choose_positions,
    decode,
    decode_rows,
    die_with_parent,
    encode_rows,
    enlarge_signal_stack,
    is_plain,
    java_text,
    next_frame,
    portable_hash,
    report_worker_crashes,
    set_hooks,
    use_huge_arenas,
)
from iskra._engine import Dealer as ShuffleEncoder
from iskra._engine import Kind as FieldType

__all__ = [
    "VERSION",
    "BatchMaker",
    "Column",
    "Combiner",
    "ConfigError",
    "Error",
    "FieldType",
    "GroupReader",
    "IoError",
    "JobCancelled",
    "JobError",
    "Random",
    "ShuffleEncoder",
    "SortedPairs",
    "UsageError",
    "batch_frame",
    "choose_positions",
    "decode",
    "decode_rows",
    "die_with_parent",
    "encode_rows",
    "enlarge_signal_stack",
    "is_plain",
    "java_text",
    "next_frame",
    "portable_hash",
    "report_worker_crashes",
    "set_hooks",
    "use_huge_arenas",
]

# The native module makes these classes without docstrings.
Error.__doc__ = "The base class of all of Iskra's own exceptions."
ConfigError.__doc__ = "A setting has a value that is malformed, or that Iskra cannot meet."
UsageError.__doc__ = "The program has used the API in a way that cannot give a right answer."
IoError.__doc__ = "A file or an object store could not be read or written."
JobError.__doc__ = "A job has failed. If a task raised an exception, the message has its traceback."
JobCancelled.__doc__ = "A job was cancelled, or its SparkContext was stopped."
