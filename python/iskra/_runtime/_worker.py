"""The worker: the process that runs the Python of one task slot.

python/native/worker_process.cpp is the executor's side. It starts the worker with a socket as file
descriptor 3. A message on that socket is a 4-byte length, a byte for its `_Message`, and a content.

A *stream* is one node's pipeline, running on one partition. A task has several streams if the
engine stands between its pipelines, as a cache does. Here stream 0 reads a cache that stream 1
fills:

    executor                               worker
    PULL 0, with the node's code    --->   starts stream 0, which needs its input
                                    <---   READ_INPUT 0
      PULL 1, with the node's code  --->     starts stream 1
                                    <---     DATA, a frame of stream 1
    DATA, that frame                --->   goes on with stream 0
                                    <---   DATA, a frame of stream 0
    ...
    END_TASK                        --->
                                    <---   DATA, empty

Both sides keep these invariants:

1. Only one side runs at a time. Whoever sends a request then serves the other's requests until its
   answer comes, so requests nest like function calls, and an answer belongs to the latest request
   that has none. That is why messages need no ids, and why one worker can run all streams of a
   task.
2. The worker speaks only while a request of the executor is open. The user's threads may read a
   stream's input too, so each stream has a lock, `turn`, that makes them wait for such a moment.
3. An empty frame is the end of a stream or of an input, so no pipeline may yield one.
4. A stream's terms for accumulators are sent just before its end, with those of the streams that it
   has left unfinished. The executor then credits them to the partition that it is computing, which
   matters if that partition is cached.
5. A worker runs another task only if it has answered every request, none with FAILED, and its
   answer to END_TASK is empty. Otherwise the executor kills it, so a failure needs no cleaning up
   here.
"""

import faulthandler
import gc
import os
import pickle
import struct
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import partial

from iskra import _scope, accumulators, broadcast, files
from iskra._runtime import PACKAGE_FOLDER, PYSPARK_FOLDER, _added_files, _interpreter, _native
from iskra._runtime._environment import EnvironmentSnapshot
from iskra._runtime._pipeline import PYTHON_VERSION, NodeCode, PartitionInput
from iskra._runtime._row_counts import take as take_row_counts
from iskra._scope import Scope
from iskra._serialization import _definitions, _pickling
from iskra.taskcontext import TaskContext

_HEADER = struct.Struct("<IB")
_NUMBER = struct.Struct("<q")
_SOCKET_FD = 3
_LONGEST_TRACEBACK = 8000
# The bounds of how many objects are made between two runs of the garbage collector.
_LEAST_THRESHOLD, _MOST_THRESHOLD = 700, 100_000


class _Message(IntEnum):
    """The kinds of message. Their numbers must be those of worker_process.cpp."""

    PULL = 0  # The executor asks for a stream's next frame.
    END_TASK = 1  # The executor says that the task is over, and asks whether the worker can go on.
    DATA = 2  # Either side answers the other's latest request.
    READ_INPUT = 3  # The worker asks for the next frame of the stream's input with this index.
    FETCH_BROADCAST = 4  # The worker asks for the bytes of the broadcast with this id.
    ADD_TERM = 5  # The worker sends an accumulator's id and a term, and expects no answer.
    FAILED = 6  # The worker answers a request with a traceback instead of DATA.
    ROWS = 7  # The worker sends the rows that it has read and saved, and expects no answer.


