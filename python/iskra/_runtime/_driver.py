"""The engine as the driver sees it: an `Application`, and the `Node`s of its lineage.

Only this module, `_tables` and `_native` import `iskra._engine`. No native object leaves this
module, other than plain values such as a `Compression`, so a change to
python/native/driver_bindings.cpp ends here. Nothing here is called for each record.

The engine knows nothing of Python's functions. To it, a node is a file reader, a union, a coalesce,
or opaque code that a worker runs to turn its parents' frames into its own (see `NodeSpec`).
"""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from types import FrameType
from typing import NamedTuple, NoReturn, TypeVar

from iskra import _engine
from iskra._engine import Compression as Compression
from iskra._engine import JobStatuses as JobStatuses
from iskra._engine import SaveMode as SaveMode
from iskra._runtime import PACKAGE_FOLDER
from iskra._runtime._native import FieldType, UsageError

# The public method that the user's code has called, and the "file:line" of that call. The web UI
# and error messages show both.
CallSite = tuple[str, str]
# The user's operations that a node runs, in order, each with a number that stands for its RDD.
FusedSteps = Sequence[tuple[int, CallSite]]
T = TypeVar("T")
# The levels of the log, for `log` and `set_log_level`.
DEBUG, INFO, WARN, ERROR, OFF = range(5)


def call_site() -> CallSite:
    """Returns the innermost call on this thread's stack that comes from outside the package."""
    method = ""
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith(PACKAGE_FOLDER) and frame.f_back:
        method, frame = frame.f_code.co_name, frame.f_back
    return method, f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


class Node:
    """An RDD in the engine's lineage. The engine keeps it while this object or a child is alive.

    `classes` names the classes of the main script that its records may hold instances of. A
    pipeline that reads the node must be able to define each of them; `_scope` says why.
    """

    def __init__(self, handle: _engine.Node, classes: frozenset[str] = frozenset()) -> None:
        self._handle = handle
        self.classes = classes
        self.num_partitions = handle.partitions()

    def id(self) -> int:
        """Returns the number under which the web UI shows the node."""
        return self._handle.id()

    def rename(self, name: str) -> None:
        """Sets the name under which the web UI shows the node."""
        self._handle.rename(name)

    def debug_string(self) -> str:
        """Describes the node and its ancestors."""
        return self._handle.debug_string()

    def persist(self, in_memory: bool, on_disk: bool) -> None:
        """Has executors keep each partition's frames from the next time that they compute it."""
        self._handle.persist(in_memory, on_disk)

    def unpersist(self) -> None:
        """Drops the partitions that executors have kept."""
        self._handle.unpersist()

    def checkpoint(self, is_local: bool) -> None:
        """Marks the node to be saved, on executors or in the checkpoint folder, by its next job."""
        self._handle.checkpoint(is_local)

    def is_checkpointed(self) -> bool:
        """Returns whether the node's checkpoint has been written."""
        return self._handle.is_checkpointed()

    def is_stored(self) -> bool:
        """Returns whether the node's records can be read again without running any function."""
        return self._handle.is_stored()

    def checkpoint_file(self) -> str | None:
        """Returns the folder of the node's checkpoint, or None if it has no such folder."""
        return self._handle.checkpoint_file()

    def coalesce(self, num_partitions: int) -> "Node":
        """Returns a node with the same records in at most that many partitions."""
        return Node(self._handle.coalesced(call_site(), num_partitions), self.classes)

    def pipe(
        self, site: CallSite, command: Sequence[str], env: dict[str, str], checks_code: bool
    ) -> "Node":
        """Returns a node of the lines that a command prints. This node's frames are its input."""
        return Node(self._handle.piped(site, command, env, checks_code))


class Destination(NamedTuple):
    """Where the save of an RDD goes, and what becomes of the files that are there."""

    folder: str
    mode: SaveMode
    replaces_only_parts: bool  # An overwrite then keeps all but the part files of earlier saves.


def classes_of(nodes: Iterable[Node]) -> frozenset[str]:
    """Names the classes of the main script that a record of any of the nodes may hold."""
    return frozenset[str]().union(*(node.classes for node in nodes))


