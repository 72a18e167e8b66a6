{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "iskra.metadata" (list . "operator") }}
spec:
  podSelector:
    matchLabels: {{- include "iskra.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- range include "iskra.namespaces" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "iskra.metadata" (list $ "jobs" .) }}
spec:
  podSelector:
    matchExpressions: [{key: iskra.dev/job-uid, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: iskra.dev/job-uid, operator: Exists}]
    # A program that is sent along comes through the API server, whose address no selector names.
    - ports: [{port: upload}]
    - ports: [{port: metrics}]
      {{- with $.Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
