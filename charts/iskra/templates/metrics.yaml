apiVersion: v1
kind: Service
{{ include "iskra.metadata" (list . "operator") }}
spec:
  clusterIP: None
  selector: {{- include "iskra.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8081, targetPort: http}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}-operator
  labels:
    {{- merge (include "iskra.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "iskra.labels" . | nindent 6 }}
  endpoints:
    # The label `namespace` is the job's, and must not give way to the operator's.
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}, honorLabels: true}
{{- end }}
{{- if (.Values.podMonitor).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-drivers
  labels:
    {{- merge (include "iskra.labels" . | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  namespaceSelector:
    {{- if .Values.operator.allNamespaces }}
    any: true
    {{- else }}
    matchNames: {{ include "iskra.namespaces" . }}
    {{- end }}
  selector:
    matchLabels: {iskra.dev/role: driver}
  podMetricsEndpoints:
    - port: metrics
      path: /metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_iskra_dev_job_name], targetLabel: iskrajob}
{{- end }}
