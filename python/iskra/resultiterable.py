"""The type of the groups that `groupByKey` and `cogroup` give."""

from typing import TypeVar

T = TypeVar("T")


class ResultIterable(list[T]):
    """The values of one key. Unlike PySpark's class of this name, it is a list."""

    __slots__ = ()

    @property
    def data(self) -> list[T]:
        """The values as a list, which is this object itself."""
        return self
