"""The process that runs a task slot's Python. python/native/worker_process.h is the other side."""

import gc
import os
import pickle
import struct
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum

from iskra import _definitions, _native, _pickling, _scope, accumulators, broadcast, files
from iskra._pipeline import PYTHON_VERSION, NodeCode, PartitionInput
from iskra._scope import Scope
from iskra.taskcontext import TaskContext

_HEADER = struct.Struct("<IB")
_NUMBER = struct.Struct("<q")
_DESCRIPTOR = 3
_LONGEST_TRACEBACK = 8000


class _Word(IntEnum):
    PULL = 0
    END = 1
    DATA = 2
    WANT = 3
    BROADCAST = 4
    ADD = 5
    FAILED = 6


class _Stream:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.frames: Iterator[bytes] = iter(())
        # Free only while the executor waits for this stream, since a user's thread may read too.
        self.turn = threading.Lock()


def _let_go_of_socket() -> None:
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), _DESCRIPTOR, inheritable=False)


class _Worker:
    def __init__(self) -> None:
        os.set_inheritable(_DESCRIPTOR, False)
        self._in = os.fdopen(_DESCRIPTOR, "rb", 1 << 16, closefd=False)
        self._out = os.fdopen(_DESCRIPTOR, "wb", 1 << 17, closefd=False)
        self._streams: dict[int, _Stream] = {}
        self._pulled: list[tuple[int, _Stream]] = []  # With the thread; the innermost is last.
        # Streams that run at once have a scope each, as they have a process each in PySpark.
        self._scopes: list[Scope] = []
        self._busy_scopes: dict[Scope, _Stream] = {}
        self._is_reused = True
        _pickling.is_driver = False
        broadcast.fetch = self.fetch
        # A child that kept it open would hide this process's death.
        os.register_at_fork(after_in_child=_let_go_of_socket)

    def send(self, word: _Word, content: bytes = b"") -> None:
        # At once, so that the executor knows which cached partition they belong to.
        for number, term in accumulators.take_terms():
            added = _NUMBER.pack(number) + _native.next_frame(iter([term]))
            self._out.write(_HEADER.pack(len(added), _Word.ADD) + added)
        self._out.write(_HEADER.pack(len(content), word))
        self._out.write(content)
        self._out.flush()

    def serve(self) -> bytes:
        """Until the executor answers a question."""
        while len(header := self._in.read(_HEADER.size)) == _HEADER.size:
            size, word = _HEADER.unpack(header)
            content = self._in.read(size)
            if word == _Word.DATA:
                return content
            try:
                self.send(_Word.DATA, self.pull(content) if word == _Word.PULL else self.end_task())
            except BaseException as error:
                accumulators.take_terms()
                with suppress(Exception):  # The executor ends this process, with its buffers.
                    _flush_output()
                self.send(_Word.FAILED, _describe(error).encode(errors="backslashreplace"))
        os._exit(0)

    def ask(self, stream: _Stream, word: _Word, number: int) -> bytes:
        with stream.turn:
            self.send(word, _NUMBER.pack(number))
            return self.serve()

    def fetch(self, number: int) -> bytes:
        pulled = self._pulled[:]
        own = [entry for entry in pulled if entry[0] == threading.get_ident()]
        return self.ask((own or pulled)[-1][1], _Word.BROADCAST, number)

    def pull(self, request: bytes) -> bytes:
        number, *description = _native.decode(request, pickle.loads)
        if description:
            self._streams[number] = self.open(*description)
        stream = self._streams[number]
        if not description:
            stream.turn.release()
        self._pulled.append((threading.get_ident(), stream))
        try:
            if not (frame := next(stream.frames, b"")):
                self.release_scope(stream)
            return frame
        finally:
            stream.turn.acquire()
            self._pulled.pop()

    def new_stream(self) -> _Stream:
        if len(self._busy_scopes) == len(self._scopes):
            self._scopes.append(Scope())
        scope = next(scope for scope in self._scopes if scope not in self._busy_scopes)
        self._busy_scopes[scope] = _Stream(scope)
        return self._busy_scopes[scope]

    def release_scope(self, stream: _Stream) -> None:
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
        memory: int,
        scratch: str,
        split: bytes,
        code: bytes,
    ) -> _Stream:
        version, environment, pipeline, table = NodeCode.decode(code)
        if version != PYTHON_VERSION:
            raise _native.ConfigError(
                f"the driver has Python {version} and this executor {PYTHON_VERSION}, and functions"
                " cannot travel between them; run the driver with the executors' version"
            )
        stream = self.new_stream()
        # The first stream is the stage's end. The programs of the others may be older.
        is_first = not self._streams
        os.environ.update(environment["variables"])
        _adopt_path(environment["path"], is_first)
        if is_first:
            self._is_reused = environment["reuses_worker"]
            TaskContext._current = TaskContext(
                stage, task_partition, attempt, attempt_id, environment["properties"]
            )

        def frames(index: int) -> Iterator[bytes]:
            while frame := self.ask(stream, _Word.WANT, index):
                yield frame

        def run() -> Iterator[bytes]:
            files.install_missing(environment["files"], scratch)
            definitions = _definitions.fetchers(table, self.fetch)
            function = stream.scope.load_program(pipeline, definitions)
            inputs = PartitionInput(partition, split, memory, scratch, frames, stream.scope)
            yield from function(inputs)

        stream.frames = run()
        return stream

    def end_task(self) -> bytes:
        """Returns nothing if this process is fit for another task."""
        for stream in self._streams.values():
            self.release_scope(stream)
        self._streams.clear()
        broadcast.forget_unused()
        _scope.forget_sentinels()
        _pickling.forget_types()
        accumulators.take_terms()
        return b"" if _flush_output() and self._is_reused else b"retire"


def _flush_output() -> bool:
    """Returns False if a task has closed or replaced an output, which the next task would miss."""
    outputs = [sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]
    usable = [out for out in outputs if out and not getattr(out, "closed", False)]
    for out in usable:
        out.flush()
    return usable == outputs[2:] * 2


def _adopt_path(drivers: list[str], takes_order: bool) -> None:
    """Makes an import find the module that it finds on the driver, where several have its name."""
    if takes_order:
        root = files.SparkFiles.getRootDirectory()
        sys.path[:0] = [
            *(folder for folder in sys.path if root and folder.startswith(root)),
            *drivers,
        ]
    sys.path[:] = dict.fromkeys([*sys.path, *drivers])


def _describe(error: BaseException) -> str:
    """Its last line comes first, and the package's own frames are left out."""
    report = traceback.TracebackException.from_exception(error)
    package = os.path.dirname(__file__)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(package)]
    last_line = list(report.format_exception_only())[-1].strip()[:1000]
    return last_line + ("\n" + "".join(report.format())[-_LONGEST_TRACEBACK:].rstrip()) * bool(
        report.stack or report.__cause__
    )


def main() -> None:
    _native.die_with_parent()
    # Each operation of a stage is a generator inside the next one.
    sys.setrecursionlimit(10_000)
    # Records rarely form cycles, and the usual threshold would scan every frame of them.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    _Worker().serve()
