{{- range include "iskra.namespaces" . | fromJsonArray }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "iskra.metadata" (list $ "driver" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "iskra.metadata" (list $ "driver" .) }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  {{- if include "iskra.unlessFalse" ($.Values.admissionPolicy).enabled }}
  # This allows nothing. By it, the admission policy knows the accounts that it is to confine.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    resourceNames: [{{ include "iskra.clusterName" $ }}]
    verbs: [drive]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "iskra.metadata" (list $ "driver" .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Release.Name }}-driver}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}-driver}
---
# All that the iskra command needs, in either deploy mode. The chart binds it to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "iskra.metadata" (list $ "submitter" .) }}
rules:
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [iskra.dev]
    resources: [iskracronjobs]
    verbs: [get]
  # In a pod of a Job, the command finds out whether it replaces an earlier pod.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, patch]
{{- end }}
