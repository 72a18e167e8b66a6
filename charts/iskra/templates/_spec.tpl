{{/*
The schema of an IskraJob's spec, from (dict "root" $ "isTemplate" BOOL). A template is that of an
IskraCronJob. In v1, a field may be added, and none renamed or removed.
*/}}

{{- define "iskra.spec" -}}
{{- if .isTemplate -}}
description: The spec of each run. A change applies from the next run on.
{{- else -}}
description: >-
  What to run. Only suspend, backoffLimit, the deadlines and the time to live can be changed; to run
  again, delete the job and create it anew.
{{- end }}
type: object
x-kubernetes-validations:
  - rule: "has(self.program) != has(self.script)"
    message: a job needs either program or script
  {{- if .isTemplate }}
  - rule: "!has(self.upload) && self.deployMode != 'client'"
    message: nobody is there to send a scheduled program or to be its client; put the program in an image, on a volume or at a URL
  {{- else }}
  {{- range list "image" "program" "script" "args" "conf" "env" "envFrom" "volumes" "serviceAccountName" "deployMode" "upload" "driver" "executors" }}
  - rule: "has(self.{{ . }}) ? has(oldSelf.{{ . }}) && self.{{ . }} == oldSelf.{{ . }} : !has(oldSelf.{{ . }})"
    message: {{ . }} cannot be changed; delete the job and create it anew
  {{- end }}
  {{- $once := "((!has(self.backoffLimit) || self.backoffLimit == 0) && !self.suspend)" }}
  - rule: >-
      !has(self.upload) || {{ $once }} ||
      (has(self.conf) && 'iskra.resume.dir' in self.conf && self.conf['iskra.resume.dir'] != '') ||
      (has(self.executors.shuffleVolume) && has(self.executors.shuffleVolume.sharedClaim))
    message: a program that is sent along runs once unless the job can keep it, so backoffLimit and suspend need iskra.resume.dir or a sharedClaim
  - rule: "self.deployMode != 'client' || {{ $once }}"
    message: the operator cannot start a client again, so backoffLimit and suspend need deployMode cluster
  {{- end }}
properties:
  image:
    description: The image of the driver and of the executors. By default, the installation's.
    type: string
    minLength: 1
  program:
    description: A program built with Iskra, or a .py file. A name on the image's PATH, a path in the image or on a volume, or a URL in an object store or HDFS.
    type: string
    minLength: 1
  script:
    description: A Python program, in place of program. The default image is then the one with Python.
    type: string
    minLength: 1
    maxLength: 120000
    x-kubernetes-validations:
      - rule: "size(bytes(self)) <= 120000"
        message: a script has at most 120,000 bytes; put a longer one on a volume or a store
  args:
    description: The program's arguments. They arrive as written; $(NAME) is not expanded.
    type: array
    items: {type: string}
  conf:
    description: Iskra's settings, as --conf gives them. Values are strings, so quote numbers.
    type: object
    additionalProperties: {type: string}
    x-kubernetes-validations:
      - rule: "!('iskra.master' in self)"
        message: iskra.master cannot be set, because a job always runs on k8s
  env:
    description: Variables of the driver and of every executor, as in a container.
    type: array
    maxItems: 256
    items: {{- include "iskra.variable" . | nindent 6 }}
  envFrom:
    description: Secrets and ConfigMaps whose keys become variables, as in a container.
    type: array
    maxItems: 64
    items: {type: object, x-kubernetes-preserve-unknown-fields: true}
  serviceAccountName:
    description: >-
      Of the driver and of the executors, which get no API token. It must be bound to the driver's
      role. By default, the driver has the installation's and the executors the namespace's.
    type: string
    maxLength: 253
    pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
  backoffLimit:
    description: >-
      How often a driver that fails, is evicted or is deleted is started again, after 10 s, 20 s,
      40 s and so on up to six minutes. If it is not set, a driver that is evicted, preempted or lost
      with its node is started again up to six times while status.restartable is true, and one that
      fails by itself is not.
    type: integer
    format: int32
    minimum: 0
    maximum: 1000
  activeDeadlineSeconds:
    description: The job fails this long after status.startTime, over all attempts. Resuming it starts the time anew.
    {{- include "iskra.seconds" 1 | nindent 4 }}
  startDeadlineSeconds:
    description: >-
      The job fails, with no retry, once it has waited this long for its driver or for its first
      executor. Waiting its turn in a queue or for a quota does not count.
    {{- include "iskra.seconds" 1 | nindent 4 }}
    default: 600
  ttlSecondsAfterFinished:
    description: The job is deleted, with its driver's log, this long after it ends. By default it stays.
    {{- include "iskra.seconds" 0 | nindent 4 }}
  suspend:
    description: >-
      While true, the job has no pods that run. Setting it deletes those that do, which counts as
      no failure; clearing it starts the program again, which continues if it has a resume folder.
    type: boolean
    default: false
  deployMode:
    description: Where the driver runs. With client, which `iskra submit` sets, it is the submitting process.
    type: string
    enum: [cluster, client]
    default: cluster
  upload:
    description: Set by `iskra submit` when it sends the program or its files along, for the image's launcher to receive.
    type: object
    required: [sha256]
    properties:
      sha256:
        description: Of what is sent.
        type: string
        pattern: '^[0-9a-f]{64}$'
  volumes:
    description: Mounted in the driver and in every executor. Input and output must be the same files in all of them.
    type: array
    maxItems: 64
    x-kubernetes-list-type: map
    x-kubernetes-list-map-keys: [name]
    items: {{- include "iskra.volume" . | nindent 6 }}
  driver:
    description: The pod that runs the program's main function.
    type: object
    properties:
      resources:
        description: By default it requests 100m of CPU and 128Mi of memory, and has no limit unless a quota needs one.
        {{- include "iskra.resources" .root | nindent 8 }}
      template: {{- include "iskra.template" "driver" | nindent 8 }}
  executors:
    description: The pods that run tasks.
    type: object
    default: {}
    x-kubernetes-validations:
      - rule: "!has(self.max) || self.min <= self.max"
        message: min must not be above max
    properties:
      min:
        description: How many executors the driver keeps even when idle. It replaces one that is lost.
        type: integer
        format: int32
        minimum: 1
        maximum: 10000
        default: 1
      max:
        description: How many it may have while tasks are waiting. By default, min.
        type: integer
        format: int32
        minimum: 1
        maximum: 10000
      resources:
        description: >-
          Of each executor. It has a task slot for each CPU of its limit, or else of its request,
          rounded up; with neither, it requests one CPU. Its memory budget follows from its memory
          limit, which by default is its request, or else iskra.executor.memory, or else 1Gi.
        {{- include "iskra.resources" .root | nindent 8 }}
      template: {{- include "iskra.template" "executor" | nindent 8 }}
      shuffleVolume: {{- include "iskra.shuffleVolume" . | nindent 8 }}
{{- end }}
