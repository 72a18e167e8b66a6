{{/*
What an executor's pod may have, in the admission policy's language. `params` is its driver's pod,
whose annotation lists what the job gives to executors; operator/objects/executor_grants.h has that
format.

The pod cannot simply be compared with the job's, because the cluster has changed it by now: a
webhook may have added a sidecar, a volume or a label. It has done the same to the driver. So each
rule allows what is granted, and also what the driver's pod has.
*/}}

{{/*
The lines that a value would have among the grants, as one text, from (list PATH VALUE DEPTH). The
language has no recursion, so the template unrolls it. `[x].map(name, ...)[0]` gives x a name.
*/}}
{{- define "iskra.lines" -}}
{{- $path := index . 0 }}{{ $value := index . 1 }}{{ $depth := index . 2 -}}
{{- $key := printf "key%d" $depth }}{{ $isMap := printf "type(%s) == map" $value -}}
({{ $isMap }} || type({{ $value }}) == list ?
{{- if eq $depth 0 }} '?'
{{- else }} {{ $value }}.map({{ $key }},
[{{ $isMap }} ? {{ $path }} + '.' + {{ $key }} : {{ $path }}].map(path{{ $depth }},
[dyn({{ $isMap }} ? {{ $value }}[{{ $key }}] : {{ $key }})].map(value{{ $depth }},
{{ include "iskra.lines" (list (printf "path%d" $depth) (printf "value%d" $depth) (sub $depth 1 | int)) }})[0])[0]).join('\n')
{{- end }} :
{{ $value }} == '' || {{ $value }} == null ? '' : {{ $path }} + '=' + string({{ $value }}))
{{- end }}

{{/*
Whether each field of a securityContext is as granted or as the driver's, and none is left out,
from (list PATH CONTEXT DRIVERS_CONTEXT).
*/}}
{{- define "iskra.isSecurityGranted" -}}
{{- $path := index . 0 }}{{ $context := index . 1 }}{{ $drivers := index . 2 -}}
variables.granted.all(line, !line.startsWith({{ $path }} + '.') ||
  line.substring(size({{ $path }}) + 1).find('^[a-zA-Z]+') in {{ $context }}) &&
{{ $context }}.all(key, {{ $drivers }}[?key] == {{ $context }}[?key] ||
  (key == 'appArmorProfile' && 'appArmorAnnotation=true' in variables.granted) || sets.equivalent(
  {{ include "iskra.lines" (list (printf "(%s + '.' + key)" $path) (printf "%s[key]" $context) 2) }}.split('\n').filter(line, line != ''),
  variables.granted.filter(line, line.startsWith({{ $path }} + '.' + key + '=') || line.startsWith({{ $path }} + '.' + key + '.'))))
{{- end }}

{{/* The values that are granted for a path, as a list. */}}
{{- define "iskra.grantedAt" -}}
variables.granted.filter(line, line.startsWith({{ . }} + '=')).map(line, line.substring(size({{ . }}) + 1))
{{- end }}

{{/* Whether anything is granted whose line starts with this. */}}
{{- define "iskra.grantsAny" -}}
variables.grants.contains('\n' + {{ . }})
{{- end }}

{{- define "iskra.executorRules" -}}
{{- /* The lines of a volume that the API server adds or respells. */ -}}
{{- $filledIn := "'^[^=]*[.](apiVersion|defaultMode|divisor|expirationSeconds|requests[.]storage|volumeMode)='" -}}
{{- $required := "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution" -}}
variables:
  - name: grants
    expression: "'\\n' + params.metadata.annotations['iskra.dev/executor-grants']"
  - name: granted
    expression: variables.grants.split('\n')
  - name: pod
    expression: dyn(object.spec)
  - name: driver
    expression: dyn(params.spec)
  - name: labels
    expression: object.metadata.labels
  - name: containers
    expression: variables.pod.containers + variables.pod.?initContainers.orValue([])
  - name: driversContainers
    expression: variables.driver.containers + variables.driver.?initContainers.orValue([])
  - name: volumes
    expression: variables.pod.?volumes.orValue([])
  # The job's own containers, as against those that the cluster has added.
  - name: jobsContainers
    expression: variables.containers.filter(c, ('containers.' + c.name + '.name=' + c.name) in variables.granted)
  - name: hasToken
    expression: "'automountServiceAccountToken=true' in variables.granted"
