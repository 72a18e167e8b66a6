"""The native module, which python/native implements.

Only `_driver`, `_tables` and `_native` import it. The driver's part is explained in the first two,
which wrap it. The part that `_native` passes on is explained here.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Any, NoReturn

from iskra._keys import KeyHasher
from iskra._scope import Scope

_Origin = tuple[str, str]
_Destination = tuple[str, SaveMode, bool]
_Options = dict[str, str]
# For each column of a key: its index, whether it is descending, and whether its nulls come first.
_Key = Sequence[tuple[int, bool, bool]]

VERSION: str

class Error(Exception): ...
class ConfigError(Error, ValueError): ...
class UsageError(Error, ValueError): ...
class IoError(Error, OSError): ...
class JobError(Error): ...
class JobCancelled(JobError): ...

class Compression(Enum):
    NONE = 0
    GZIP = 1
    BZIP2 = 2
    ZSTD = 3
    DEFLATE = 4
    SNAPPY = 5

class SaveMode(Enum):
    ERROR = 0
    OVERWRITE = 1
    APPEND = 2
    OVERWRITE_PARTITIONS = 3

class Kind(Enum):
    """The type of a DataFrame's column, or of a key or a value in the encoding of `_writables`."""

    INT8 = 0
    INT16 = 1
    INT32 = 2
    INT64 = 3
    FLOAT = 8
    DOUBLE = 9
    BOOL = 10
    STRING = 11
    BYTES = 12
    DATE = 13
    TIMESTAMP = 14
    DECIMAL = 16
    NOTHING = 18
    LIST = 19
    MAP = 20
    STRUCT = 21

class Column:
    """The type of a row or of a part of one; see include/iskra/detail/storage/schema.h."""

    kind: Kind
    name: str
    children: list[Column]
    precision: int
    scale: int
    is_local: bool
    def __init__(
        self,
        kind: Kind,
        nullable: bool,
        name: str,
        children: Sequence[Column],
        precision: int,
        scale: int,
        is_local: bool,
        /,
    ) -> None: ...

class Node:
    def id(self) -> int: ...
    def partitions(self) -> int: ...
    def rename(self, name: str, /) -> None: ...
    def persist(self, memory: bool, disk: bool, /) -> None: ...
    def unpersist(self) -> None: ...
    def checkpoint(self, local: bool, /) -> None: ...
    def is_checkpointed(self) -> bool: ...
    def checkpoint_file(self) -> str | None: ...
    def debug_string(self) -> str: ...
    def run(self, partitions: Sequence[int], /) -> list[bytes]: ...
    def is_stored(self) -> bool: ...
    def sample_keys(self, origin: _Origin, ranges: int, /) -> list[tuple[bytes, float]]: ...
    def coalesced(self, origin: _Origin, partitions: int, /) -> Node: ...
    def piped(
        self, origin: _Origin, command: Sequence[str], env: dict[str, str], checks: bool, /
    ) -> Node: ...
    def save_text(self, destination: _Destination, compression: Compression, /) -> None: ...
    def save_pickles(self, destination: _Destination, /) -> None: ...
    def save_sequence_file(
        self, destination: _Destination, key: Kind, value: Kind, compression: Compression, /
    ) -> None: ...

class Rows:
    def __init__(self, node: Node, row: Column, origin: _Origin, /) -> None: ...
    def selected(self, indexes: Sequence[int | None], result: Column, /) -> Node: ...
    def first(self, count: int, /) -> Node: ...
    def repartitioned(self, key: _Key, partitions: int, /) -> Node: ...
    def deduplicated(self, key: _Key, partitions: int, /) -> Node: ...
    def sorted(self, key: _Key, partitions: int, /) -> Node: ...
    def sorted_partitions(self, key: _Key, /) -> Node: ...
    def grouped(self, key: _Key, partitions: int, /) -> Node: ...
    def count_action(self) -> Node: ...
    def collect_action(self) -> Node: ...
    def save(
        self,
        folder: str,
        mode: SaveMode,
        format: str,
        compression: Compression,
        partition_by: Sequence[str],
        options: _Options,
        /,
    ) -> None: ...

class TableFiles:
    def __init__(self, application: Application, paths: str, base: str, /) -> None: ...
    def files(self) -> list[tuple[str, list[tuple[str, str | None]]]]: ...
    def infer(self, origin: _Origin, is_csv: bool, options: _Options, /) -> Column: ...
    def parquet_node(self, origin: _Origin, row: Column, /) -> Node: ...
    def text_node(
        self,
        origin: _Origin,
        format: str,
        row: Column,
        file_columns: int,
        options: _Options,
        malformed: int,
        /,
    ) -> Node: ...

