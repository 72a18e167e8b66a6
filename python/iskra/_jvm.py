"""What programs commonly reach through `_jvm` and `_jsc`: log4j's loggers and Hadoop's settings.

Any other name there raises NotImplementedError once it is called.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

from iskra._operations._checks import unsupported
from iskra._runtime import _driver, _settings
from iskra._runtime._driver import DEBUG, ERROR, INFO, OFF, WARN
from iskra.conf import SparkConf

# Log4j's names of the levels.
LEVELS = {
    "ALL": DEBUG,
    "TRACE": DEBUG,
    "DEBUG": DEBUG,
    "INFO": INFO,
    "WARN": WARN,
    "ERROR": ERROR,
    "FATAL": ERROR,
    "OFF": OFF,
}


class _Name:
    """A package, a class or a member, of which only those in `_KNOWN` do anything."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = f"{self._path}.{name}".removeprefix(".")
        return _KNOWN[path] if path in _KNOWN else _Name(path)

    def __call__(self, *arguments: object) -> NoReturn:
        raise unsupported(self._path)


class _Logger(_Name):
    """Writes to Iskra's log, with its name before each message."""

    def __init__(self, name: str) -> None:
        super().__init__("Logger")
        self._name = name
        self._level = DEBUG

    def _log(self, level: int, message: object) -> None:
        if level >= self._level:
            _driver.log(level, f"{self._name}: {message}" if self._name else str(message))

    def debug(self, message: object, *_: object) -> None:
        self._log(DEBUG, message)

    def info(self, message: object, *_: object) -> None:
        self._log(INFO, message)

    def warn(self, message: object, *_: object) -> None:
        self._log(WARN, message)

    def error(self, message: object, *_: object) -> None:
        self._log(ERROR, message)

    trace, fatal = debug, error

    def getName(self) -> str:
        return self._name or "root"

    def setLevel(self, level: int) -> None:
        """The root logger and Spark's own stand for the whole of Iskra's log."""
        if self._name in ("", "org", "org.apache", "org.apache.spark"):
            _driver.set_log_level(level)
        else:
            self._level = level


_loggers: dict[str, _Logger] = {}


def _logger(name: object = "") -> _Logger:
    return _loggers.setdefault(str(name), _Logger(str(name)))


_KNOWN: dict[str, object] = {"org.slf4j.LoggerFactory.getLogger": _logger}
for _package in ("org.apache.log4j", "org.apache.logging.log4j"):
    _KNOWN |= {f"{_package}.Level.{name}": level for name, level in LEVELS.items()}
    _KNOWN |= {
        f"{_package}.{owner}.{method}": _logger
        for owner in ("LogManager", "Logger")
        for method in ("getLogger", "getRootLogger")
    }

JVM = _KNOWN["gateway.jvm"] = _Name("")
GATEWAY = _Name("gateway")


class _HadoopConfiguration(_Name):
    """Stands for the context's settings that start with `spark.hadoop.`."""

    def __init__(self, conf: SparkConf) -> None:
        super().__init__("Configuration")
        self._conf = conf

    def get(self, name: str, default: str | None = None) -> str | None:
        value = self._conf.get(f"spark.hadoop.{name}")
        return default if value is None else value

    def set(self, name: str, value: str) -> None:
        """Raises ConfigError for a setting that matters and that Iskra cannot meet."""
        _settings.check_change(self._conf, f"spark.hadoop.{name}", str(value))
        self._conf.set(f"spark.hadoop.{name}", value)


class JavaContext(_Name):
    """Stands for the JVM's side of a SparkContext."""

    def __init__(self, conf: SparkConf, count_slots: Callable[[], int]) -> None:
        super().__init__("_jsc")
        self._count_slots = count_slots
        self._hadoop = _HadoopConfiguration(conf)

    def hadoopConfiguration(self) -> _HadoopConfiguration:
        return self._hadoop

    def sc(self) -> _Name:
        """Returns what stands for Scala's context, which libraries ask how many tasks can run."""
        context = _Name("_jsc.sc")
        profiles = SimpleNamespace(resourceProfileFromId=lambda _: None)
        vars(context).update(
            maxNumConcurrentTasks=lambda *_: self._count_slots(),
            resourceProfileManager=lambda: profiles,
        )
        return context
