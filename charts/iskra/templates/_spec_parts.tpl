{{/* The schemas that an IskraJob's spec is made of. */}}

{{/* A duration of at least the given number of seconds. */}}
{{- define "iskra.seconds" -}}
type: integer
format: int32
minimum: {{ . }}
maximum: 2147483647
{{- end }}

{{- define "iskra.quantity" -}}
x-kubernetes-int-or-string: true
minimum: 0
maxLength: 32
pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
{{- end }}

{{- define "iskra.resources" -}}
type: object
{{- /* Before 1.30, a job that is stored with this mistake could no longer get a status. */}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
x-kubernetes-validations:
  {{- range list "cpu" "memory" "ephemeral-storage" }}
  {{- $request := printf "self.requests['%s']" . }}
  {{- $limit := printf "self.limits['%s']" . }}
  - rule: >-
      !has(self.requests) || !has(self.limits) || !('{{ . }}' in self.requests) || !('{{ . }}' in self.limits) ||
      quantity(string({{ $request }})).compareTo(quantity(string({{ $limit }}))) <= 0
    message: the request for {{ . }} must not be above its limit
  {{- end }}
{{- end }}
properties:
  {{- range $name, $meaning := dict "requests" "What the scheduler reserves" "limits" "The most that it may use" }}
  {{ $name }}:
    description: {{ $meaning }}, as in a container.
    type: object
    maxProperties: 8
    x-kubernetes-validations:
      {{- /* The API server cannot bound the cost of a pattern on a number or a string. */}}
      - rule: >-
          !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
          {{ range list "i" "k" "M" "G" "T" "P" "E" }}self.memory.endsWith('{{ . }}') || {{ end -}}
          size(self.memory) >= 7 && !self.memory.endsWith('m'))
        message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
      - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
        message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
    additionalProperties: {{- include "iskra.quantity" . | nindent 6 }}
  {{- end }}
{{- end }}

{{/* A rule that one of the listed fields is given. */}}
{{- define "iskra.exactlyOne" -}}
- rule: "[{{ range $i, $name := . }}{{ if $i }}, {{ end }}has(self.{{ $name }}){{ end }}].exists_one(given, given)"
  message: needs exactly one of {{ join ", " . }}
{{- end }}

{{- define "iskra.variable" -}}
type: object
required: [name]
x-kubernetes-validations:
  - rule: "!self.name.startsWith('ISKRA_') || self.name.matches('^ISKRA_(STORE|GCS|WEBHDFS)_')"
    message: names that start with ISKRA_ are reserved; settings belong in conf
  - rule: "!has(self.value) || !has(self.valueFrom)"
    message: needs value or valueFrom, not both
properties:
  name: {description: Its name., type: string, minLength: 1, maxLength: 253}
  value: {description: "Its value, in which $(NAME) stands for an earlier variable.", type: string}
  valueFrom:
    description: See `kubectl explain pod.spec.containers.env.valueFrom`.
    type: object
    x-kubernetes-preserve-unknown-fields: true
{{- end }}

{{- define "iskra.volume" -}}
{{- $sources := list "persistentVolumeClaim" "hostPath" "nfs" "csi" "configMap" "secret" "emptyDir" -}}
type: object
required: [name, mountPath]
x-kubernetes-validations:
  - rule: "!self.name.startsWith('iskra-')"
    message: names that start with iskra- are reserved
  {{- include "iskra.exactlyOne" $sources | nindent 2 }}
properties:
  name:
    description: Unique in the job.
    type: string
    maxLength: 63
    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
  mountPath:
    description: Where it appears in the containers; an absolute path.
    type: string
    pattern: '^/'
  subPath:
    description: The folder of the volume to mount, in place of its root.
    type: string
  readOnly:
    description: Whether to mount it read-only.
    type: boolean
  {{- range $sources }}
  {{ . }}:
    description: As in a pod; see `kubectl explain pod.spec.volumes.{{ . }}`.
    type: object
    x-kubernetes-preserve-unknown-fields: true
  {{- end }}
{{- end }}

{{- define "iskra.shuffleVolume" -}}
description: Where executors keep shuffle, spill and cache files. By default, an emptyDir.
type: object
x-kubernetes-validations:
  {{- include "iskra.exactlyOne" (list "emptyDir" "hostPath" "claimPerExecutor" "sharedClaim") | nindent 2 }}
properties:
  emptyDir:
    description: The node's disk or memory, for the life of the pod.
    type: object
    properties:
      medium: {description: "With Memory, files count against the executor's limit.", type: string, enum: ["", Memory]}
      sizeLimit:
        description: An executor that passes it is evicted.
        {{- include "iskra.quantity" . | nindent 8 }}
  hostPath:
    description: A folder of the node, which the pod's user must be able to write. The restricted and baseline standards forbid it.
    type: object
    required: [path]
    properties:
      path: {description: An absolute path., type: string, pattern: '^/'}
      type: {description: Whether it must exist., type: string, enum: [Directory, DirectoryOrCreate]}
  claimPerExecutor:
    description: A claim that is made with each executor's pod, and deleted with it.
    type: object
    required: [size]
    properties:
      size:
        description: Of each claim.
        {{- include "iskra.quantity" . | nindent 8 }}
      storageClassName: {description: "By default, the cluster's default class.", type: string}
  sharedClaim:
    description: One ReadWriteMany claim for all pods, on which map output outlives its executor.
    type: object
    required: [claimName]
    properties:
      claimName: {description: A claim that exists., type: string, minLength: 1}
{{- end }}

{{/* The pod template of the given role. */}}
{{- define "iskra.template" -}}
description: >-
  Laid over the pod that Iskra would make. The container named {{ . }} is Iskra's; any other is a
  sidecar, and is stopped when that one ends.
type: object
properties:
  metadata:
    description: Of the pod.
    type: object
    properties:
      {{- range list "labels" "annotations" }}
      {{ . }}:
        description: Added to Iskra's own.
        type: object
        maxProperties: 64
        additionalProperties: {type: string}
      {{- end }}
  spec:
    description: Any fields of `kubectl explain pod.spec`. They are checked when the pod is created.
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      restartPolicy: {description: Retries are set by backoffLimit., type: string, enum: [Never]}
      containers:
        description: As in a pod. One without an image has the job's.
        type: array
        maxItems: 32
        items:
          type: object
          required: [name]
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations:
            - rule: "self.name != '{{ . }}' || !(has(self.command) || has(self.args))"
              message: the {{ . }} container's command and args come from the job's program and args
            - rule: "self.name == '{{ . }}' || has(self.image) || has(self.command)"
              message: Iskra's container is named {{ . }}, and a sidecar needs an image or a command
          properties:
            name: {description: Unique in the pod., type: string, maxLength: 63}
            image: {description: "By default, the job's.", type: string}
            command: {description: Of a sidecar., type: array, items: {type: string}}
            args: {description: Of a sidecar., type: array, items: {type: string}}
{{- end }}