class _Stream:
    """One pipeline of the task, which the executor pulls a frame at a time."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.frames: Iterator[bytes] = iter(())
        # A thread takes this lock to send a request for the stream. From the end of one PULL to the
        # start of the next, the worker holds it, because the executor is not listening then.
        self.turn = threading.Lock()
        self.terms: accumulators.Terms = {}
        self.inner: list[_Stream] = []  # The streams that were opened to give it its input.


def _close_socket_in_child() -> None:
    """Closes a forked child's copy of the socket, which would hide the worker's death."""
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), _SOCKET_FD, inheritable=False)


class _Worker:
    """Owns the socket, the streams of the current task, and the scopes that streams reuse."""

    def __init__(self) -> None:
        os.set_inheritable(_SOCKET_FD, False)
        self._in = os.fdopen(_SOCKET_FD, "rb", 1 << 16, closefd=False)
        self._out = os.fdopen(_SOCKET_FD, "wb", 1 << 17, closefd=False)
        self._streams: dict[int, _Stream] = {}
        # The open PULLs, each with the id of the thread that serves it. The innermost is last.
        self._pulled: list[tuple[int, _Stream]] = []
        # Streams that run at once have a scope each, as they have a process each in PySpark.
        self._scopes: list[Scope] = []
        self._busy_scopes: dict[Scope, _Stream] = {}
        self._may_be_reused = True
        self._last_pull = b""
        self._blame = ""  # What the pipeline that has just failed says about its exception.
        self._process = os.getpid()
        # This takes what the user's threads add while no stream runs.
        self._idle_terms: accumulators.Terms = {}
        accumulators.collect_into(self._idle_terms)
        _pickling.is_driver = False
        broadcast.fetch = self.fetch
        os.register_at_fork(before=self.prepare_fork, after_in_child=_close_socket_in_child)

    def prepare_fork(self) -> None:
        """Fetches the task's broadcasts, since a forked child cannot ask the executor for them."""
        if self._pulled and os.getpid() == self._process:
            broadcast.fetch_all()

    def send_terms(self, terms: accumulators.Terms) -> None:
        """Sends and forgets what has been added to accumulators."""
        for number, term in accumulators.take(terms):
            self.send(_Message.ADD_TERM, _NUMBER.pack(number) + _native.next_frame(iter([term])))

    def send_terms_of(self, stream: _Stream) -> None:
        """Sends the terms of a stream, and of all streams inside it (invariant 4)."""
        while stream.inner:
            self.send_terms_of(stream.inner.pop(0))
        self.send_terms(stream.terms)

    def send(self, kind: _Message, content: bytes = b"") -> None:
        """Sends a message."""
        self._out.write(_HEADER.pack(len(content), kind))
        self._out.write(content)
        self._out.flush()

    def serve(self) -> bytes:
        """Answers the executor's requests until it sends an answer of its own, and returns that.

        The process exits here when the executor closes the socket.
        """
        while len(header := self._in.read(_HEADER.size)) == _HEADER.size:
            size, kind = _HEADER.unpack(header)
            content = self._in.read(size)
            if kind == _Message.DATA:
                return content
            self.answer(kind, content)
        os._exit(0)

    def answer(self, kind: int, content: bytes) -> None:
        """Carries out one request of the executor, and sends the answer."""
        try:
            self.send(
                _Message.DATA, self.pull(content) if kind == _Message.PULL else self.end_task()
            )
        except BaseException as error:
            # The executor will kill this process, and whatever it has buffered would be lost.
            with suppress(Exception):
                _flush_output()
            text, self._blame = self._blame + _describe(error), ""
            self.send(_Message.FAILED, text.encode(errors="backslashreplace"))

    def enter_python(self, environment: EnvironmentSnapshot, scratch: str) -> None:
        """Moves this worker into the Python that the application names, unless it is there.

        This happens at the first request, which the executor never learns: the new process gets the
        socket and that request, and `main` answers it there.
        """
        name = environment["python"]
        if name in ("", _interpreter.chosen_as):
            return
        fetch = partial(self.ask, _Stream(Scope()), _Message.FETCH_BROADCAST)
        _added_files.install_missing(environment["files"], scratch, fetch)
        names = (added["name"] for added in environment["files"] if added["kind"] == "archive")
        python = _interpreter.find(name, {each: files.SparkFiles.get(each) for each in names})
        if python != sys.executable:
            _interpreter.check(python, name)
            with tempfile.TemporaryFile(dir=scratch) as request:
                request.write(self._last_pull)
                request.seek(0)
                for descriptor in (_SOCKET_FD, request.fileno()):
                    os.set_inheritable(descriptor, True)
                _interpreter.move(python, name, "_worker", [], str(request.fileno()))
        _interpreter.chosen_as = name

    def ask(self, stream: _Stream, kind: _Message, number: int) -> bytes:
        """Sends a request on behalf of a stream, and returns the answer. Any thread may call it."""
        with stream.turn:
            self.send(kind, _NUMBER.pack(number))
            return self.serve()

    def fetch(self, number: int) -> bytes:
        """Returns a broadcast's bytes.

        It asks on behalf of the innermost stream that the calling thread is running. A thread that
        the user has started may be running none, and then uses the innermost stream of all.
        """
        pulled = self._pulled[:]
        own = [entry for entry in pulled if entry[0] == threading.get_ident()]
        return self.ask((own or pulled)[-1][1], _Message.FETCH_BROADCAST, number)

    def pull(self, request: bytes) -> bytes:
        """Returns a stream's next frame, which is empty at its end.

        The request is a frame of the stream's number, followed the first time by the arguments of
        `open`.
        """
        self._last_pull = request
        number, *description = _native.decode(request, pickle.loads, None)
        if description:
            self._streams[number] = self.open(*description)
            if self._pulled:
                self._pulled[-1][1].inner.append(self._streams[number])
        stream = self._streams[number]
        if not description:  # The lock of a new stream is still free.
            stream.turn.release()
        self._pulled.append((threading.get_ident(), stream))
        outer_terms = accumulators.collect_into(stream.terms)
        try:
            if not (frame := next(stream.frames, b"")):
                self.send_terms_of(stream)
                self.release_scope(stream)
            return frame
        finally:
            accumulators.collect_into(outer_terms)
            stream.turn.acquire()
            self._pulled.pop()

    def new_stream(self) -> _Stream:
        """Returns a stream with the first scope that is free.

        Tasks of one shape thus get the same scopes each time, and with them the broadcasts' values
        that an earlier task has loaded.
        """
        if len(self._busy_scopes) == len(self._scopes):
            self._scopes.append(Scope())
        scope = next(scope for scope in self._scopes if scope not in self._busy_scopes)
        self._busy_scopes[scope] = _Stream(scope)
        return self._busy_scopes[scope]

    def release_scope(self, stream: _Stream) -> None:
        """Frees the stream's scope for another stream, unless that has been done already."""
        if self._busy_scopes.get(stream.scope) is stream:
            del self._busy_scopes[stream.scope]
            stream.scope.reset()

    def open(
        self,
        stage: int,
        task_partition: int,
        attempt: int,
        attempt_id: int,
        partition: int,
        piece: int,
        memory: int,
        scratch: str,
        split: bytes,
        code: bytes,
    ) -> _Stream:
        """Sets up a stream. None of the user's code runs before its first frame is pulled.

        The parameters are in the order in which `WorkerStream::describe` writes them.
        """
        version, environment, pipeline, table = NodeCode.decode(code)
        self.enter_python(environment, scratch)
        if version != PYTHON_VERSION:
            raise _native.ConfigError(
                f"the driver has Python {version} and this executor {PYTHON_VERSION}, and functions"
                " cannot travel between them; set PYSPARK_PYTHON to a Python that both have"
            )
        stream = self.new_stream()
        # The first stream belongs to the last node of the stage, so its environment is the newest.
        # The other streams' nodes may have been made for earlier jobs.
        is_first = not self._streams
        os.environ.update(environment["variables"])
        _adopt_path(environment["path"], is_first)
        if is_first:
            self._may_be_reused = environment["reuses_worker"]
            TaskContext._current = TaskContext(
                stage, task_partition, attempt, attempt_id, environment["properties"]
            )

        def frames(index: int) -> Iterator[bytes]:
            while frame := self.ask(stream, _Message.READ_INPUT, index):
                yield frame

        def run() -> Iterator[bytes]:
            _added_files.install_missing(environment["files"], scratch, self.fetch)
            definitions = _definitions.fetchers(table, self.fetch)
            function = stream.scope.load_pipeline(pipeline, definitions)
            inputs = PartitionInput(partition, piece, split, memory, scratch, frames, stream.scope)
            try:
                yield from function(inputs)
            except GeneratorExit:
                raise
            except BaseException as error:
                with suppress(Exception):  # The exception itself matters more.
                    self._blame = inputs.trail.blame(error)
                raise
            finally:
                inputs.trail.clear()

        stream.frames = run()
        return stream

    def end_task(self) -> bytes:
        """Forgets the task. Returns an empty answer if this process is fit for another task."""
        self.send_terms(self._idle_terms)
        for stream in self._streams.values():
            self.send_terms(stream.terms)
            self.release_scope(stream)
        self._streams.clear()
        if any(rows := take_row_counts()):
            self.send(_Message.ROWS, b"".join(map(_NUMBER.pack, rows)))
        broadcast.forget_unused()
        _scope.forget_sentinels()
        _pickling.forget_types()
        return b"" if _flush_output() and self._may_be_reused else b"retire"


