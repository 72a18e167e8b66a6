{{- /* A field of a schedule as a pattern, from the pattern of one of its values. */ -}}
{{- define "iskra.scheduleField" -}}
{{- $range := printf "([*?]|(%s)(-(%s))?)(/0*[1-9][0-9]{0,5})?" . . -}}
{{ $range }}(,{{ $range }})*
{{- end -}}

{{- if .Values.installCRD -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iskracronjobs.iskra.dev
  {{- include "iskra.definitionMetadata" . | nindent 2 }}
spec:
  group: iskra.dev
  scope: Namespaced
  names:
    kind: IskraCronJob
    listKind: IskraCronJobList
    plural: iskracronjobs
    singular: iskracronjob
    shortNames: [icj]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Schedule, type: string, jsonPath: .spec.schedule}
        - {name: Time Zone, type: string, jsonPath: .spec.timeZone}
        - {name: Status, type: string, jsonPath: .status.reason}
        - {name: Last Schedule, type: date, jsonPath: .status.lastScheduleTime}
        - {name: Next, type: string, jsonPath: .status.nextScheduleTime}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Active, type: string, jsonPath: ".status.active[*].name", priority: 1}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: Creates an IskraJob at each time of a schedule.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 52
              message: the name must have at most 52 characters, because its runs' names add to it
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: When to run what. The fields mean what they do in a batch/v1 CronJob.
              type: object
              required: [schedule, jobTemplate]
              properties:
                schedule:
                  description: Minute, hour, day of the month, month and day of the week, such as "0 2 * * *"; or @daily and the like.
                  type: string
                  maxLength: 512
                  x-kubernetes-validations:
                    - rule: "!self.contains('TZ=')"
                      message: give the zone in timeZone
                    {{- $fields := list }}
                    {{- range list "0*[1-5]?[0-9]" "0*(1?[0-9]|2[0-3])" "0*([1-9]|[12][0-9]|3[01])" "0*([1-9]|1[0-2])|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec" "0*[0-6]|sun|mon|tue|wed|thu|fri|sat" }}
                    {{- $fields = append $fields (include "iskra.scheduleField" .) }}
                    {{- end }}
                    - rule: >-
                        self.matches(r'(?i)^\s*(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|{{ join "[ \\t]+" $fields }})\s*$')
                      message: >-
                        a schedule has five fields, which are the minute (0-59), hour (0-23), day of the month (1-31),
                        month (1-12) and day of the week (0-6, from Sunday); or it is @hourly, @daily, @weekly, @monthly or @yearly
                timeZone:
                  description: The zone in which the schedule is read, such as Europe/Berlin. By default, UTC.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    # The API server fails the second half for a zone that it does not know.
                    - rule: >-
                        self.matches('^[A-Z][-+_/A-Za-z0-9]*$') && self != 'Local' &&
                        timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0
                      message: give the name of a time zone, such as Europe/Berlin
                concurrencyPolicy:
                  description: >-
                    What happens when a run is due and an earlier one has not ended. With Allow both
                    run, with Forbid the new one waits, and with Replace the earlier one is deleted.
                  type: string
                  enum: [Allow, Forbid, Replace]
                  default: Allow
                startingDeadlineSeconds:
                  description: A run that cannot start within this time is left out. By default it starts however late.
                  {{- include "iskra.seconds" 0 | nindent 18 }}
                suspend:
                  description: While true, no run starts. Those that have started go on.
                  type: boolean
                  default: false
                {{- range $kind, $limit := dict "successful" 3 "failed" 1 }}
                {{ $kind }}JobsHistoryLimit:
                  description: How many {{ $kind }} runs are kept, with their drivers' logs.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                  default: {{ $limit }}
                {{- end }}
                jobTemplate:
                  description: The IskraJob of each run.
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      description: Of each run.
                      type: object
                      properties:
                        labels: {description: Its labels., type: object, additionalProperties: {type: string}}
                        annotations: {description: Its annotations., type: object, additionalProperties: {type: string}}
                    spec: {{- include "iskra.spec" (dict "root" . "isTemplate" true) | nindent 22 }}
            status:
              description: What the operator last saw. Nothing else writes it.
              type: object
              properties:
                reason:
                  description: Scheduled, Suspended, RunActive, Replacing, Missed, RunNotCreated or InvalidSchedule.
                  type: string
                message: {description: The same in full., type: string}
                active:
                  description: The runs that have not ended, or whose driver has yet to stop.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: Of the IskraJob., type: string}
                      uid: {description: Of the IskraJob., type: string}
                lastScheduleTime: {description: The time of the last scheduled run., type: string, format: date-time}
                lastSuccessfulTime: {description: When a run was last Complete., type: string, format: date-time}
                nextScheduleTime: {description: The time of the next run. It is past while that run waits., type: string, format: date-time}
                observedGeneration: {description: The metadata.generation that this status describes., type: integer, format: int64}
{{- end }}
