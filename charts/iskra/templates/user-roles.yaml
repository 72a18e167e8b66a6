{{- /* Kubernetes' own roles gain Iskra's kinds where they have pods: admin and edit write, view reads. */ -}}
{{- if .Values.installCRD }}
{{- $read := list "get" "list" "watch" }}
{{- range $role, $verbs := dict "view" $read "edit" (concat $read (list "create" "update" "patch" "delete" "deletecollection")) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: iskrajobs-{{ $role }}
  labels:
    {{- include "iskra.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [iskra.dev]
    resources: [iskrajobs, iskracronjobs]
    verbs: [{{ join ", " $verbs }}]
  {{- if eq $role "edit" }}
  # One must hold this mark of the driver's role to bind that role. Who may create jobs is not confined by it.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    verbs: [drive]
  {{- end }}
{{- end }}
{{- end }}