def _flush_output() -> bool:
    """Flushes the standard output and error.

    Returns False if a task has closed or replaced either, since the next task's output would be
    lost.
    """
    outputs = [sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]
    usable = [out for out in outputs if out and not getattr(out, "closed", False)]
    for out in usable:
        out.flush()
    return usable == outputs[2:] * 2


def _adopt_path(driver_path: list[str], takes_order: bool) -> None:
    """Adds the driver's `sys.path` to the worker's.

    With `takes_order`, the driver's folders go first, after only the added files. An import then
    finds the module that it finds on the driver, even if several modules have its name.
    """
    if takes_order:
        root = files.SparkFiles.getRootDirectory()
        sys.path[:0] = [
            *(folder for folder in sys.path if root and folder.startswith(root)),
            *driver_path,
        ]
    sys.path[:] = dict.fromkeys([*sys.path, *driver_path])
    # In a pod, the driver's copy of this package may lie elsewhere.
    if any(os.path.basename(each) == os.path.basename(PYSPARK_FOLDER) for each in driver_path):
        sys.path[:] = dict.fromkeys([PYSPARK_FOLDER, *sys.path])


def _describe(error: BaseException) -> str:
    """Formats an exception for a JobError, without the frames of this package.

    The traceback's last line comes first too, since some places show only the start of a message.
    """
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith(PACKAGE_FOLDER)
    ]
    notes = getattr(error, "__notes__", [])
    summary = list(report.format_exception_only())
    first_note = len(summary) - sum(str(note).count("\n") + 1 for note in notes)
    last_line = ", ".join(line.strip()[:1000] for line in summary[max(first_note, 1) - 1 :])
    if not (report.stack or report.__cause__):
        return last_line
    return last_line + "\n" + "".join(report.format())[-_LONGEST_TRACEBACK:].rstrip()


