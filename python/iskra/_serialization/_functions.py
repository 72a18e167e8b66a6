"""Tells whether a function keeps state, and whether one copy of it can stand in for another.

A function in a record is data, so its reader normally gets a copy with the state that its writer
saw. But copies are not equal to each other, and a program may compare a function, count it or look
it up. So the reader uses a function that it already has, if nothing else could tell the two apart.
"""

import dis
import functools
import sys
from operator import attrgetter, itemgetter
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

from iskra._runtime import _native

Constants = tuple[Any, ...]

_STATELESS_KINDS = (itemgetter, attrgetter, MethodDescriptorType)
_SETTERS = {"setattr", "__setattr__", "__dict__", "vars", "globals", "__globals__", "exec", "eval"}


def constants_of(function: FunctionType) -> Constants | None:
    """Describes the values that a function refers to, so that two copies can be compared.

    Those are the values in its cells, defaults, attributes and globals, and likewise in the
    functions among them. Returns None if one of them is mutable, or if the function may assign to
    one.
    """
    described: list[Any] = []
    functions = [function]
    for each in functions:
        if (values := _values_in(each)) is None:
            return None
        for value in values:
            if value is None or _native.is_plain(value):
                described.append(repr(value))
            elif isinstance(value, type | ModuleType) or _is_imported(value):
                described.append(value)
            elif isinstance(value, FunctionType):
                described.append(value.__code__)
                if value not in functions:
                    functions.append(value)
            else:
                return None
    return tuple(described)


def is_stateless(function: object) -> bool:
    """Returns whether a callable, or None, has no place to keep anything from one call to the next.

    What an imported module keeps does not count: it outlives a task, so no program can take it to
    belong to one partition.
    """
    if function is None or _is_imported(function) or isinstance(function, _STATELESS_KINDS):
        return True
    if not isinstance(function, FunctionType) or (values := constants_of(function)) is None:
        return False
    codes = [function.__code__, *(x for x in values if isinstance(x, CodeType))]
    classes = [x for x in values if isinstance(x, type)]
    return all(map(_is_imported, classes)) and not any(map(_may_set_names, codes))


def _may_set_names(code: CodeType) -> bool:
    """Returns whether the code may set an attribute, or a variable without naming it."""
    return not _SETTERS.isdisjoint(code.co_names) or any(
        each.opname in ("STORE_ATTR", "DELETE_ATTR")
        or (isinstance(each.argval, CodeType) and _may_set_names(each.argval))
        for each in dis.get_instructions(code)
    )


def _is_imported(value: object) -> bool:
    """Returns whether any process can import that function or class, unlike `seen.append`."""
    if not isinstance(value, FunctionType | BuiltinFunctionType | type):
        return False
    if value.__module__ == "__main__":
        return False
    return getattr(sys.modules.get(value.__module__), value.__name__, None) is value


def _values_in(function: FunctionType) -> list[Any] | None:
    """Returns the values that one function refers to, or None if they may change."""
    read, assigned = _variables_of(function.__code__)
    # An attribute of the function may be a counter, as in `visit.calls += 1`.
    if assigned or vars(function).keys() - {"__wrapped__"}:
        return None
    try:
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # A cell is still empty.
        return None
    return [
        *cells,
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *vars(function).values(),
        *(function.__globals__[name] for name in read if name in function.__globals__),
    ]


@functools.lru_cache(maxsize=1024)
def _variables_of(code: CodeType) -> tuple[tuple[str, ...], frozenset[str]]:
    """Returns the globals that the code reads, and the non-local variables that it sets."""
    read: list[str] = []
    assigned: set[str] = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            read.append(instruction.argval)
        elif instruction.opname in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF"):
            assigned.add(instruction.argval)
        elif isinstance(instruction.argval, CodeType):
            inner_read, inner_assigned = _variables_of(instruction.argval)
            read += inner_read
            assigned |= inner_assigned
    return tuple(read), frozenset(assigned.difference(code.co_cellvars))
