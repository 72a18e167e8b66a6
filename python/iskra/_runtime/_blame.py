"""Finds which step of a pipeline has raised an exception, and on which record of its input.

Nothing is noted for each record. The steps are a chain of iterators, and each step's frame in the
traceback holds the iterator that it reads, so the innermost such frame tells the step. The input is
read through the iterator of a list, which knows how far it has come. The executor turns that
position into a line; python/native/worker_failures.h has the format in which it gets there.

A step that is an iterator written in C has no frame, as when it is `map(int, records)`. It remains
a suspect of what its reader's frame has raised, and if nothing tells them apart, both are named.
"""

import dis
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import length_hint
from types import CodeType, FrameType, GeneratorType
from typing import Any, NamedTuple

from iskra._runtime import PACKAGE_FOLDER

_FIELD_MARK = "\x1f"
_LIST_ITERATOR: type = type(iter([]))


class _Link(NamedTuple):
    """The source of a running pipeline, or one of its steps."""

    operation: str  # As in "map at job.py:7".
    code: Any  # The source's `read`, or the step.
    records: Iterator[Any] | None  # What the step reads.
    reads_ahead: bool  # Whether it may work on other records than the one that it has read last.


class Trail:
    """What one running pipeline keeps in order to explain an exception."""

    def __init__(self) -> None:
        self._links: list[_Link] = []
        self._num_inputs = 0
        self._frame_size = 0
        self._frame: Iterator[Any] | None = None  # What is left of the input's latest frame.

    def add(
        self, operation: str, code: object, records: Iterator[Any] | None, reads_ahead: bool
    ) -> None:
        """Notes the source, which reads no records, and then each step just before it starts."""
        self._links.append(_Link(operation, code, records, reads_ahead))

    def follow(self, frames: Iterable[list[Any]]) -> Iterator[Any]:
        """Returns an iterator over the records of an input's decoded frames."""
        self._num_inputs += 1

        def iterators() -> Iterator[Iterator[Any]]:
            for records in frames:
                self._frame_size, self._frame = len(records), iter(records)
                del records  # The iterator frees the list before the next frame is decoded.
                yield self._frame
                self._frame = None

        return chain.from_iterable(iterators())

    def clear(self) -> None:
        """Lets go of the iterators, so that those which are unfinished are closed."""
        self._links.clear()
        self._frame = None

    def blame(self, error: BaseException) -> str:
        """Returns the fields that precede the exception's text in a FAILED message."""
        if not self._links:
            return ""
        suspects, is_on_latest_record = self._find_suspects(_frames_of(error))
        names = " or ".join(dict.fromkeys(self._links[each].operation for each in suspects))
        position = -1
        if self._frame is not None and self._num_inputs == 1 and suspects[0] > 0:
            position = self._frame_size - length_hint(self._frame) - 1
        involved = self._links[: suspects[-1] + (0 if is_on_latest_record else 1)]
        is_upper_bound = any(link.reads_ahead for link in involved)
        return _FIELD_MARK.join(["", names, str(position), str(int(is_upper_bound)), ""])

    def _find_suspects(self, frames: list[tuple[FrameType, int]]) -> tuple[list[int], bool]:
        """Returns the indexes of the links that may have raised, in order.

        It also returns whether the last of them is known to have worked on its latest record.
        """
        readers = {id(link.records): index for index, link in enumerate(self._links) if index}
        for depth in reversed(range(len(frames))):
            frame, instruction = frames[depth]
            held = [readers[id(each)] for each in frame.f_locals.values() if id(each) in readers]
            if held:
                break
        else:
            return [0], False
        reader = min(held)
        suspects = self._hidden_before(reader)
        if id(frame.f_locals.get(".0")) in readers:
            # It is a generator expression over the records, whose first loop fetches them.
            if instruction != _first_loop(frame.f_code):
                return [reader], _is_own(frame.f_code)
        else:
            suspects.append(reader)
        # Otherwise a function that the frame has called tells, if it belongs to a suspect.
        for inner, _ in reversed(frames[depth + 1 :]):
            if owners := [each for each in suspects if inner.f_code in _codes(self._links[each])]:
                return owners, False
        return [each for each in suspects if each] or [0], False

    def _hidden_before(self, reader: int) -> list[int]:
        """Returns the links just before the reader whose errors may leave no frame of theirs."""
        first = reader
        while first > 0:
            output = self._links[first].records
            has_frame = isinstance(output, GeneratorType) and _is_own(output.gi_code)
            if has_frame or isinstance(output, _LIST_ITERATOR):
                break
            first -= 1
        return list(range(first, reader))


def _frames_of(error: BaseException) -> list[tuple[FrameType, int]]:
    """Returns each frame that the exception has left, outermost first, and its last instruction."""
    entry, frames = error.__traceback__, []
    while entry:
        frames.append((entry.tb_frame, entry.tb_lasti))
        entry = entry.tb_next
    # A generator turns StopIteration into a RuntimeError, whose traceback starts outside it.
    if isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration):
        frames += _frames_of(error.__cause__)
    return frames


def _first_loop(code: CodeType) -> int:
    return next(each.offset for each in dis.get_instructions(code) if each.opname == "FOR_ITER")


def _is_own(code: CodeType) -> bool:
    return code.co_filename.startswith(PACKAGE_FOLDER)


def _codes(link: _Link) -> list[CodeType]:
    """Returns the code of the functions that a link is known to call, and of those inside them."""
    functions = list(getattr(link.code, "functions", [link.code]))
    for cell in getattr(link.code, "__closure__", None) or ():
        functions.append(cell.cell_contents)
    codes = [code for each in functions if (code := getattr(each, "__code__", None))]
    for code in codes:  # The list grows as it is read.
        codes.extend(each for each in code.co_consts if isinstance(each, CodeType))
    return codes
