from typing import TypeVar

T = TypeVar("T")


class ResultIterable(list[T]):
    """The values of one key."""

    __slots__ = ()

    @property
    def data(self) -> list[T]:
        return self
