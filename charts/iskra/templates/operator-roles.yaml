{{- define "iskra.operatorRules" -}}
rules:
  # It creates a schedule's runs, and deletes a job when its time to live is over.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [iskra.dev]
    resources: [iskracronjobs]
    verbs: [get, list, watch]
  - apiGroups: [iskra.dev]
    resources: [iskrajobs/status, iskracronjobs/status]
    verbs: [update]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # Only its Events say why a pod cannot mount a volume.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, list]
  # Those of drivers in client mode.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create]
  # To ask whether a driver's service account has its role.
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
{{- end -}}

apiVersion: v1
kind: ServiceAccount
{{ include "iskra.metadata" (list . "operator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "iskra.metadata" (list . "leader") }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Changing an object's owner takes the right to delete it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Release.Name }}-operator]
    verbs: [get, update, delete]
  # An uninstall stops the operator before its last look at the jobs.
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [{{ .Release.Name }}-operator]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "iskra.metadata" (list . "leader") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-leader}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-operator}
{{- $kind := ternary "ClusterRole" "Role" .Values.operator.allNamespaces }}
{{- $namespaces := include "iskra.namespaces" . | fromJsonArray }}
{{- range ternary (list .Release.Namespace) $namespaces .Values.operator.allNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "iskra.metadata" (list $ "operator" .) }}
{{ include "iskra.operatorRules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "iskra.metadata" (list $ "operator" .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.Release.Name }}-operator}
subjects:
  - kind: ServiceAccount
    name: {{ $.Release.Name }}-operator
    {{- if or $.Values.operator.allNamespaces (ne . $.Release.Namespace) }}
    namespace: {{ $.Release.Namespace | quote }}
    {{- end }}
{{- end }}
