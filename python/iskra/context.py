from __future__ import annotations

import atexit
import getpass
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar

from iskra import _engine, _settings, _sources, broadcast, files
from iskra._definitions import Definitions
from iskra._narrow import union_of
from iskra._plan import Program, needs_jvm
from iskra.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from iskra.broadcast import Broadcast
from iskra.conf import SparkConf
from iskra.rdd import RDD
from iskra.taskcontext import TaskContext

T = TypeVar("T")
U = TypeVar("U")

_LOG_LEVELS = {
    "ALL": 0,
    "TRACE": 0,
    "DEBUG": 0,
    "INFO": 1,
    "WARN": 2,
    "ERROR": 3,
    "FATAL": 3,
    "OFF": 4,
}


def _command(module: str) -> list[str]:
    root = os.path.dirname(os.path.dirname(__file__))
    start = f"import sys; sys.path[0] = {root!r}; from iskra.{module} import main; main()"
    return [sys.executable, "-c", start]


_engine.set_commands(_command("_main"), _command("_worker"))


def _terminate(number: int, _: object) -> None:
    _engine.note_told_to_end()
    if SparkContext._active and SparkContext._active._process == os.getpid():
        SparkContext._active._application.note_failure(b"the driver got SIGTERM")
    sys.exit(128 + number)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}


