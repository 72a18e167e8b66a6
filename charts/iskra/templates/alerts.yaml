{{- if (.Values.prometheusRule).enabled }}
{{- /* The Prometheus Operator names the scrape after the operator's Service. */}}
{{- $job := printf "job=\"%s-operator\"" .Release.Name }}
{{- $failed := printf "iskra_jobs_finished_total{%s, phase=\"Failed\"}" $job }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}-alerts
  labels:
    {{- merge (include "iskra.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: iskra
      rules:
        # The second half catches a counter that had risen before it was first scraped.
        - alert: IskraJobFailed
          expr: >-
            count by (namespace, reason) (
              increase({{ $failed }}[15m]) > 0
              or ({{ $failed }} > 0 unless {{ $failed }} offset 15m)
            )
          labels: {severity: warning}
          annotations:
            summary: {{ "An IskraJob in {{ $labels.namespace }} has failed ({{ $labels.reason }})." | quote }}
            description: {{ "`iskra list -n {{ $labels.namespace }}` shows which, and `iskra status` why." | quote }}
        - alert: IskraJobStuck
          expr: >-
            max by (namespace, iskrajob, phase) (iskra_job_stalled_seconds{ {{- $job -}} })
            > {{ int .Values.prometheusRule.stuckAfterSeconds }}
          labels: {severity: warning}
          annotations:
            summary: {{ "The IskraJob {{ $labels.namespace }}/{{ $labels.iskrajob }} makes no progress." | quote }}
            description: {{ "`iskra status -n {{ $labels.namespace }} {{ $labels.iskrajob }}` shows what it waits for." | quote }}
        - alert: IskraScheduleNotRunning
          expr: >-
            sum by (namespace, reason) (
              iskra_schedules{ {{- $job }}, reason=~"InvalidSchedule|Missed|RunNotCreated"}
            ) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: {{ "An IskraCronJob in {{ $labels.namespace }} has not started its run ({{ $labels.reason }})." | quote }}
            description: {{ "`kubectl get icj -n {{ $labels.namespace }} -o wide` shows which, and why." | quote }}
        - alert: IskraOperatorDown
          expr: absent(iskra_operator_leader{ {{- $job }}, namespace="{{ .Release.Namespace }}"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of Iskra's operator is acting, so no job starts or is retried.
            description: "`kubectl logs -n {{ .Release.Namespace }} deployment/{{ .Release.Name }}-operator` shows its log."
{{- end }}