def _pace_collector(phase: str, outcome: dict[str, int]) -> None:
    """Has the garbage collector run rarely, for as long as it finds little.

    At its usual threshold it would scan each decoded frame several times, and records rarely form
    cycles. Where they do, they would pile up at a higher one.
    """
    if phase == "stop":
        threshold = gc.get_threshold()[0]
        if outcome["collected"] * 20 > threshold:
            gc.set_threshold(max(threshold // 16, _LEAST_THRESHOLD))
        else:
            gc.set_threshold(min(threshold * 5 // 4, _MOST_THRESHOLD))


def _report_crashes() -> None:
    """Has a fatal signal answer the open request as FAILED, with the stacks of Python and C."""
    faulthandler.disable()  # If it was on, it would not call a handler that is set after it.
    faulthandler.enable(
        _native.report_worker_crashes(_SOCKET_FD, _Message.FAILED), all_threads=False
    )
    _native.enlarge_signal_stack()
    os.register_at_fork(after_in_child=faulthandler.disable)


def main() -> None:
    """Serves the executor that has started this process, and never returns."""
    _native.die_with_parent()
    _native.use_huge_arenas()
    _report_crashes()
    # Each step of a pipeline is a generator that calls the one before, so stacks can be deep.
    sys.setrecursionlimit(10_000)
    gc.freeze()
    gc.callbacks.append(_pace_collector)
    worker = _Worker()
    if _interpreter.handed_over:  # See `enter_python`.
        with open(int(_interpreter.handed_over), "rb") as file:
            request = file.read()
        worker.answer(_Message.PULL, request)
    worker.serve()
