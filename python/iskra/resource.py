"""PySpark's resource profiles, as far as they ask for what every task has: one core."""

from typing import Self

from iskra._missing import refusal

__all__ = ["ResourceProfile", "ResourceProfileBuilder", "TaskResourceRequests"]

_WAY = "Each task has one core, and the settings of the job choose what executors have"


class ResourceProfile:
    """What `RDD.withResources` takes."""


class TaskResourceRequests:
    """What a task needs. Anything but one core raises NotImplementedError."""

    def cpus(self, amount: int) -> Self:
        """Asks for this many cores."""
        if amount != 1:
            raise refusal(f"A task with {amount} cores", _WAY)
        return self

    def resource(self, resourceName: str, amount: float) -> Self:
        """Asks for devices, such as GPUs."""
        if amount:
            raise refusal(f"A task with a {resourceName} of its own", _WAY)
        return self


class ResourceProfileBuilder:
    """Makes a ResourceProfile."""

    def require(self, resourceRequest: TaskResourceRequests) -> Self:
        """Adds the requests."""
        return self

    @property
    def build(self) -> ResourceProfile:
        """The profile."""
        return ResourceProfile()
