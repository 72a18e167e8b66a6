{{- /* A pod that runs the operator's image once, from (list $ SUFFIX HOOK). Its args must follow. */ -}}
{{- define "iskra.hook" -}}
{{- $root := first . -}}
apiVersion: v1
kind: Pod
{{ include "iskra.metadata" (list $root (index . 1)) }}
    # A pod with a proxy beside it would never end.
    sidecar.istio.io/inject: "false"
  annotations:
    {{- $hook := dict "helm.sh/hook" (last .) "helm.sh/hook-weight" "1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
    {{- merge $hook $root.Values.operator.podAnnotations | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "iskra.operatorPod" $root | nindent 2 }}
{{- end -}}

{{- /* Once the operator is gone, nothing would record how a job ends, or let its driver go. */ -}}
{{ include "iskra.hook" (list . "uninstall" "pre-delete") }}
      args:
        - prepare-uninstall
        - --deployment={{ .Release.Name }}-operator
        {{- if (.Values.uninstall).deleteRunningJobs }}
        - --delete-running-jobs
        {{- end }}
        {{- include "iskra.scope" . | indent 8 }}
{{- $namespace := include "iskra.namespaces" . | fromJsonArray | first }}
---
apiVersion: iskra.dev/v1
kind: IskraJob
{{ include "iskra.metadata" (list . "test" $namespace) }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  program: startup
  startDeadlineSeconds: 200
  executors:
    min: 2
    resources:
      limits: {cpu: 250m, memory: 256Mi}
  driver:
    resources:
      limits: {cpu: 250m, memory: 128Mi}
---
{{ include "iskra.hook" (list . "test" "test") }}
      args: [await-job, --namespace={{ $namespace }}, {{ .Release.Name }}-test]
