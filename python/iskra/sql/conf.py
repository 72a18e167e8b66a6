"""The settings of a SparkSession, which a program may change while it runs."""

import datetime
import os
import re
import zoneinfo
from typing import Any

from iskra._runtime import _settings
from iskra.conf import SparkConf
from iskra.context import SparkContext
from iskra.errors import IllegalArgumentException
from iskra.sql._options import text_of

_NO_DEFAULT: Any = object()
_ZONE = "spark.sql.session.timeZone"


def _local_zone() -> str:
    """Names the time zone of this process."""
    name = os.environ.get("TZ", "").lstrip(":") or os.path.realpath("/etc/localtime")
    name = name.rpartition("zoneinfo/")[2]
    return "UTC" if name.startswith("/") or name.endswith("UTC") else name


def _zone_named(name: str) -> datetime.tzinfo:
    offset = re.fullmatch(r"(?:UTC|GMT|Z)?(?:([+-])(\d\d?):?(\d\d)?)?", name)
    if not offset:
        try:
            return zoneinfo.ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise IllegalArgumentException(f"this machine knows no time zone {name!r}") from None
    size = datetime.timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
    return datetime.timezone(-size if offset[1] == "-" else size)


def is_utc(zone: str) -> bool:
    """Returns whether the zone of this name is always at UTC."""
    return _zone_named(zone).utcoffset(None) == datetime.timedelta()


class RuntimeConfig:
    """The context's settings, and those of `spark.sql.` that apply to later DataFrames."""

    def __init__(self, context: SparkContext) -> None:
        self._conf = context.getConf()
        self._context = context

    def set(self, key: str, value: object) -> None:
        """Changes a setting. Raises ConfigError for one that matters and that Iskra cannot meet."""
        text = text_of(value)
        if key == _ZONE:
            _zone_named(text)
        if self._conf.get(key) != text:
            _settings.check_change(self._conf, key, text)
        self._conf.set(key, text)
        if key.startswith("spark.hadoop."):  # Later reads and saves of RDDs look there.
            self._context._conf.set(key, text)

    def unset(self, key: str) -> None:
        """Gives a setting its default again."""
        self._conf = SparkConf(False).setAll(item for item in self._conf.getAll() if item[0] != key)

    def get(self, key: str, default: Any = _NO_DEFAULT) -> Any:
        """Returns a setting's value, or else `default`, or else the setting's own default.

        Raises IllegalArgumentException if there is none of those.
        """
        if (value := self._conf.get(key)) is not None:
            return value
        if default is not _NO_DEFAULT:
            return default
        if key not in _settings.SQL_DEFAULTS:
            raise IllegalArgumentException(f"the setting {key} is not set")
        if key == "spark.sql.shuffle.partitions":
            return str(self._context.defaultParallelism)
        if key == "spark.sql.warehouse.dir":
            return "file:" + os.path.abspath("spark-warehouse")
        return _local_zone() if key == _ZONE else _settings.SQL_DEFAULTS[key]

    @property
    def getAll(self) -> dict[str, str]:
        """All settings that have been given a value."""
        return dict(self._conf.getAll())

    def isModifiable(self, key: str) -> bool:
        """Returns whether a change of the setting has an effect."""
        return key in _settings.SQL_DEFAULTS

    def _refuse_unmet(self) -> None:
        _settings.refuse_unmet(self._conf, _settings.SQL_RULES)

    def _flag(self, key: str) -> bool:
        return bool(self.get(key).strip().lower() == "true")

    def _zone_name(self) -> str:
        return str(self.get(_ZONE))

    def _zone(self) -> datetime.tzinfo:
        return _zone_named(self._zone_name())