validations:
  - message: an executor may have only its job's labels, owner and finalizers
    expression: |-
      dyn(object.metadata.ownerReferences) == params.metadata.ownerReferences &&
      object.metadata.?finalizers.orValue([]).all(name,
        name != 'iskra.dev/outcome' && name in params.metadata.?finalizers.orValue([])) &&
      variables.granted.all(line, !line.startsWith('labels.') ||
        variables.labels.exists(name, line == 'labels.' + name + '=' + variables.labels[name])) &&
      variables.labels.all(name, name == 'iskra.dev/executor-id' || name in params.metadata.labels ||
        {{ include "iskra.grantsAny" "'labels.' + name + '='" }})
  - message: an executor may have only its job's service account, and no API token
    expression: |-
      ('serviceAccountName=' + variables.pod.serviceAccountName) in variables.granted &&
      (variables.hasToken || !variables.pod.?automountServiceAccountToken.orValue(true))
  # A cloud adds a token of its own to the pods of an account that it knows, and the driver's may be another.
  - message: an executor may have only its job's volumes
    expression: |-
      variables.volumes.all(v, has(v.emptyDir) || has(v.downwardAPI) ||
        (v.name.startsWith('kube-api-access-') && variables.hasToken && has(v.projected) &&
          v.projected.sources.all(s, !has(s.secret) && s.?configMap.name.orValue('kube-root-ca.crt') == 'kube-root-ca.crt')) ||
        (!v.name.startsWith('kube-api-access-') && v in variables.driver.volumes) ||
        (has(v.projected) && v.projected.sources.all(s,
          s.?serviceAccountToken.audience.orValue('').matches('[.]amazonaws[.]com$|^api://AzureADTokenExchange'))) ||
        (v.all(kind, {{ include "iskra.grantsAny" "'volumes.' + v.name + '.' + kind" }}) &&
          (!has(v.projected) || v.projected.sources.all(s, s.all(kind,
            {{ include "iskra.grantsAny" "'volumes.' + v.name + '.projected.sources.' + kind" }}))) &&
          [{{ include "iskra.lines" (list "('volumes.' + v.name)" "v" 9) | indent 10 | trim }}.split('\n')].all(lines,
            lines.all(line, line in variables.granted || line.matches({{ $filledIn }})) &&
            variables.granted.all(line, !line.startsWith('volumes.' + v.name + '.') || line in lines ||
              line.endsWith('=false') || line.matches({{ $filledIn }})))))
  - message: an executor may have only claims as large as its job's
    expression: |-
      variables.volumes.all(v, !has(v.ephemeral) || v in variables.driver.volumes ||
        {{ include "iskra.grantedAt" "('volumes.' + v.name + '.ephemeral.volumeClaimTemplate.spec.resources.requests.storage')" }}.exists(most,
          quantity(v.ephemeral.volumeClaimTemplate.spec.resources.requests.storage).compareTo(quantity(most)) <= 0))
  - message: an executor may have only its job's mounts, and one that is read-only stays so
    expression: |-
      variables.containers.all(c, !has(c.volumeDevices) && c.?volumeMounts.orValue([]).all(m,
        ('mounts.' + m.name + (m.?readOnly.orValue(false) ? '=ro:' : '=rw:') + m.?subPath.orValue('') +
          m.?subPathExpr.orValue('')) in variables.granted ||
        variables.driversContainers.exists(d, m in d.?volumeMounts.orValue([])) ||
        variables.volumes.exists(v, v.name == m.name && (has(v.emptyDir) || has(v.downwardAPI) || has(v.projected)))))
  - message: an executor may have only its job's Secrets and ConfigMaps as variables
    expression: |-
      variables.containers.all(c,
        c.?env.orValue([]).all(e, !has(e.valueFrom) ||
          variables.driversContainers.exists(d, e in d.?env.orValue([])) ||
          ['secretKeyRef', 'configMapKeyRef'].all(kind, !(kind in e.valueFrom) ||
            ('env.' + kind + '.' + e.valueFrom[kind].name + '=' + e.valueFrom[kind].key) in variables.granted)) &&
        c.?envFrom.orValue([]).all(e, variables.driversContainers.exists(d, e in d.?envFrom.orValue([])) ||
          ['secretRef', 'configMapRef'].all(kind, !(kind in e) ||
            ('envFrom.' + kind + '.name=' + e[kind].name) in variables.granted)))
  - message: an executor may have only its job's containers, and those that the cluster adds to its driver
    expression: |-
      variables.containers.all(c, variables.jobsContainers.exists(own, own.name == c.name) ||
        (c.name != 'driver' && variables.driversContainers.exists(d, d.name == c.name &&
          d.image == c.image && d.?resources == c.?resources && d.?securityContext == c.?securityContext)))
  # A LimitRange may fill in an amount that the job leaves open.
  - message: an executor may have only as much CPU, memory, time to stop and other resources as its job
    expression: |-
      ['requests', 'limits'].all(kind, variables.pod.?resources[?kind].orValue({}).all(name,
        [{{ include "iskra.grantedAt" "('resources.' + kind + '.' + name)" }} +
         {{ include "iskra.grantedAt" "('resources.limits.' + name)" }}].all(most,
          size(most) == 0 ? {{ include "iskra.grantsAny" "'resources.'" }} && kind == 'requests' :
          quantity(variables.pod.resources[kind][name]).compareTo(quantity(most[0])) <= 0))) &&
      (variables.pod.terminationGracePeriodSeconds <= 30 ||
        variables.pod.terminationGracePeriodSeconds == variables.driver.terminationGracePeriodSeconds ||
        ('terminationGracePeriodSeconds=' + string(variables.pod.terminationGracePeriodSeconds)) in variables.granted) &&
      variables.pod.?resourceClaims.orValue([]).all(claim, claim.all(key,
        ('resourceClaims.' + key + '=' + claim[key]) in variables.granted)) &&
      variables.jobsContainers.all(c, ['containers.' + c.name + '.resources.'].all(path,
        variables.granted.all(line, !line.startsWith(path + 'limits.') ||
          line.substring(size(path + 'limits.')).split('=')[0] in c.?resources.limits.orValue({})) &&
        ['requests', 'limits'].all(kind, c.?resources[?kind].orValue({}).all(name,
          [{{ include "iskra.grantedAt" "(path + kind + '.' + name)" }} +
           {{ include "iskra.grantedAt" "(path + 'limits.' + name)" }}].all(most,
            size(most) == 0 ? name in ['cpu', 'memory', 'ephemeral-storage'] :
            quantity(c.resources[kind][name]).compareTo(quantity(most[0])) <= 0)))))
  - message: an executor may have only its job's privileges
    expression: |-
      ['hostIPC', 'hostNetwork', 'hostPID'].all(key, !variables.pod[?key].orValue(false) || (key + '=true') in variables.granted) &&
      (has(variables.pod.runtimeClassName) ?
        ('runtimeClassName=' + variables.pod.runtimeClassName) in variables.granted ||
        (!{{ include "iskra.grantsAny" "'runtimeClassName='" }} && variables.pod.?runtimeClassName == variables.driver.?runtimeClassName) :
        !{{ include "iskra.grantsAny" "'runtimeClassName='" }}) &&
      {{ include "iskra.isSecurityGranted" (list "'securityContext'" "variables.pod.securityContext" "variables.driver.securityContext") | indent 6 | trim }}
  - message: an executor's containers may have only its job's privileges
    expression: |-
      variables.containers.all(c, c.?ports.orValue([]).all(port, !has(port.hostPort) || has(variables.pod.hostNetwork) ||
        ('containers.' + c.name + '.ports.hostPort=' + string(port.hostPort)) in variables.granted)) &&
      variables.jobsContainers.all(c, [dyn(c.?securityContext.orValue({}))].all(context,
        variables.driversContainers.filter(d, d.name == 'driver').map(d, dyn(d.?securityContext.orValue({}))).all(drivers,
        {{ include "iskra.isSecurityGranted" (list "('containers.' + c.name + '.securityContext')" "context" "drivers") | indent 8 | trim }})))
  # Kubernetes adds tolerations for a node's conditions, for a device and for a RuntimeClass.
  - message: an executor may have only its job's priority and nodes
    expression: |-
      (variables.pod.?priority.orValue(0) <= 0 || variables.pod.priority <= variables.driver.?priority.orValue(0) ||
        ('priorityClassName=' + variables.pod.?priorityClassName.orValue('')) in variables.granted) &&
      (!has(variables.pod.nodeName) || ('nodeName=' + variables.pod.nodeName) in variables.granted) &&
      variables.granted.all(line, !line.startsWith('nodeSelector.') || variables.pod.?nodeSelector.orValue({}).exists(name,
        line == 'nodeSelector.' + name + '=' + variables.pod.nodeSelector[name])) &&
      (!{{ include "iskra.grantsAny" (printf "'%s'" $required) }} || sets.equivalent(
        {{ include "iskra.lines" (list (printf "'%s'" $required) (printf "variables.pod.?%s.orValue({})" $required | printf "dyn(%s)") 6) | indent 8 | trim }}.split('\n').filter(line, line != ''),
        variables.granted.filter(line, line.startsWith('{{ $required }}')))) &&
      variables.pod.?tolerations.orValue([]).all(t, t in variables.driver.?tolerations.orValue([]) ||
        ('tolerations=' + t.?key.orValue('') + ':' + t.?value.orValue('') + ':' + t.?effect.orValue('') +
          (t.?operator.orValue('') == 'Exists' ? ':any' : '')) in variables.granted || has(variables.pod.runtimeClassName) ||
        t.?key.orValue('').matches('^node[.]kubernetes[.]io/(not-ready|unreachable|memory-pressure)$') ||
        variables.containers.exists(c, t.?key.orValue('') in c.?resources.limits.orValue({})))
{{- end }}
