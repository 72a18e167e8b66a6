"""The SparkContext class, with PySpark's methods and parameter names."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, TypeVar

from iskra import _jvm, _narrow, _sources, accumulators, broadcast
from iskra._keys import hash_seed
from iskra._operations._checks import checked_partitions, unsupported
from iskra._plan import Plan, Planner
from iskra._runtime import _draws, _driver, _locations, _settings
from iskra._runtime._environment import TaskEnvironment
from iskra.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam
from iskra.broadcast import Broadcast
from iskra.conf import SparkConf
from iskra.rdd import RDD
from iskra.status import StatusTracker
from iskra.taskcontext import TaskContext

if TYPE_CHECKING:
    from iskra.sql.session import SparkSession

T = TypeVar("T")
U = TypeVar("U")

_EXECUTOR_ENV = "spark.executorEnv."
_JOB_TAGS = "spark.job.tags"
SPARK_VERSION = "4.1.2"  # The release whose API and answers Iskra follows.


def _exit_on_sigterm(number: int, _: object) -> None:
    """Turns SIGTERM, as from Kubernetes, into an ordinary exit, which stops the executors too."""
    _driver.note_sigterm()
    if (
        SparkContext._active_spark_context
        and SparkContext._active_spark_context._process == os.getpid()
    ):
        SparkContext._active_spark_context._application.note_failure("the driver got SIGTERM")
    sys.exit(128 + number)


def exit_cleanly_on_sigterm() -> None:
    """Is for Iskra's own use. It installs the handler above, unless the program has its own."""
    if (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    ):
        signal.signal(signal.SIGTERM, _exit_on_sigterm)


