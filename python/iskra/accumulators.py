"""Accumulators: totals that tasks add to, and that the driver reads.

A worker sums what a stream adds into one *term*, and sends that to its executor. The engine cannot
add Python objects, so it only collects the terms of the tasks that count. The driver adds those to
its own value after each job.
"""

import copy
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from iskra._runtime import _driver
from iskra._scope import DRIVER

T = TypeVar("T")

# What has been added to each accumulator and not yet sent, by the accumulator's id.
Terms = dict[int, Any]

_LONGEST_SHOWN_BITS = 256

_terms: Terms = {}  # In a worker, those of the stream that is running.
_on_driver: "WeakSet[Accumulator[Any]]" = WeakSet()
_lock = threading.RLock()


class AccumulatorParam(Generic[T]):
    """Says how to add the values of an accumulator. Subclass it for a type other than a number.

    A subclass must define both methods, which otherwise raise NotImplementedError.
    """

    def zero(self, value: T) -> T:
        """Returns a neutral value of the same shape as `value`, from which each task starts."""
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        """Returns the sum of two values. It may change `value1` and return that."""
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    """Adds with `+=`, starting from `zero_value`. It is the default for numbers."""

    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        """Returns `zero_value`, whatever `value` is."""
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        """Returns `value1` after `value1 += value2`."""
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total that tasks add to, and that the driver reads. `SparkContext.accumulator` makes one.

    A partition adds once in each job that computes it, however often its task is retried. So a
    transformation that two jobs compute adds twice. The total changes only when a job ends.
    """

    def __init__(
        self, aid: int, value: T, accum_param: AccumulatorParam[T], in_task: bool = False
    ) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value
        self._in_task = in_task
        self._show: Callable[[str], None] | None = None  # It gives the web UI a new total.
        if not in_task:
            with _lock:
                _on_driver.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A task's copy holds the zero. Stored pickles make this call too, so its form must stay.
        return Accumulator, (self.aid, self.accum_param.zero(self._value), self.accum_param, True)

    def _catch_up(self) -> None:
        """Adds the terms that the engine has collected since the last call."""
        if self._in_task:
            raise RuntimeError("a task can add to an accumulator, but not read or set it")
        terms = _driver.take_accumulated(self.aid)
        for term in DRIVER.decode(terms):
            self._value = self.accum_param.addInPlace(self._value, term)
        if terms and self._show:
            self._show(_summary(self._value))

    @property
    def value(self) -> T:
        """The total so far, which the driver may also set. In a task, it raises RuntimeError."""
        with _lock:
            self._catch_up()
            return self._value

    @value.setter
    def value(self, value: T) -> None:
        with _lock:
            self._catch_up()
            self._value = value

    def add(self, term: T) -> None:
        """Adds `term` to the total, in a task or on the driver. `+=` does the same."""
        with _lock:
            if not self._in_task:
                self.value = self.accum_param.addInPlace(self.value, term)
                return
            if self.aid not in _terms:
                _terms[self.aid] = copy.deepcopy(self._value)
            _terms[self.aid] = self.accum_param.addInPlace(_terms[self.aid], term)

    def __iadd__(self, term: T) -> "Accumulator[T]":
        self.add(term)
        return self

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._value if self._in_task else self.value}>"


def _summary(total: object) -> str:
    """Returns a total as the web UI shows it: only as numbers, since it may hold private data."""
    if isinstance(total, int):  # Python refuses to print one of thousands of digits.
        return str(int(total)) if total.bit_length() <= _LONGEST_SHOWN_BITS else ""
    if isinstance(total, float | complex):
        return str(total)
    return f"size {len(total)}" if isinstance(total, list | tuple | set | dict | str) else ""


def create(
    application: _driver.Application, value: T, param: AccumulatorParam[T]
) -> Accumulator[T]:
    """Returns a new accumulator, which the web UI names by the user's call."""
    accumulator = Accumulator(application.new_accumulator(), value, param)
    accumulator._show = partial(
        application.show_accumulator, accumulator.aid, _driver.call_site()[1]
    )
    return accumulator


def add_terms_on_driver() -> None:
    """Has each accumulator take the terms that the tasks of a job have sent."""
    with _lock:
        for accumulator in list(_on_driver):
            accumulator._catch_up()


def forget_all() -> None:
    """Forgets the accumulators of a context that stops, so that the next one ignores them."""
    with _lock:
        _on_driver.clear()


def collect_into(terms: Terms) -> Terms:
    """Is for the worker: has what tasks add go into `terms`, and returns where it went so far."""
    global _terms
    with _lock:
        earlier, _terms = _terms, terms
        return earlier


def take(terms: Terms) -> list[tuple[int, Any]]:
    """Is for the worker: empties `terms`, and returns each accumulator's id with its term."""
    with _lock:
        taken = list(terms.items())
        terms.clear()
        return taken
