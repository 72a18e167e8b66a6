{{/* The full name of one of Iskra's images, from (list $ REPOSITORY). */}}
{{- define "iskra.image" -}}
{{- $root := first . -}}
{{- with $root.Values.image.registry }}{{ trimSuffix "/" . }}/{{ end -}}
{{ last . }}:{{ $root.Values.image.tag | default $root.Chart.AppVersion }}
{{- end }}

{{- define "iskra.labels" -}}
app.kubernetes.io/name: iskra
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The labels of the operator's pods. */}}
{{- define "iskra.selector" -}}
{{ include "iskra.labels" . }}
app.kubernetes.io/component: operator
{{- end }}

{{/* The namespaces that get the driver's role, as a JSON list. */}}
{{- define "iskra.namespaces" -}}
{{ .Values.jobs.namespaces | default (list .Release.Namespace) | toJson }}
{{- end }}

{{/*
An object's metadata, from (list $ SUFFIX [NAMESPACE]). The release's own namespace is never named,
so the text of a plain installation can be applied to any.
*/}}
{{- define "iskra.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ $root.Release.Name }}-{{ index . 1 }}
  {{- if and (gt (len .) 2) (ne (last .) $root.Release.Namespace) }}
  namespace: {{ last . | quote }}
  {{- end }}
  labels: {{- include "iskra.labels" $root | nindent 4 }}
{{- end }}

{{/*
The labels and annotations of a definition. Deleting one deletes all that users have stored of its
kind, so Helm, Argo CD and Flux are each told to keep it when it leaves the chart's output.
*/}}
{{- define "iskra.definitionMetadata" -}}
labels: {{- include "iskra.labels" . | nindent 2 }}
annotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
  kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/* What the names of a release's objects outside any namespace start with. */}}
{{- define "iskra.clusterName" -}}
{{ .Release.Name }}-{{ .Release.Namespace }}
{{- end }}

{{/* "true", unless the value is false. With --reuse-values, a newer value is missing altogether. */}}
{{- define "iskra.unlessFalse" -}}
{{ if ne (toString .) "false" }}true{{ end }}
{{- end }}

{{/* Every pod's securityContext, as JSON. OpenShift refuses the default user, and assigns its own. */}}
{{- define "iskra.securityContext" -}}
{{- $context := deepCopy (.Values.podSecurityContext | default dict) -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
{{- range list "runAsUser" "runAsGroup" -}}
{{- if eq (int (get $context .)) 65532 }}{{ $_ := unset $context . }}{{ end -}}
{{- end -}}
{{- end -}}
{{ toJson $context }}
{{- end }}

{{/* The operator's arguments that say which namespaces it serves. */}}
{{- define "iskra.scope" -}}
{{- if .Values.operator.allNamespaces }}
- --all-namespaces
{{- else }}
{{- range .Values.jobs.namespaces }}
- --namespace={{ . }}
{{- end }}
{{- end }}
{{- end }}

{{/* A pod's spec for the operator's image. More fields of its one container may follow. */}}
{{- define "iskra.operatorPod" -}}
serviceAccountName: {{ .Release.Name }}-operator
enableServiceLinks: false
securityContext: {{ include "iskra.securityContext" . }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values.operator $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
containers:
  - name: operator
    image: {{ include "iskra.image" (list . .Values.operator.repository) | quote }}
    {{- with .Values.image.pullPolicy }}
    imagePullPolicy: {{ . }}
    {{- end }}
    resources: {{- toYaml .Values.operator.resources | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
