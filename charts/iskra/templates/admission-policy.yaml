{{- /*
Confines drivers, whose role allows them all pods of their namespace. The first policy keeps a driver
to its own executors, and the second keeps those to what the job has. They know the accounts
that they apply to by a mark in the release's role for drivers.
*/ -}}

{{- /*
Whether the caller is confined. An account that may create jobs is not: it could have any pod made
anyway, and in client mode it creates executors from a pod that is no driver.
*/ -}}
{{- define "iskra.isConfined" -}}
authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).name('{{ include "iskra.clusterName" . }}').check('drive').allowed() &&
!authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).check('create').allowed()
{{- end -}}

{{- /* What the token says of the pod that it was made for, from "name" or "uid". */ -}}
{{- define "iskra.caller" -}}
request.userInfo.?extra[?'authentication.kubernetes.io/pod-{{ . }}'].orValue([''])[0]
{{- end -}}

{{- if include "iskra.unlessFalse" (.Values.admissionPolicy).enabled }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "Kubernetes %s has no ValidatingAdmissionPolicy, which came with 1.30. Without it, any job's code can change or delete every pod of its namespace. To install all the same, set admissionPolicy.enabled=false" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $name := include "iskra.clusterName" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-own-executors
  labels: {{- include "iskra.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: is-a-drivers-account
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') &&
        !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') &&
        {{- include "iskra.isConfined" . | nindent 8 }}
  variables:
    # A driver's pod is BASE-driver or BASE-driver-ATTEMPT, and BASE ends with the start of the job's uid.
    - name: caller
      expression: {{ include "iskra.caller" "name" | quote }}
    - name: isDriver
      expression: >-
        variables.caller.matches('-[0-9a-f]{8}-driver(-[0-9]+)?$') &&
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':')
    - name: base
      expression: variables.caller.substring(0, variables.caller.lastIndexOf('-driver'))
    - name: attemptSuffix
      expression: variables.caller.substring(size(variables.base + '-driver'))
    # When a collection is deleted, only oldObject says which pod is meant.
    - name: pod
      expression: "dyn(request.operation == 'CREATE' ? object : oldObject).metadata"
    - name: labels
      expression: variables.pod.?labels.orValue({})
    - name: jobUid
      expression: variables.labels[?'iskra.dev/job-uid'].orValue('')
    - name: isOwnPod
      expression: >-
        request.operation == 'UPDATE' && variables.pod.uid == {{ include "iskra.caller" "uid" }}
    - name: isOwnExecutor
      expression: >-
        variables.labels[?'iskra.dev/role'].orValue('') == 'executor' &&
        variables.jobUid.startsWith(variables.base.substring(size(variables.base) - 8)) &&
        variables.labels[?'iskra.dev/shard'].orValue(variables.jobUid.charAt(0)) == variables.jobUid.charAt(0) &&
        variables.pod.?ownerReferences.orValue([]).exists(owner,
          owner.uid == variables.jobUid && owner.kind == 'IskraJob' && owner.?controller.orValue(false)) &&
        variables.pod.name.startsWith(variables.base + '-exec') &&
        variables.pod.name.substring(size(variables.base + '-exec')).matches(
          request.operation == 'CREATE' ? '^' + variables.attemptSuffix + '-[0-9]+$' : '^(-[0-9]+){1,2}$')
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: variables.isDriver
      reason: Forbidden
      message: an account with the driver's role may change pods only with the token of a driver's pod
    - expression: "!variables.isDriver || variables.isOwnPod || variables.isOwnExecutor"
      reason: Forbidden
      message: a driver may create, change and delete only its own executors
    - expression: request.operation != 'DELETE' || dyn(request.options).?gracePeriodSeconds.orValue(0) <= 30
      reason: Forbidden
      message: a driver may not put off the end of an executor that it deletes
    - expression: >-
        request.operation != 'UPDATE' || (object.spec == oldObject.spec
        {{- range list "labels" "ownerReferences" "finalizers" }} &&
        object.metadata.?{{ . }} == oldObject.metadata.?{{ . }}
        {{- end }})
      reason: Forbidden
      message: a driver may change only the annotations of a pod
    - expression: >-
        !variables.isOwnPod || (
        variables.before.all(name, name == 'iskra.dev/progress' || variables.after[?name] == variables.before[?name]) &&
        variables.after.all(name, name in variables.before ||
          name in ['iskra.dev/progress', 'iskra.dev/restartable', 'iskra.dev/side-effects']))
      reason: Forbidden
      message: on its own pod, a driver may only report its progress and whether it is safe to retry
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-own-executors
  labels: {{- include "iskra.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-own-executors
  validationActions: [Deny]
{{- if include "iskra.unlessFalse" (.Values.admissionPolicy).limitExecutors }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-executor-grants
  labels: {{- include "iskra.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    objectSelector:
      matchLabels: {iskra.dev/role: executor}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  # The policy is tried with drivers of the namespace as `params`, and applies with the caller.
  matchConditions:
    - name: params-is-the-caller
      expression: >-
        params != null && params.metadata.uid == {{ include "iskra.caller" "uid" }} &&
        'iskra.dev/executor-grants' in params.metadata.annotations &&
        {{- include "iskra.isConfined" . | nindent 8 }}
  {{- include "iskra.executorRules" . | nindent 2 }}
{{- /*
Each driver that is tried costs the API server most of a millisecond, so there is a binding for each
first digit of a job's uid. An executor that lacks that label is tried against all drivers.
*/}}
{{- range append (splitList "" "0123456789abcdef") "" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-executor-grants-{{ . | default "all" }}
  labels: {{- include "iskra.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-executor-grants
  validationActions: [Deny]
  {{- if . }}
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: {{ quote . }}}}}
  {{- else }}
  matchResources: {objectSelector: {matchExpressions: [{key: iskra.dev/shard, operator: DoesNotExist}]}}
  {{- end }}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver{{ with . }}, iskra.dev/shard: {{ quote . }}{{ end }}}}
    parameterNotFoundAction: Allow
{{- end }}
{{- end }}
{{- end }}