class NodeSpec(NamedTuple):
    """Describes a node that a Python worker computes.

    The worker's input number N is the partition of the same index in `parents[N]`, unless
    `is_grouped` or `is_cartesian` says otherwise.
    """

    parents: Sequence[Node]
    num_partitions: int
    # For each partition, the bytes that only its task gets. A node may have none.
    splits: Sequence[bytes]
    # The worker has one input, in which the engine has grouped all parents' records by key hash.
    is_grouped: bool
    # If that grouping is for a join: whether it keeps unmatched left records, and right ones.
    join: tuple[bool, bool] | None
    # Several tasks may share a skewed partition of that join.
    allows_pieces: bool
    # The node has a partition for each pair of its two parents' partitions.
    is_cartesian: bool
    # The environment variables with which an executor starts a worker.
    startup_variables: dict[str, str]
    # What the worker runs. The engine passes it on unread.
    code: bytes
    # What `Node.classes` becomes.
    classes: frozenset[str]
    # What the web UI lists in the node's box.
    steps: FusedSteps = ()


def _native_spec(spec: NodeSpec) -> _engine.Program:
    return _engine.Program(
        [parent._handle for parent in spec.parents],
        spec.num_partitions,
        spec.splits,
        spec.is_grouped,
        spec.join,
        spec.allows_pieces,
        spec.is_cartesian,
        spec.startup_variables,
        spec.code,
        spec.steps,
    )