class DeltaTable:
    def __init__(self, path: str, version: int | None, /) -> None: ...
    def schema(self) -> str: ...
    def node(self, application: Application, origin: _Origin, row: Column, /) -> Node: ...

class JobStatus:
    group: str
    tags: set[str]
    stages: list[int]
    status: str

class StageStatus:
    name: str
    tasks: int
    starts: int
    active: int
    completed: int
    failed: int

class JobStatuses:
    def __init__(self, application: Application, /) -> None: ...
    def jobs(self) -> dict[int, JobStatus]: ...
    def job(self, id: int, /) -> JobStatus | None: ...
    def stage(self, id: int, /) -> StageStatus | None: ...
    def active_stages(self) -> list[int]: ...

class Program:
    def __init__(
        self,
        parents: Sequence[Node],
        partitions: int,
        splits: Sequence[bytes],
        grouped: bool,
        join: tuple[bool, bool] | None,
        allows_pieces: bool,
        crossed: bool,
        environment: dict[str, str],
        code: bytes,
        steps: Sequence[tuple[int, tuple[str, str]]],
        /,
    ) -> None: ...

class Application:
    def __init__(self, conf: dict[str, str], describe_script: Callable[[], tuple[list[bytes], str]], /) -> None: ...
    def retry_token(self) -> str: ...
    def stop(self) -> None: ...
    def note_failure(self, error: bytes, /) -> None: ...
    def id(self) -> str: ...
    def ui_url(self) -> str | None: ...
    def default_parallelism(self) -> int: ...
    def chosen_parallelism(self) -> int | None: ...
    def settings(self) -> dict[str, str]: ...
    def set_checkpoint_dir(self, folder: str, /) -> None: ...
    def checkpoint_dir(self) -> str | None: ...
    def cancel_job(self, id: int, /) -> None: ...
    def cancel_group(self, group: str | None, /) -> None: ...
    def map_node(self, origin: _Origin, program: Program, /) -> Node: ...
    def shuffle_node(self, origin: _Origin, program: Program, blocks: int, /) -> Node: ...
    def action_node(self, origin: _Origin, program: Program, has_effects: bool, /) -> Node: ...
    def union_node(self, origin: _Origin, parents: Sequence[Node], /) -> Node: ...
    def text_file(self, origin: _Origin, path: str, least: int, is_text: bool, /) -> Node: ...
    def delimited_file(
        self, origin: _Origin, path: str, least: int, is_text: bool, delimiter: str, /
    ) -> Node: ...
    def whole_files(
        self, origin: _Origin, path: str, least: int, is_text: bool, binary: bool, /
    ) -> Node: ...
    def binary_records(self, origin: _Origin, path: str, length: int, /) -> Node: ...
    def pickle_file(self, origin: _Origin, path: str, least: int, /) -> Node: ...
    def sequence_file(
        self, origin: _Origin, path: str, least: int, key: Kind, value: Kind, /
    ) -> Node: ...
    def broadcast(self, value: bytes, /) -> int: ...
    def accumulator(self) -> int: ...
    def show_accumulator(self, number: int, site: str, value: str, /) -> None: ...

class Dealer:
    """Encodes pairs for a shuffle or a grouping. `_native` calls it `ShuffleEncoder`.

    Its arguments are:
        partitions: The number of reducers. With 0, the frames are for a grouping without a shuffle.
        choose: The user's partition function, or None for `portable_hash`.
        hasher: What hashes the keys that are not plain.
        side: For a grouping, the index of the input that the pairs belong to. Otherwise None.
        keeps_key: Whether the reader gets the pair. If not, the key only chooses the reducer.
        trims: Whether a row may have more than two fields, of which the rest are dropped.
    """

    def __init__(
        self,
        partitions: int,
        choose: Callable[[Any], int] | None,
        hasher: KeyHasher,
        side: int | None,
        keeps_key: bool,
        trims: bool,
        /,
    ) -> None: ...
    def next_frame(self, pairs: Iterator[Any], /) -> bytes:
        """Returns a frame of the next pairs, which is empty at their end."""

class Combiner:
    """The hash table of `combineByKey` on the map side, of about `memory` bytes at most."""

    def __init__(
        self, create: Callable[[Any], Any] | None, merge: Callable[[Any, Any], Any], memory: int, /
    ) -> None: ...
    def next(self, pairs: Iterator[Any], /) -> list[tuple[Any, Any]]:
        """Returns a few entries of a table that it fills from the pairs, or none at their end."""

class GroupReader:
    """Turns frames of the engine's groups into pairs of a key and what its values have become.

    With `merge`, they are merged into one. Otherwise they are a ResultIterable if `sides` is 0, and
    else a tuple of one for each side. `new_spool` makes a `_spool.Spool` for a huge group.
    """

    def __init__(
        self,
        scope: Scope,
        hasher: KeyHasher,
        merge: Callable[[Any, Any], Any] | None,
        sides: int,
        new_spool: Callable[[], object],
        /,
    ) -> None: ...
    def read(self, frame: bytes, /) -> list[tuple[Any, Any]]: ...

