"""The TaskContext class, which tells a function about the task that it runs in."""

from typing import ClassVar


class TaskContext:
    """Describes a running task. A function gets that of its own task from `TaskContext.get()`."""

    _current: ClassVar["TaskContext | None"] = None

    def __init__(
        self, stage: int, partition: int, attempt: int, attempt_id: int, properties: dict[str, str]
    ) -> None:
        self._stage = stage
        self._partition = partition
        self._attempt = attempt
        self._attempt_id = attempt_id
        self._properties = properties

    @classmethod
    def get(cls) -> "TaskContext | None":
        """Returns the context of the task that is running, or None on the driver."""
        return cls._current

    def stageId(self) -> int:
        """Returns the number of the task's stage, as the web UI shows it."""
        return self._stage

    def partitionId(self) -> int:
        """Returns the index of the partition that the task computes, in its stage's last RDD."""
        return self._partition

    def attemptNumber(self) -> int:
        """Returns 0 for the first attempt at this task, and one more for each further attempt."""
        return self._attempt

    def taskAttemptId(self) -> int:
        """Returns a number that no other attempt at any task of this application has."""
        return self._attempt_id

    def getLocalProperty(self, key: str) -> str | None:
        """Returns what the job's thread had set with `SparkContext.setLocalProperty`, or None."""
        return self._properties.get(key)

    def cpus(self) -> int:
        """Returns the number of cores that the task is given, which is always 1."""
        return 1

    def resources(self) -> dict[str, object]:
        """Returns an empty dict, since Iskra assigns no resources such as GPUs to tasks."""
        return {}