class SparkContext:
    """An application: it starts the executors, makes RDDs, and runs their jobs.

        with SparkContext("local[4]", "lengths") as sc:
            print(sc.textFile("books").map(len).sum())

    A process can have one running context at a time, which all of its threads may use. The context
    stops at `stop`, at the end of its `with` block, or when the process exits.

    A path to read may be a file, a folder, a pattern such as "logs/*.gz", or several of those with
    commas between them, and may be a URL of an object store. The files are listed when the RDD is
    made, so a path that does not exist raises an `iskra.Error` then.

    Attributes:
        master: The master URL, such as "local[*]".
        appName: The name under which the web UI and the history show the application.
        applicationId: The id under which they show it.
        uiWebUrl: The address of the web UI, or None if it is off.
        version: The version of Spark whose API this is. `iskra.__version__` is Iskra's own.
        startTime: When the context was made, in milliseconds since 1970.
        listFiles: The URLs of the files that have been added.
    """

    # Libraries look for the running context under this name.
    _active_spark_context: ClassVar[SparkContext | None] = None
    _lock = threading.RLock()  # It guards `_active_spark_context`.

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
        """Starts an application.

        The settings are those of `iskra submit`, overridden by `conf`, and then by `master` and
        `appName`. The default master is "local[*]". Each of `pyFiles` is added as by `addPyFile`,
        and `environment` holds variables for the workers. `batchSize` and `serializer` are ignored.

        Raises ConfigError for a setting that is malformed or cannot be met, ValueError if another
        context is running, and RuntimeError inside a task.
        """
        if TaskContext.get():
            raise RuntimeError("a SparkContext can be made only on the driver")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        for key, value in (("master", master), ("app.name", appName), ("home", sparkHome)):
            if value:
                self._conf.set(f"spark.{key}", value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", "local[*]")
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "python")
        is_in_pod = "ISKRA_JOB_FILE" in os.environ
        self._conf.set("spark.submit.deployMode", "cluster" if is_in_pod else "client")
        self.master = self._conf.get("spark.master", "")
        self.appName = self._conf.get("spark.app.name", "")
        self.sparkHome = self._conf.get("spark.home")
        self.version = SPARK_VERSION
        self.pythonVer = "{}.{}".format(*sys.version_info)
        self.pythonExec = sys.executable
        self._session: SparkSession | None = None
        self._jvm = _jvm.JVM
        self._gateway = _jvm.GATEWAY
        self._jsc: _jvm.JavaContext | None = _jvm.JavaContext(
            self._conf, lambda: self.defaultParallelism
        )
        self.startTime = int(time.time() * 1000)
        self.resources: dict[str, object] = {}
        self.listFiles: list[str] = []
        _settings.refuse_unmet(self._conf)
        self._start()
        self.applicationId = self._application.id()
        self._conf.set("spark.app.id", self.applicationId)
        self.uiWebUrl = self._application.ui_url()
        for path in filter(
            None, [*self._conf.get("spark.submit.pyFiles", "").split(","), *(pyFiles or ())]
        ):
            self.addPyFile(path)
        for path in _settings.paths_in(self._conf, "spark.files"):
            self._environment.files.add_file(*_locations.split_name(path))
            self._list_file(path)
        for path in _settings.paths_in(self._conf, "spark.archives"):
            self.addArchive(path)

    def _start(self) -> None:
        """Starts the engine, becomes the active context, and arranges to be stopped at exit."""
        variables = {
            key.removeprefix(_EXECUTOR_ENV): value
            for key, value in self._conf.getAll()
            if key.startswith(_EXECUTOR_ENV)
        }
        # With the driver's seed, a string has the same hash in the driver and in every worker.
        requested_seed = variables.get("PYTHONHASHSEED")
        variables["PYTHONHASHSEED"] = hash_seed() or "0"
        # A task has one core, so NumPy and its like must not start a thread for each of the node's.
        variables.setdefault("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
        with self._lock:
            if SparkContext._active_spark_context:
                raise ValueError(
                    "a SparkContext is running already; stop it, or use SparkContext.getOrCreate()"
                )
            self._application = _driver.Application(dict(self._conf.getAll()))
            SparkContext._active_spark_context = self
        self._process = os.getpid()
        _draws.follow(self._application.retry_token)
        self._application.add_job_check(accumulators.add_terms_on_driver)
        self._environment = TaskEnvironment(self._conf, variables, self._application)
        self._planner = Planner(self._application, self._environment)
        atexit.register(self.stop)
        exit_cleanly_on_sigterm()
        _settings.warn_of_unused(self._application.setting_names())
        if requested_seed not in (None, variables["PYTHONHASHSEED"]):
            _driver.warn(
                f"{_EXECUTOR_ENV}PYTHONHASHSEED has no effect; set that variable for the driver"
            )

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        """Returns the running context and ignores `conf`, or else starts a context with `conf`."""
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """Cancels the running jobs and ends the executors. Another context may start afterwards.

        If an exception is on its way out of the program, the application is recorded as failed.
        A second call does nothing, and neither does a call in a forked child of the driver.
        """
        if os.getpid() != self._process:  # A forked child has none of the engine's threads.
            return
        # In a `finally` or a `with`, the exception is still being handled. At exit, the interpreter
        # has printed it and left it in `last_value`, where a shell leaves harmless ones too.
        uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
        self._note_failure(sys.exc_info()[1] or uncaught)
        self._application.stop()
        self._environment.files.remove()
        atexit.unregister(self.stop)
        with self._lock:
            if SparkContext._active_spark_context is self:
                SparkContext._active_spark_context = self._jsc = None
                accumulators.forget_all()

    def _note_failure(self, error: BaseException | None) -> None:
        """Has the application recorded as failed, if the exception stands for a failure."""
        is_clean_exit = isinstance(error, SystemExit) and error.code in (None, 0)
        if error is None or is_clean_exit or isinstance(error, GeneratorExit):
            return
        if os.getpid() != self._process:
            return
        text = "".join(traceback.format_exception_only(type(error), error)).strip()
        self._application.note_failure(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise RuntimeError(
            "a task's function refers to the SparkContext, which only the driver can use"
        )

    # Settings.

    def getConf(self) -> SparkConf:
        """Returns a copy of the context's settings. Changing the copy has no effect."""
        return SparkConf(False).setAll(self._conf.getAll())

    def sparkUser(self) -> str:
        """Returns the login name of the user who runs the driver."""
        import getpass  # At the top, this import would slow the start of every worker.

        return getpass.getuser()

    def setLogLevel(self, logLevel: str) -> None:
        """Sets the least level of the messages that the driver logs.

        It is ALL, TRACE, DEBUG, INFO, WARN, ERROR, FATAL or OFF, in either case. Raises ValueError
        for any other.
        """
        if logLevel.upper() not in _jvm.LEVELS:
            raise ValueError(f"the log level is one of {', '.join(_jvm.LEVELS)}, not {logLevel!r}")
        _driver.set_log_level(_jvm.LEVELS[logLevel.upper()])

    @property
    def environment(self) -> dict[str, str]:
        """The variables that tasks find in `os.environ`. A change applies to later jobs."""
        return self._environment.variables

    @environment.setter
    def environment(self, variables: dict[str, str]) -> None:
        self._environment.variables = variables

    @property
    def defaultParallelism(self) -> int:
        """The number of partitions that `parallelize` and `range` make unless they are told."""
        return self._application.default_parallelism()

    @property
    def defaultMinPartitions(self) -> int:
        """The default `minPartitions` of the methods that read files. It is at most 2."""
        return min(self.defaultParallelism, 2)

    def setCheckpointDir(self, dirName: str | os.PathLike[str]) -> None:
        """Chooses where `RDD.checkpoint` writes. All executors must be able to reach the folder."""
        self._application.set_checkpoint_dir(os.fspath(dirName))

    def getCheckpointDir(self) -> str | None:
        """Returns this application's own folder inside the chosen one, or None if none is set."""
        return self._application.checkpoint_dir()

    # RDDs of the driver's own data.

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """Returns an RDD of the items of `c`, in order, in `numSlices` partitions.

        The items are copied now, so a later change to `c` has no effect. A `range` travels as its
        bounds, whatever its length. Raises ValueError if `numSlices` is not positive.
        """
        count = checked_partitions(self.defaultParallelism if numSlices is None else int(numSlices))
        return RDD(self, _sources.plan_collection(self._planner, c, count))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        """Returns an RDD of the integers of `range(start, end, step)`.

        Without `end`, they go from 0 to just before `start`.
        """
        numbers = range(0, start, step) if end is None else range(start, end, step)
        return self.parallelize(numbers, numSlices)

    def emptyRDD(self) -> RDD[Any]:
        """Returns an RDD that has no partitions, and so no records."""
        return RDD(self, _sources.plan_empty(self._planner))

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        """Is like `RDD.union`, for any number of RDDs. For none, it returns an empty RDD."""
        if not rdds:
            return self.emptyRDD()
        return RDD(rdds[0].ctx, _narrow.plan_union([rdd._plan for rdd in rdds]))

    # RDDs of files.

    def _min_partitions(self, requested: int | None) -> int:
        return checked_partitions(requested or self.defaultMinPartitions)

    def _rdd_of(self, node: _driver.Node) -> RDD[Any]:
        return RDD(self, Plan(self._planner, node))

    def textFile(
        self,
        name: str | os.PathLike[str],
        minPartitions: int | None = None,
        use_unicode: bool = True,
    ) -> RDD[str]:
        """Returns an RDD of the files' lines, without their line ends.

        A file whose name ends like that of a compressed file, as in ".gz", is decompressed. Invalid
        UTF-8 becomes U+FFFD. With `use_unicode=False`, the lines are `bytes` and stay as they are.
        """
        path, count = os.fspath(name), self._min_partitions(minPartitions)
        delimiter = _settings.record_delimiter(self._conf)
        return self._rdd_of(self._application.text_file(path, count, use_unicode, delimiter))

    def wholeTextFiles(
        self,
        path: str | os.PathLike[str],
        minPartitions: int | None = None,
        use_unicode: bool = True,
    ) -> RDD[tuple[str, str]]:
        """Returns an RDD of `(URL, text)` for each file, which must fit in a task's memory.

        Files are decompressed as by `textFile`. With `use_unicode=False`, both parts are `bytes`.
        """
        node = self._application.whole_files(
            os.fspath(path), self._min_partitions(minPartitions), use_unicode, is_binary=False
        )
        texts = self._rdd_of(node)
        return texts if use_unicode else texts.map(lambda pair: (pair[0].encode(), pair[1]))

    def binaryFiles(
        self, path: str | os.PathLike[str], minPartitions: int | None = None
    ) -> RDD[tuple[str, bytes]]:
        """Returns an RDD of `(URL, bytes)` for each file. No file is decompressed."""
        node = self._application.whole_files(
            os.fspath(path), self._min_partitions(minPartitions), as_text=False, is_binary=True
        )
        return self._rdd_of(node)

    def binaryRecords(self, path: str | os.PathLike[str], recordLength: int) -> RDD[bytes]:
        """Returns an RDD of the files' bytes, in pieces of `recordLength`.

        Raises ValueError unless that length is from 1 byte to 1 GiB.
        """
        if not 0 < recordLength <= 1 << 30:
            raise ValueError(f"a record has from 1 byte to 1 GiB, not {recordLength}")
        return self._rdd_of(self._application.binary_records(os.fspath(path), recordLength))

    def pickleFile(
        self, name: str | os.PathLike[str], minPartitions: int | None = None
    ) -> RDD[Any]:
        """Returns an RDD of the records that `RDD.saveAsPickleFile` has saved.

        Loading a pickle can run any code, so read only files that you trust.
        """
        path, count = os.fspath(name), self._min_partitions(minPartitions)
        return RDD(self, _sources.plan_pickle_file(self._planner, path, count))

    def sequenceFile(
        self,
        path: str | os.PathLike[str],
        keyClass: str | None = None,
        valueClass: str | None = None,
        keyConverter: str | None = None,
        valueConverter: str | None = None,
        minSplits: int | None = None,
        batchSize: int = 0,
    ) -> RDD[tuple[Any, Any]]:
        """Returns an RDD of the keys and values in Hadoop SequenceFiles.

        They may be numbers, booleans, strings, bytes or None. The first file's header gives their
        types, so `keyClass` and `valueClass` are ignored, as is `batchSize`. Raises
        NotImplementedError if a converter is named.
        """
        if keyConverter or valueConverter:
            raise unsupported("a converter")
        paths = os.fspath(path)
        non_empty = [name for name, size in _driver.list_files(paths) if size]
        if not non_empty:
            return self.emptyRDD()
        count = self._min_partitions(minSplits)
        return RDD(self, _sources.plan_sequence_file(self._planner, paths, count, non_empty[0]))

    # What tasks share with the driver.

    def broadcast(self, value: T) -> Broadcast[T]:
        """Pickles `value` now, and returns a handle through which tasks can read it.

        A worker fetches the value once, whereas a value that a function refers to directly travels
        with each task. Raises PicklingError if the value cannot be pickled.
        """
        made = broadcast.create(value, self._application.broadcast)
        self._planner.definitions.refresh(made._classes)
        return made

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """Returns a total that starts as `value`, to which tasks can add.

        `accum_param` says how to add. Without it, raises TypeError unless `value` is an int, a
        float or a complex number.
        """
        if accum_param is None:
            if not isinstance(value, int | float | complex):
                raise TypeError(f"an accumulator of {type(value)} needs an AccumulatorParam")
            accum_param = AddingAccumulatorParam(type(value)())
        return accumulators.create(self._application, value, accum_param)

    def addFile(self, path: str | os.PathLike[str], recursive: bool = False) -> None:
        """Reads a file now, and gives a copy to later tasks at `SparkFiles.get(its base name)`.

        With `recursive`, the path may be a local folder. Raises ValueError for a folder otherwise,
        or if a file with other content has been added under the same name.
        """
        path = os.fspath(path).rstrip("/")
        local = path.removeprefix("file://")
        if not os.path.isdir(local):
            self._environment.files.add_file(path, os.path.basename(path))
        elif not recursive:
            raise ValueError(f"{path} is a folder; pass recursive=True")
        for folder, _, names in os.walk(local):
            for file in (os.path.join(folder, name) for name in sorted(names)):
                name = os.path.relpath(file, os.path.dirname(os.path.abspath(local)))
                self._environment.files.add_file(file, name)
        self._list_file(path)

    def _list_file(self, location: str) -> None:
        if (url := _locations.url_of(location)) not in self.listFiles:
            self.listFiles.append(url)

    def addPyFile(self, path: str | os.PathLike[str]) -> None:
        """Is like `addFile`, and also lets the driver and later tasks import from the file.

        The file is a module, or an archive of modules that ends in ".zip", ".egg" or ".whl".
        """
        self._environment.files.add_file(os.fspath(path), os.path.basename(path), is_code=True)
        self._list_file(os.fspath(path))

    def addArchive(self, path: str | os.PathLike[str]) -> None:
        """Unpacks an archive now, and gives later tasks its folder at `SparkFiles.get(its name)`.

        The archive is a zip or a tar file, or a URL of one. Its name is its base name, or NAME if
        the path ends in "#NAME". Adding it again does nothing. Raises ValueError if something else
        has that name, and IoError if the archive is damaged or would write outside its folder.
        """
        self._environment.files.add_archive(os.fspath(path))

    @property
    def listArchives(self) -> list[str]:
        """The URLs of the archives that have been added."""
        return list(self._environment.files.archives.values())

    # Jobs.

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterable[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """Calls `partitionFunc` on each of the partitions, and returns one list of all it yields.

        By default it runs on all partitions. Raises ValueError for an index that the RDD lacks.
        `allowLocal` is ignored.
        """
        return [result for part in rdd._plan.run_job(partitionFunc, partitions) for result in part]

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """Sets a property for the jobs that this thread starts, or removes it if `value` is None.

        Their tasks read it with `TaskContext.getLocalProperty`. A new thread starts with none,
        unless it is an `InheritableThread`.
        """
        properties = self._environment.local_properties
        properties.pop(key, None)
        if value is not None:
            properties[key] = value
        if key == "spark.jobGroup.id":
            _driver.set_job_group(value or "")
        if key == "spark.job.description":
            _driver.set_job_description(str(value or ""))
        if key == _JOB_TAGS:
            _driver.set_job_tags(self.getJobTags())

    def getLocalProperty(self, key: str) -> str | None:
        """Returns a property that this thread has set, or None."""
        return self._environment.local_properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        """Sets this thread's local property `spark.job.description`."""
        self.setLocalProperty("spark.job.description", value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        """Sets this thread's local property `spark.job.interruptOnCancel`.

        Iskra ends the worker of a cancelled task whatever that property says.
        """
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        """Puts the jobs that this thread starts from now on into a group, for `cancelJobGroup`."""
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def cancelJobGroup(self, groupId: str) -> None:
        """Cancels the group's running jobs. Each action that waits for one raises JobCancelled."""
        self._application.cancel_jobs(groupId)

    def addJobTag(self, tag: str) -> None:
        """Gives a tag to the jobs that this thread starts from now on, for `cancelJobsWithTag`.

        Raises ValueError if the tag is empty or holds a comma.
        """
        if not tag or "," in tag:
            raise ValueError(f"a job's tag cannot be empty or hold a comma: {tag!r}")
        self.setLocalProperty(_JOB_TAGS, ",".join(sorted(self.getJobTags() | {tag})))

    def removeJobTag(self, tag: str) -> None:
        """Undoes `addJobTag` for the jobs that this thread starts from now on."""
        self.setLocalProperty(_JOB_TAGS, ",".join(sorted(self.getJobTags() - {tag})) or None)

    def getJobTags(self) -> set[str]:
        """Returns the tags that this thread gives to its jobs."""
        return set(filter(None, (self.getLocalProperty(_JOB_TAGS) or "").split(",")))

    def clearJobTags(self) -> None:
        """Removes all tags from the jobs that this thread starts from now on."""
        self.setLocalProperty(_JOB_TAGS, None)

    def cancelJobsWithTag(self, tag: str) -> None:
        """Cancels the running jobs that have the tag. Their actions raise JobCancelled."""
        # The youngest go first, so that none gets the slots of an older one.
        for number, job in reversed(self._application.statuses.jobs().items()):
            if job.status == "RUNNING" and tag in job.tags:
                self._application.cancel_job(number)

    def statusTracker(self) -> StatusTracker:
        """Returns an object that tells how far the jobs and their stages are."""
        return StatusTracker(self._application.statuses)

    def cancelAllJobs(self) -> None:
        """Cancels all running jobs. Each action that waits for one raises JobCancelled."""
        self._application.cancel_jobs(None)

    # PySpark's methods that Iskra lacks.

    def hadoopFile(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's input formats need a JVM."""
        raise unsupported("hadoopFile")

    def hadoopRDD(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's input formats need a JVM."""
        raise unsupported("hadoopRDD")

    def newAPIHadoopFile(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's input formats need a JVM."""
        raise unsupported("newAPIHadoopFile")

    def newAPIHadoopRDD(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Hadoop's input formats need a JVM."""
        raise unsupported("newAPIHadoopRDD")

    @classmethod
    def getSystemProperty(cls, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since system properties belong to a JVM."""
        raise unsupported("getSystemProperty")

    @classmethod
    def setSystemProperty(cls, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since system properties belong to a JVM."""
        raise unsupported("setSystemProperty")

    def show_profiles(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Iskra has no profiler."""
        raise unsupported("show_profiles")

    def dump_profiles(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError, since Iskra has no profiler."""
        raise unsupported("dump_profiles")