class Application:
    """A running engine: its scheduler, its executors and its web UI.

    A SparkContext owns one, and any thread may call it. A call that runs a job or lists files
    blocks, releases the GIL meanwhile, and is cancelled by Ctrl-C. A job that fails raises
    `JobError`.

    Attributes:
        retry_token: What all runs of the application have in common, if it can be retried.
        code_digest: Returns a digest of the code that tasks may import, or nothing without one.
    """

    def __init__(self, settings: dict[str, str]) -> None:
        """Starts the engine. Raises ConfigError if a setting is malformed."""
        self.code_digest: Callable[[], str] = str
        self._engine = _engine.Application(settings, self._describe_script)
        self.retry_token = self._engine.retry_token()
        self._process = os.getpid()
        self._job_checks: list[Callable[[], None]] = []
        self.statuses = JobStatuses(self._engine)

    def _describe_script(self) -> tuple[list[bytes], str]:
        """Is for an engine that opens a journal: returns the program's command and its digest."""
        # At the top, this import would slow the start of every worker.
        from iskra._runtime._program_code import ProgramCode

        self.code_digest = ProgramCode().digest
        return list(map(os.fsencode, sys.argv)), self.code_digest()

    def _check_process(self) -> None:
        if os.getpid() != self._process:  # A forked child has none of the engine's threads.
            raise UsageError(
                "a forked child of the driver cannot use its SparkContext; run jobs from threads,"
                " as multiprocessing.pool.ThreadPool does"
            )

    @property
    def _session(self) -> _engine.Application:
        self._check_process()
        return self._engine

    # The application itself.

    def stop(self) -> None:
        """Cancels the running jobs and ends the executors. A second call does nothing."""
        self._session.stop()

    def note_failure(self, message: str) -> None:
        """Has the application recorded as failed, for this reason, once it stops."""
        self._session.note_failure(message.encode(errors="replace"))

    def id(self) -> str:
        """Returns the id under which the application appears in logs and in the history."""
        return self._session.id()

    def ui_url(self) -> str | None:
        """Returns the address of the web UI, or None if the UI is off."""
        return self._session.ui_url()

    def setting_names(self) -> Iterable[str]:
        """Names the settings that it was given, with "app." before each that it does not know."""
        return self._session.settings().keys()

    def default_parallelism(self) -> int:
        """Returns the configured parallelism, or else a number that follows from the task slots."""
        return self._session.default_parallelism()

    def configured_parallelism(self) -> int | None:
        """Returns the setting `default.parallelism`, or None if it is not set."""
        return self._session.chosen_parallelism()

    def set_checkpoint_dir(self, folder: str) -> None:
        """Chooses the folder under which checkpoints are written."""
        self._session.set_checkpoint_dir(folder)

    def checkpoint_dir(self) -> str | None:
        """Returns the folder of this application's checkpoints, or None if none is set."""
        return self._session.checkpoint_dir()

    # Shared variables.

    def broadcast(self, content: bytes) -> int:
        """Keeps bytes, which must not be empty, for workers to fetch. Returns their id."""
        return self._session.broadcast(content)

    def new_accumulator(self) -> int:
        """Returns the id of a new accumulator, for which the engine collects the tasks' terms."""
        return self._session.accumulator()

    def show_accumulator(self, accumulator_id: int, site: str, value: str) -> None:
        """Gives the web UI the total of the accumulator that was made at `site`."""
        self._session.show_accumulator(accumulator_id, site, value)

    # Nodes that read files. Each lists its input at once, and raises an error if there is none.
    # `as_text` makes the records `str` instead of `bytes`.

    def text_file(self, path: str, min_partitions: int, as_text: bool, delimiter: str) -> Node:
        """Returns a node of the files' lines, or of the records that a non-empty delimiter ends."""
        arguments = call_site(), path, min_partitions, as_text
        if delimiter:
            return Node(self._session.delimited_file(*arguments, delimiter))
        return Node(self._session.text_file(*arguments))

    def whole_files(self, path: str, min_partitions: int, as_text: bool, is_binary: bool) -> Node:
        """Returns a node of (path, content), as for `binaryFiles` or for `wholeTextFiles`."""
        return Node(
            self._session.whole_files(call_site(), path, min_partitions, as_text, is_binary)
        )

    def binary_records(self, path: str, length: int) -> Node:
        """Returns a node of the files' content in pieces of `length` bytes."""
        return Node(self._session.binary_records(call_site(), path, length))

    def pickle_file(self, path: str, min_partitions: int) -> Node:
        """Returns a node of pickled lists of records, in the encoding of `_writables`."""
        return Node(self._session.pickle_file(call_site(), path, min_partitions))

    def sequence_file(
        self, path: str, min_partitions: int, key: FieldType, value: FieldType
    ) -> Node:
        """Returns a node of the files' keys and values, in the encoding of `_writables`."""
        return Node(self._session.sequence_file(call_site(), path, min_partitions, key, value))

    # Nodes that read other nodes.

    def union_node(self, parents: Sequence[Node]) -> Node:
        """Returns a node that has the partitions of each parent in turn."""
        handles = [parent._handle for parent in parents]
        return Node(self._session.union_node(call_site(), handles), classes_of(parents))

    def map_node(self, site: CallSite, spec: NodeSpec) -> Node:
        """Returns a node whose partitions are the frames that the worker gives."""
        return Node(self._session.map_node(site, _native_spec(spec)), spec.classes)

    def shuffle_node(self, spec: NodeSpec, num_reducers: int) -> Node:
        """Returns the map side of a shuffle. The worker's frames come from a `ShuffleEncoder`."""
        handle = self._session.shuffle_node(call_site(), _native_spec(spec), num_reducers)
        return Node(handle, spec.classes)

    def result_node(self, spec: NodeSpec, has_effects: bool) -> Node:
        """Returns a node for `run_job`, which sends the worker's frames to the driver.

        `has_effects` tells the scheduler that the tasks are run for their side effects.
        """
        return Node(self._session.action_node(call_site(), _native_spec(spec), has_effects))

    # Jobs.

    def _run(self, job: Callable[..., T], *arguments: object) -> T:
        self._check_process()
        result = job(*arguments)
        for check in self._job_checks:
            check()
        return result

    def run_job(self, result_node: Node, partitions: Sequence[int]) -> list[bytes]:
        """Computes those partitions, and returns the frames of each, joined into one."""
        return self._run(result_node._handle.run, partitions)

    def sample_keys(self, keys: Node, num_ranges: int) -> list[tuple[bytes, float]]:
        """Samples a node's encoded keys, and returns each with the number that it stands for."""
        return self._run(keys._handle.sample_keys, call_site(), num_ranges)

    def save_text(self, node: Node, destination: Destination, compression: Compression) -> None:
        """Writes each partition's frames to a file as they are, so they must hold whole lines."""
        self._run(node._handle.save_text, destination, compression)

    def save_pickles(self, node: Node, destination: Destination) -> None:
        """Saves a node whose frames are like those of `pickle_file`."""
        self._run(node._handle.save_pickles, destination)

    def save_sequence_file(
        self,
        node: Node,
        destination: Destination,
        key: FieldType,
        value: FieldType,
        compression: Compression,
    ) -> None:
        """Saves a node whose frames are like those of `sequence_file`."""
        self._run(node._handle.save_sequence_file, destination, key, value, compression)

    def cancel_job(self, job: int) -> None:
        """Cancels the job with this id, unless it has ended."""
        self._session.cancel_job(job)

    def cancel_jobs(self, group: str | None) -> None:
        """Cancels the running jobs of a group, or all of them if `group` is None."""
        self._session.cancel_group(group)

    def add_job_check(self, check: Callable[[], None]) -> None:
        """Has `check` called after each job that succeeds. It raises an error to reject the job."""
        self._job_checks.append(check)