class SortedPairs:
    """Sorts pairs by `key_function` of their keys, and spills what exceeds `memory` bytes."""

    def __init__(
        self,
        pairs: Iterator[Any],
        key_function: Callable[[Any], Any] | None,
        ascending: bool,
        memory: int,
        scratch: str,
        scope: Scope,
        /,
    ) -> None: ...
    def next(self) -> list[Any]:
        """Returns the next few pairs, or none at the end."""

class Random:
    """The engine's random numbers. Each stream of one seed is a sequence of its own."""

    def __init__(self, seed: int, stream: int, /) -> None: ...
    def fraction(self) -> float: ...
    def copies(self, with_replacement: bool, mean: float, /) -> int:
        """Returns how often a record is in a sample that takes it `mean` times on average."""

class BatchMaker:
    """Gathers frames of rows into Arrow's batches: one for each run of a key, or else by size."""

    def __init__(
        self,
        frames: Iterator[bytes],
        row: Column,
        key: _Key | None,
        most_rows: int,
        most_bytes: int,
        /,
    ) -> None: ...
    def next(self) -> object | None:
        """Returns the capsule of an ArrowArray, or None at the end."""

def batch_frame(capsule: object, row: Column, first: int, /) -> tuple[bytes, int]:
    """Returns a frame of an ArrowArray's rows from `first` on, and the index of the next row."""

def decode_rows(frame: bytes, row: Column, /) -> list[Any]: ...
def encode_rows(row: Column, is_strict: bool, rows: Iterator[Any], /) -> bytes:
    """Returns a frame of the next rows. Raises TypeError or ValueError if one does not fit."""

def java_text(value: float, is_float: bool, /) -> str: ...
def choose_positions(total: int, wanted: int, may_repeat: bool, seed: int, /) -> list[int]: ...
def parquet_schema(path: str, /) -> Column: ...
def with_fewer_columns(parquet: Node, columns: Sequence[int], /) -> Node: ...
def check_read_options(options: _Options, /) -> None: ...
def malformed_rows_accumulator(application: Application, /) -> int: ...
def take_malformed_rows(id: int, /) -> tuple[int, str]: ...
def set_commands(executor: Sequence[str], worker: Sequence[str], /) -> None: ...
def serve_as_executor(arguments: Sequence[str], /) -> NoReturn: ...
def use_huge_arenas() -> None:
    """Has Python keep its small objects on huge pages. It may be called only once."""

def report_worker_crashes(socket: int, failed: int) -> int:
    """Has a crash send a message of that kind. Returns the descriptor to give to faulthandler."""

def enlarge_signal_stack() -> None:
    """Makes room for that handler on this thread's stack for signals, after faulthandler's."""

def die_with_parent() -> None:
    """Has the kernel kill this process when the thread that has started it ends."""

def log(level: int, text: str, /) -> None: ...
def set_log_level(level: int, /) -> None: ...
def ignore_in_content(text: bytes, /) -> None: ...
def note_told_to_end() -> None: ...
def set_job_group(group: str, /) -> None: ...
def set_job_description(description: str, /) -> None: ...
def set_job_tags(tags: set[str], /) -> None: ...
def exists(path: str, /) -> bool: ...
def copy_file(path: str, copy: str, /) -> None: ...
def list_files(paths: str, /) -> list[tuple[str, int]]: ...
def read_file(path: str, most: int | None, /) -> bytes: ...
def release_broadcast(id: int, destroy: bool, /) -> None: ...
def take_accumulated(id: int, /) -> bytes: ...
def set_hooks(
    dumps: Callable[[Any], bytes],
    group: type,
    describe_class: Callable[[type], object],
    find_class: Callable[[str, Callable[[str], type]], object],
    /,
) -> None:
    """Sets what pickles a record, the class of a group, and the two functions of `_layouts`."""

def next_frame(records: Iterator[Any], /) -> bytes:
    """Returns a frame of the next records, which is empty at their end."""

def decode(
    frame: bytes, loads: Callable[[bytes], Any], named_class: Callable[[str], type] | None, /
) -> list[Any]:
    """Returns a frame's records. It calls `loads` for each that is held as a pickle."""

def is_plain(key: object, /) -> bool:
    """Returns whether Python's own hash of the key is the same in every worker.

    That holds for strings, bytes, numbers other than NaN, dates and naive times, and for tuples of
    those. Subclasses do not count.
    """

def portable_hash(key: object, hash_other: Callable[[Any], int], /) -> int:
    """Returns PySpark's hash of a key, with `hash_other` for the parts that it does not know."""
