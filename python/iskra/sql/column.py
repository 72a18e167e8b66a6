"""The Column class, which names a column and can do nothing more."""

from __future__ import annotations

from typing import Any, NoReturn

from iskra._missing import missing, refusal


class Column:
    """A column's name, as `df.age` or `col("age")` gives it, with a new name or a sort order.

    Any expression that is made of one raises NotImplementedError.
    """

    def __init__(
        self, name: str, alias: str | None = None, order: tuple[bool, bool] = (False, True)
    ) -> None:
        self._name = name
        self._alias = alias
        self._order = order  # Whether it is descending, and whether its nulls come first.

    def __repr__(self) -> str:
        return f"Column<'{self._name}'>"

    def alias(self, name: str) -> Column:
        """Returns the column under another name, for `select`."""
        return Column(self._name, name)

    name = alias

    def asc(self) -> Column:
        """Returns the column for a sort in ascending order, with the nulls first."""
        return Column(self._name, order=(False, True))

    def desc(self) -> Column:
        """Returns the column for a sort in descending order, with the nulls last."""
        return Column(self._name, order=(True, False))

    asc_nulls_first, desc_nulls_last = asc, desc

    def asc_nulls_last(self) -> Column:
        """Returns the column for a sort in ascending order, with the nulls last."""
        return Column(self._name, order=(False, False))

    def desc_nulls_first(self) -> Column:
        """Returns the column for a sort in descending order, with the nulls first."""
        return Column(self._name, order=(True, True))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return missing(f"Column.{name}")

    def _refuse(self, *_: object) -> NoReturn:
        raise refusal(f"An expression on the column {self._name}")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __mod__ = __pow__ = __and__ = __or__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmod__ = __rpow__ = _refuse
    __rand__ = __ror__ = __neg__ = __invert__ = __getitem__ = __bool__ = _refuse
