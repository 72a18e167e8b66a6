from typing import ClassVar


class TaskContext:
    """The task that a function runs in."""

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
        """None on the driver."""
        return cls._current

    def stageId(self) -> int:
        return self._stage

    def partitionId(self) -> int:
        return self._partition

    def attemptNumber(self) -> int:
        return self._attempt

    def taskAttemptId(self) -> int:
        return self._attempt_id

    def getLocalProperty(self, key: str) -> str | None:
        return self._properties.get(key)

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, object]:
        return {}
