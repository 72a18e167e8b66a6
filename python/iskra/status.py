"""The progress of jobs and stages, as `SparkContext.statusTracker` gives it."""

from typing import NamedTuple

from iskra._runtime._driver import JobStatuses


class SparkJobInfo(NamedTuple):
    """A job's id, the ids of its stages, and its status: RUNNING, SUCCEEDED or FAILED."""

    jobId: int
    stageIds: list[int]
    status: str


class SparkStageInfo(NamedTuple):
    """How far a stage is. It has a task for each partition, however those are packed."""

    stageId: int
    currentAttemptId: int
    name: str
    numTasks: int
    numActiveTasks: int
    numCompletedTasks: int
    numFailedTasks: int


class StatusTracker:
    """Tells of the jobs that run, and of the last 1,000 others. Any thread may call it."""

    def __init__(self, statuses: JobStatuses) -> None:
        self._statuses = statuses

    def getJobIdsForGroup(self, jobGroup: str | None = None) -> list[int]:
        """Returns the ids of a group's jobs, or of those in no group, the latest first."""
        jobs = reversed(self._statuses.jobs().items())
        return [number for number, job in jobs if job.group == (jobGroup or "")]

    def getActiveStageIds(self) -> list[int]:
        """Returns the ids of the stages that are running."""
        return self._statuses.active_stages()

    def getActiveJobsIds(self) -> list[int]:
        """Returns the ids of the jobs that are running."""
        return [number for number, job in self._statuses.jobs().items() if job.status == "RUNNING"]

    def getJobInfo(self, jobId: int) -> SparkJobInfo | None:
        """Returns a job's state, or None if it is not known."""
        job = self._statuses.job(jobId)
        return SparkJobInfo(jobId, job.stages, job.status) if job else None

    def getStageInfo(self, stageId: int) -> SparkStageInfo | None:
        """Returns a stage's state, or None if it is not known."""
        if not (stage := self._statuses.stage(stageId)):
            return None
        counts = stage.tasks, stage.active, stage.completed, stage.failed
        return SparkStageInfo(stageId, max(stage.starts - 1, 0), stage.name, *counts)
