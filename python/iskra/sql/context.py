"""SQLContext, which older programs use in place of a SparkSession."""

from __future__ import annotations

from typing import Any

from iskra.context import SparkContext
from iskra.sql.session import SparkSession


class SQLContext:
    """Has the methods of the context's SparkSession, such as `read` and `createDataFrame`."""

    def __init__(self, sparkContext: Any, sparkSession: SparkSession | None = None) -> None:
        context: SparkContext = getattr(sparkContext, "sparkContext", sparkContext)
        self.sparkSession = sparkSession or context._session or SparkSession(context)

    def __getattr__(self, name: str) -> Any:
        if name == "sparkSession":
            raise AttributeError(name)
        return getattr(self.sparkSession, name)

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> SQLContext:
        """Returns an SQLContext of the context."""
        return cls(sc)

    def setConf(self, key: str, value: object) -> None:
        """Changes a setting of the session."""
        self.sparkSession.conf.set(key, value)


HiveContext = SQLContext
