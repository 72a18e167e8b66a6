"""What `pyspark.util` has: above all, threads that take over their maker's local properties."""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any

from iskra.context import SparkContext


def _properties_now() -> Callable[[], None]:
    """Returns a function that gives its own thread the properties that this thread has now."""
    context = SparkContext._active_spark_context
    properties = dict(context._environment.local_properties) if context else {}

    def adopt() -> None:
        if context:
            for key in {*context._environment.local_properties, *properties}:
                context.setLocalProperty(key, properties.get(key))

    return adopt


class InheritableThread(threading.Thread):
    """A thread whose jobs have the local properties of the thread that starts it."""

    def __init__(
        self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any
    ) -> None:
        def inheriting(*arguments: Any, **keywords: Any) -> Any:
            self._adopt()
            return target(*arguments, **keywords)

        super().__init__(None, inheriting, *args, **kwargs)

    def start(self) -> None:
        """Starts the thread, with a copy of the properties that the caller has now."""
        self._adopt = _properties_now()
        super().start()


def inheritable_thread_target(f: Any = None) -> Any:
    """Wraps a function so that any thread runs it with the caller's present local properties.

    Given a session instead of a function, it returns a decorator that does so.
    """
    if not callable(f):
        return inheritable_thread_target
    adopt = _properties_now()

    @functools.wraps(f)
    def inheriting(*arguments: Any, **keywords: Any) -> Any:
        adopt()
        return f(*arguments, **keywords)

    return inheriting


def keyword_only(method: Callable[..., Any]) -> Callable[..., Any]:
    """Has a method take only keywords, and keep them in its object's `_input_kwargs`."""

    @functools.wraps(method)
    def keeping(self: Any, **keywords: Any) -> Any:
        self._input_kwargs = keywords
        return method(self, **keywords)

    return keeping


def since(version: object) -> Callable[[Any], Any]:
    """Returns a decorator that changes nothing. PySpark's adds the version to a docstring."""
    return lambda decorated: decorated


class VersionUtils:
    """Takes Spark's versions apart."""

    @staticmethod
    def majorMinorVersion(sparkVersion: str) -> tuple[int, int]:
        """Returns the first two numbers of a version. Raises ValueError if it has none."""
        if not (found := re.match(r"(\d+)\.(\d+)(\..*)?$", sparkVersion)):
            raise ValueError(f"{sparkVersion!r} is no version")
        return int(found[1]), int(found[2])
