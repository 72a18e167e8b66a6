{{/* The schema of an IskraJob's status. */}}

{{- define "iskra.status" -}}
description: What the operator last saw. Nothing else writes it.
type: object
properties:
  phase:
    description: Pending, Running, Suspended, Complete or Failed. The last two are final.
    type: string
  reason:
    description: What the job waits for, or how it ended, in one word.
    type: string
  message:
    description: The same in full. For a failure, its cause.
    type: string
  waitingFor:
    description: What holds the job up, short enough for a column.
    type: string
  driverPod:
    description: The current or last attempt's driver; absent between attempts. It stays, with its log, until the job is deleted.
    type: string
  exitCode:
    description: The driver's, if the job has ended with its exit.
    type: integer
    format: int32
  attempts:
    description: How many drivers the job has had.
    type: integer
    format: int32
  failures:
    description: How many of them failed. One that was suspended or yielded did not.
    type: integer
    format: int32
  restartable:
    description: >-
      Whether the driver has reported that its saves are safe to retry, and has started no foreach.
      Without backoffLimit, it is then started again after a disruption.
    type: boolean
  lastFailure:
    description: The last failure that left the job to be retried.
    type: object
    properties:
      reason: {description: "Why, in one word.", type: string}
      message: {description: "Why, in full.", type: string}
      driverPod: {description: The pod that has its log., type: string}
      time: {description: When it was recorded., type: string, format: date-time}
  executors:
    description: The executor pods of the current attempt.
    type: object
    properties:
      pending: {description: Created but not yet running., type: integer, format: int32}
      running: {description: Running., type: integer, format: int32}
  startTime:
    description: When the operator took the job up, or last resumed it.
    type: string
    format: date-time
  completionTime:
    description: When the operator recorded the job as Complete or Failed.
    type: string
    format: date-time
  lastProgressTime:
    description: When the phase or the number of finished tasks last changed.
    type: string
    format: date-time
  waitingSince:
    description: When the wait began that spec.startDeadlineSeconds bounds, if the job is in one.
    type: string
    format: date-time
  priority:
    description: That of the driver's pod. When room is short, a job with a higher one goes first.
    type: integer
    format: int32
  eventLog:
    description: The folder with the event log and the logs of the last driver that has reported one.
    type: string
  observedGeneration:
    description: The metadata.generation that this status describes.
    type: integer
    format: int64
  progress:
    description: The driver's last report. Totals grow as the program starts more actions.
    type: object
    properties:
      stagesDone: {description: Stages that have finished., type: integer}
      stages: {description: Stages so far., type: integer}
      tasksDone: {description: Tasks that have finished., type: integer, format: int64}
      tasks: {description: Tasks so far., type: integer, format: int64}
      executors: {description: Executors connected to the driver., type: integer}
      resumed: {description: "What was taken up from an earlier attempt, and why anything was not.", type: string}
      executorsLost: {description: Executors that have failed or were taken away., type: integer}
      losses:
        description: The last five of those.
        type: array
        items:
          type: object
          properties:
            executor: {description: Its id., type: integer}
            cause: {description: What became of it., type: string}
  conditions:
    description: >-
      Complete or Failed appears, as True, only when the job has ended for good. Running,
      ExecutorsStarted and Suspended appear when first True, and DriverAuthorized when first False.
      A job that Kueue manages has Admitted.
    type: array
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [type]
    items:
      type: object
      required: [type, status]
      properties:
        type: {description: Which condition it is., type: string}
        status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
        reason: {description: "Why, in one word.", type: string}
        message: {description: "Why, in full.", type: string}
        observedGeneration: {description: The generation that it describes., type: integer, format: int64}
        lastTransitionTime: {description: When it was set., type: string, format: date-time}
{{- end }}
