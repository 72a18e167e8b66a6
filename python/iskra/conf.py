"""The SparkConf class, which holds an application's settings."""

import os
from collections.abc import Iterable
from typing import Self, overload


class SparkConf:
    """The settings for a SparkContext, as strings.

    `spark.NAME` and `iskra.NAME` are the same setting. Each setter returns the object itself, so
    that calls can be chained. A SparkContext checks and copies the settings when it is made, and
    later changes do not reach it.
    """

    def __init__(self, loadDefaults: bool = True) -> None:
        """Starts with the settings given to `iskra submit`, unless `loadDefaults` is false."""
        self._values: dict[str, str] = {}
        # The first has the defaults of the operator's installation, which lie under the second.
        for variable in ("ISKRA_DEFAULT_CONF", "ISKRA_CONF") if loadDefaults else ():
            if submitted := os.environ.get(variable):
                import json  # At the top, this import would slow the start of every worker.

                self.setAll(json.loads(submitted).items())

    def _find(self, key: str) -> str:
        """Returns the spelling under which a setting is held, or `key` if it is not held."""
        family, _, rest = key.partition(".")
        other_spelling = {"spark": "iskra.", "iskra": "spark."}.get(family, family + ".") + rest
        return other_spelling if other_spelling in self._values else key

    def set(self, key: str, value: object) -> Self:
        """Sets `key` to `str(value)`, and replaces the setting under either of its spellings."""
        # `iskra submit` passes on a setting of Spark's that the engine lacks as "app.spark.NAME".
        key = key.removeprefix("app.") if key.startswith("app.spark.") else key
        self._values.pop(self._find(key), None)
        self._values[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> Self:
        """Is like `set`, but leaves alone a setting that has a value already."""
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> Self:
        """Calls `set` for each pair of a key and a value."""
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        """Chooses where tasks run, such as "local[4]", "local-cluster[2,1,512]" or "k8s"."""
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        """Sets the name under which the web UI and the history show the application."""
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        """Sets `spark.home`, which Iskra only shows as `SparkContext.sparkHome`."""
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> Self:
        """Sets environment variables for the workers: one by `key` and `value`, or several `pairs`.

        Raises RuntimeError unless exactly one of `key` and `pairs` is given.
        """
        if (key is None) == (pairs is None):
            raise RuntimeError("give either a key and a value, or pairs")
        return self.setAll(
            (f"spark.executorEnv.{k}", v) for k, v in ([(key, value)] if pairs is None else pairs)
        )

    @overload
    def get(self, key: str, defaultValue: str) -> str: ...
    @overload
    def get(self, key: str, defaultValue: None = None) -> str | None: ...
    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        """Returns a setting's value, or `defaultValue` if it has not been set."""
        return self._values.get(self._find(key), defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        """Returns a list of the key and the value of each setting."""
        return list(self._values.items())

    def contains(self, key: str) -> bool:
        """Returns whether a setting has been set, under either of its spellings."""
        return self._find(key) in self._values

    def toDebugString(self) -> str:
        """Returns a line of `key=value` for each setting, in sorted order. It hides no secrets."""
        return "\n".join(f"{key}={value}" for key, value in sorted(self._values.items()))
