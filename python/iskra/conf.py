import json
import os
from collections.abc import Iterable
from typing import Self, overload


class SparkConf:
    """Settings, under Spark's names or Iskra's. It starts with those of `iskra submit`."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._values: dict[str, str] = {}
        if loadDefaults:
            self.setAll(json.loads(os.environ.get("ISKRA_CONF") or "{}").items())

    def _find(self, key: str) -> str:
        """The spelling under which a setting is held."""
        family, _, rest = key.partition(".")
        twin = {"spark": "iskra.", "iskra": "spark."}.get(family, family + ".") + rest
        return twin if twin in self._values else key

    def set(self, key: str, value: object) -> Self:
        key = key.removeprefix("app.") if key.startswith("app.spark.") else key
        self._values.pop(self._find(key), None)
        self._values[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> Self:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> Self:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> Self:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> Self:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> Self:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> Self:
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
        return self._values.get(self._find(key), defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._values.items())

    def contains(self, key: str) -> bool:
        return self._find(key) in self._values

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._values.items()))
