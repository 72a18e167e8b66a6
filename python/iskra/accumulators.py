import copy
import threading
from typing import Any, Generic, TypeVar

from iskra import _driver
from iskra._scope import DRIVER

T = TypeVar("T")

_terms: dict[int, Any] = {}  # In a worker, what has been added and not yet sent.
_lock = threading.RLock()


class AccumulatorParam(Generic[T]):
    """How the values of an accumulator are added."""

    def zero(self, value: T) -> T:
        raise NotImplementedError

    def addInPlace(self, value1: T, value2: T) -> T:
        raise NotImplementedError


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


class Accumulator(Generic[T]):
    """A total that tasks add to, and the driver reads."""

    def __init__(
        self, aid: int, value: T, accum_param: AccumulatorParam[T], in_task: bool = False
    ) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._value = value
        self._in_task = in_task
        self._merged_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Accumulator, (self.aid, self.accum_param.zero(self._value), self.accum_param, True)

    def _catch_up(self) -> None:
        if self._in_task:
            raise RuntimeError("a task can add to an accumulator, but not read or set it")
        terms = _driver.accumulated_terms(self.aid)
        for term in DRIVER.decode(terms[self._merged_bytes :]):
            self._value = self.accum_param.addInPlace(self._value, term)
        self._merged_bytes = len(terms)

    @property
    def value(self) -> T:
        with _lock:
            self._catch_up()
            return self._value

    @value.setter
    def value(self, value: T) -> None:
        with _lock:
            self._catch_up()
            self._value = value

    def add(self, term: T) -> None:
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


def take_terms() -> list[tuple[int, Any]]:
    with _lock:
        terms = list(_terms.items())
        _terms.clear()
        return terms