class SparkContext:
    """An application: its executors, and the source of its RDDs."""

    _active: ClassVar[SparkContext | None] = None
    _lock = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: dict[str, Any] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
    ) -> None:
        if TaskContext.get():
            raise RuntimeError("a SparkContext can be made only on the driver")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        for key, value in (("master", master), ("app.name", appName), ("home", sparkHome)):
            if value:
                self._conf.set(f"spark.{key}", value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "python")
        self.master = self._conf.get("spark.master", "")
        self.appName = self._conf.get("spark.app.name", "")
        self.sparkHome = self._conf.get("spark.home")
        self.version = _engine.VERSION
        self.startTime = int(time.time() * 1000)
        self.resources: dict[str, object] = {}
        self.listFiles: list[str] = []
        prefix = "spark.executorEnv."
        self.environment = {
            k.removeprefix(prefix): v for k, v in self._conf.getAll() if k.startswith(prefix)
        }
        self._files: list[tuple[str, int, bool]] = []
        self._thread = _ThreadState()
        # With the driver's seed, a string has one hash in the driver and in every worker.
        seed = _settings.hash_seed() or "0"
        asked_seed, self.environment["PYTHONHASHSEED"] = (
            self.environment.get("PYTHONHASHSEED"),
            seed,
        )
        self._worker_environment = dict(self.environment)
        self._job_checks: list[Callable[[], None]] = []
        _settings.refuse_unmet(self._conf)
        self._start()
        _settings.warn_of_unused(self._application.settings())
        if asked_seed not in (None, seed):
            _engine.warn(f"{prefix}PYTHONHASHSEED has no effect; set that variable for the driver")
        self._definitions: Definitions = Definitions(self._application.broadcast)
        self.applicationId = self._application.id()
        self.uiWebUrl = self._application.ui_url()
        for path in filter(
            None, [*self._conf.get("spark.submit.pyFiles", "").split(","), *(pyFiles or ())]
        ):
            self.addPyFile(path)
        for path in _settings.paths_in(self._conf, "spark.files"):
            self.addFile(path)

    def _start(self) -> None:
        with self._lock:
            if SparkContext._active:
                raise ValueError(
                    "a SparkContext is running already; stop it, or use SparkContext.getOrCreate()"
                )
            self._application = _engine.Application(dict(self._conf.getAll()))
            SparkContext._active = self
        self._process = os.getpid()
        files.SparkFiles._root = self._folder = tempfile.mkdtemp(prefix="iskra-files-")
        atexit.register(self.stop)
        # So that SIGTERM, as from Kubernetes, ends the executors too.
        if (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        ):
            signal.signal(signal.SIGTERM, _terminate)

    def _ready(self, program: Program) -> _engine.Program:
        """The program, with what a worker takes over from the driver before it runs one."""
        path = [
            os.path.abspath(folder) for folder in sys.path if not folder.startswith(self._folder)
        ]
        surroundings = {
            "variables": self.environment,
            "path": path,
            "files": self._files,
            "properties": self._thread.properties,
            "reuse": _settings.reuses_workers(self._conf),
        }
        return program.for_engine(self._worker_environment, surroundings)

    def _check_job(self) -> None:
        """Raises an error if the job that has just ended must not count."""
        for check in self._job_checks:
            check()

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        with cls._lock:
            return SparkContext._active or cls(conf=conf)

    def stop(self) -> None:
        if os.getpid() != self._process:  # A fork has no threads of the engine.
            return
        # It is called from a `finally` or a `with`, or after the interpreter's last traceback.
        uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
        self._note_failure(sys.exc_info()[1] or uncaught)
        self._application.stop()
        shutil.rmtree(self._folder, ignore_errors=True)
        atexit.unregister(self.stop)
        with self._lock:
            if SparkContext._active is self:
                SparkContext._active = None

    def __enter__(self) -> Self:
        return self

    def _note_failure(self, error: BaseException | None) -> None:
        is_clean_exit = isinstance(error, SystemExit) and error.code in (None, 0)
        if error is None or is_clean_exit or isinstance(error, GeneratorExit):
            return
        if os.getpid() != self._process:
            return
        text = "".join(traceback.format_exception_only(type(error), error)).strip()
        self._application.note_failure(text.encode(errors="replace"))

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> Any:
        raise RuntimeError(
            "a task's function refers to the SparkContext, which only the driver can use"
        )

    def getConf(self) -> SparkConf:
        return SparkConf(False).setAll(self._conf.getAll())

    def sparkUser(self) -> str:
        return getpass.getuser()

    def setLogLevel(self, logLevel: str) -> None:
        if logLevel.upper() not in _LOG_LEVELS:
            raise ValueError(f"the log level is one of {', '.join(_LOG_LEVELS)}, not {logLevel!r}")
        _engine.set_log_level(_LOG_LEVELS[logLevel.upper()])

    @property
    def defaultParallelism(self) -> int:
        return self._application.default_parallelism()

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    parallelize = _sources.parallelize
    range = _sources.range_
    emptyRDD = _sources.emptyRDD
    textFile = _sources.textFile
    wholeTextFiles = _sources.wholeTextFiles
    binaryFiles = _sources.binaryFiles
    binaryRecords = _sources.binaryRecords
    pickleFile = _sources.pickleFile
    sequenceFile = _sources.sequenceFile

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        return union_of(rdds) if rdds else self.emptyRDD()

    def broadcast(self, value: T) -> Broadcast[T]:
        made = broadcast.create(value, self._application.broadcast)
        self._definitions.refresh(made._classes)
        return made

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        if accum_param is None:
            if not isinstance(value, int | float | complex):
                raise TypeError(f"an accumulator of {type(value)} needs an AccumulatorParam")
            accum_param = AddingAccumulatorParam(type(value)())
        return Accumulator(self._application.accumulator(), value, accum_param)

    def _add(self, path: str, name: str, is_code: bool = False) -> None:
        content = _engine.read_file(path, None)
        if any(name == known for known, _, _ in self._files):
            if _engine.read_file(files.SparkFiles.get(name), None) != content:
                raise ValueError(f"another file has been added as {name}")
            if not is_code:
                return
        files.place(name, content, is_code)
        # A broadcast cannot be empty.
        self._files.append((name, self._application.broadcast(b" " + content), is_code))

    def addFile(self, path: str | os.PathLike[str], recursive: bool = False) -> None:
        path = os.fspath(path).rstrip("/")
        local = path.removeprefix("file://")
        if not os.path.isdir(local):
            self._add(path, os.path.basename(path))
        elif not recursive:
            raise ValueError(f"{path} is a folder; pass recursive=True")
        for folder, _, names in os.walk(local):
            for file in (os.path.join(folder, name) for name in sorted(names)):
                self._add(file, os.path.relpath(file, os.path.dirname(os.path.abspath(local))))
        self.listFiles.append(path)

    def addPyFile(self, path: str | os.PathLike[str]) -> None:
        self._add(os.fspath(path), os.path.basename(path), is_code=True)
        self.listFiles.append(os.fspath(path))

    def setCheckpointDir(self, dirName: str | os.PathLike[str]) -> None:
        self._application.set_checkpoint_dir(os.fspath(dirName))

    def getCheckpointDir(self) -> str | None:
        return self._application.checkpoint_dir()

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterable[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        return [result for part in rdd._run(partitionFunc, partitions) for result in part]

    def setLocalProperty(self, key: str, value: str | None) -> None:
        self._thread.properties.pop(key, None)
        if value is not None:
            self._thread.properties[key] = value
        if key == "spark.jobGroup.id":
            _engine.set_job_group(value or "")

    def getLocalProperty(self, key: str) -> str | None:
        return self._thread.properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def cancelJobGroup(self, groupId: str) -> None:
        self._application.cancel_group(groupId)

    def cancelAllJobs(self) -> None:
        self._application.cancel_group(None)

    hadoopFile = needs_jvm("hadoopFile")
    hadoopRDD = needs_jvm("hadoopRDD")
    newAPIHadoopFile = needs_jvm("newAPIHadoopFile")
    newAPIHadoopRDD = needs_jvm("newAPIHadoopRDD")
    getSystemProperty = needs_jvm("getSystemProperty")
    setSystemProperty = needs_jvm("setSystemProperty")
    statusTracker = needs_jvm("statusTracker")
    addArchive = needs_jvm("addArchive")
    listArchives = property(needs_jvm("listArchives"))
    addJobTag = needs_jvm("addJobTag")
    removeJobTag = needs_jvm("removeJobTag")
    getJobTags = needs_jvm("getJobTags")
    clearJobTags = needs_jvm("clearJobTags")
    cancelJobsWithTag = needs_jvm("cancelJobsWithTag")
    show_profiles = needs_jvm("show_profiles")
    dump_profiles = needs_jvm("dump_profiles")
