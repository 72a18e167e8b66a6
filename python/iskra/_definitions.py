"""Sends a worker the classes that its pipeline does not mention, but that its input may name.

The definition of each class is a broadcast of its own. So a worker fetches only the classes that it
meets, and a class that has not changed is sent once however many pipelines may need it.
"""

import pickle
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from iskra import _pickling
from iskra._scope import DRIVER, Pickled

# For each class's name, the id of the broadcast that defines it, or else why it cannot be pickled.
# That failure is raised only in a task that meets the class.
DefinitionTable = dict[str, int | str]


class ClassDefinitions:
    """The driver's pickles of the main script's classes. Any thread may call it."""

    def __init__(self, broadcast: Callable[[bytes], int]) -> None:
        self._broadcast = broadcast
        # Each class's last good definition, with the names of the classes that it needs.
        self._latest: dict[str, tuple[Pickled, set[str]]] = {}
        self._failures: dict[str, str] = {}
        self._sent: dict[str, tuple[Pickled, int]] = {}
        self._lock = threading.RLock()

    def refresh(self, names: Iterable[str]) -> None:
        """Pickles the named classes as they are now.

        A class may no longer allow that, as when a method reads a broadcast that has been
        destroyed. Its records still need it, so its last definition stands.
        """
        with self._lock:
            for name in names:
                cls = DRIVER.named_class(name)
                try:
                    self._latest[name] = _pickling.dump_with_classes(cls)
                except Exception as error:
                    self._failures[name] = f"the class {cls.__name__} cannot be pickled: {error}"

    def table(self, needed: set[str], included: Iterable[str]) -> DefinitionTable:
        """Returns the table for a pipeline that may meet the `needed` classes.

        The table leaves out those that are `included` in the pipeline's own pickle, and adds the
        classes that the definitions need in turn.
        """
        table: DefinitionTable = {}
        known = set(included)
        waiting = sorted(needed - known)
        known |= needed
        with self._lock:
            for name in waiting:
                self.refresh([name])
                if name not in self._latest:
                    table[name] = self._failures[name]
                    continue
                definition, also_needed = self._latest[name]
                table[name] = self._send(name, definition)
                waiting += sorted(also_needed - known)
                known |= also_needed
        return table

    def _send(self, name: str, definition: Pickled) -> int:
        """Returns the id of the definition's broadcast, which is new only if that has changed."""
        if name not in self._sent or self._sent[name][0] != definition:
            self._sent[name] = definition, self._broadcast(pickle.dumps(definition))
        return self._sent[name][1]


def fetchers(
    table: DefinitionTable, fetch: Callable[[int], bytes]
) -> Mapping[str, Callable[[], Pickled]]:
    """Returns, in a worker, a function for each class of a table that fetches its definition."""

    def fetched(entry: int | str) -> Pickled:
        if isinstance(entry, str):
            raise pickle.PicklingError(entry)
        definition: Pickled = pickle.loads(fetch(entry))
        return definition

    return {name: partial(fetched, entry) for name, entry in table.items()}