# The engine keeps the following state for the whole process, so these need no Application.


def set_job_group(group: str) -> None:
    """Puts the jobs that this thread starts from now on into a group, or into none if empty."""
    _engine.set_job_group(group)


def set_job_description(description: str) -> None:
    """Has the web UI show this text beside the jobs that this thread starts from now on."""
    _engine.set_job_description(description.encode(errors="replace").decode())


def set_job_tags(tags: set[str]) -> None:
    """Gives these tags to the jobs that this thread starts from now on."""
    _engine.set_job_tags(tags)


def release_broadcast(broadcast_id: int, destroy: bool) -> None:
    """Drops the executors' copies of a broadcast, and with `destroy` the driver's copy too."""
    _engine.release_broadcast(broadcast_id, destroy)


def ignore_in_fingerprints(folder: str) -> None:
    """Declares that a folder's name is random, so that a stage which names it can be resumed."""
    _engine.ignore_in_content(os.fsencode(folder))


def take_accumulated(accumulator_id: int) -> bytes:
    """Returns a frame of the terms that finished jobs have added since the last call."""
    return _engine.take_accumulated(accumulator_id)


def exists(path: str) -> bool:
    """Returns whether there is a file or a folder, on a disk or a store."""
    return _engine.exists(path)


def list_files(paths: str) -> list[tuple[str, int]]:
    """Returns the path and the size of each file that a reader of `paths` would read."""
    return _engine.list_files(paths)


def read_file(path: str, max_bytes: int | None = None) -> bytes:
    """Returns the content, or its start, of a local file or of an object on a store."""
    return _engine.read_file(path, max_bytes)


def copy_file(path: str, copy: str) -> None:
    """Copies a local file or an object on a store, a piece at a time, to a new local file."""
    _engine.copy_file(path, copy)


def log(level: int, message: str) -> None:
    """Writes a line to the engine's log."""
    _engine.log(level, message)


def warn(message: str) -> None:
    """Writes a warning to the engine's log."""
    log(WARN, message)


def set_log_level(level: int) -> None:
    """Sets the least level that is logged."""
    _engine.set_log_level(level)


def note_sigterm() -> None:
    """Tells the engine that the process is ending because of SIGTERM, which Python has handled."""
    _engine.note_told_to_end()


def serve_as_executor(arguments: Sequence[str]) -> NoReturn:
    """Turns this process into an executor, with that command line, until the driver ends it."""
    _engine.serve_as_executor(arguments)


def command_for(module: str, python: str = sys.executable) -> list[str]:
    """Returns a command that calls a module's `main`, in that Python and this copy of Iskra."""
    return [python, os.path.join(PACKAGE_FOLDER, "_runtime", "_start.py"), module]


# A driver starts the executors of a local cluster with the first command. An executor, which has
# imported this module too, starts its workers with the second.
_engine.set_commands(command_for("_main"), command_for("_worker"))
