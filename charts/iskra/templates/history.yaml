{{- if (.Values.history).enabled }}
{{- $history := .Values.history }}
{{- $isStore := contains "://" $history.dir }}
{{- if eq $isStore (ne $history.claim "") }}
{{- fail "history needs either a URL in history.dir, or history.claim and the folder inside it in history.dir" }}
{{- end }}
{{- $namespace := $history.namespace | default (include "iskra.namespaces" . | fromJsonArray | first) }}
{{- /* The operator's Deployment selects the usual labels, so these pods have another name. */}}
{{- $selector := dict "app.kubernetes.io/name" "iskra-history" "app.kubernetes.io/instance" .Release.Name }}
{{- $volumes := $history.volumes | default list }}
{{- with $history.claim }}
{{- $volumes = append $volumes (dict "name" "iskra-logs" "mountPath" "/claim" "persistentVolumeClaim" (dict "claimName" .)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
{{ include "iskra.metadata" (list . "history" $namespace) }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $selector | nindent 8 }}
    spec:
      {{- with $history.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # With this the server is not process 1, which would ignore SIGTERM.
      shareProcessNamespace: true
      securityContext: {{ include "iskra.securityContext" . }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: history
          image: {{ printf "%s%s" (include "iskra.image" (list . .Values.jobs.repository)) (ternary "-full" "" $isStore) | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command:
            - iskra
            - history
            - --allow-missing
            {{- if $history.expose }}
            - --host=0.0.0.0
            {{- end }}
            - {{ ternary $history.dir (printf "/claim/%s" $history.dir | clean) $isStore | replace "$" "$$" | quote }}
          {{- with $history.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $history.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: web, containerPort: 18080}
          resources: {{- toYaml $history.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if $volumes }}
          volumeMounts:
            {{- range $volumes }}
            - {{ merge (pick . "name" "mountPath" "subPath") (dict "readOnly" true) | toJson }}
            {{- end }}
      volumes:
            {{- range $volumes }}
        - {{ omit . "mountPath" "subPath" "readOnly" | toJson }}
            {{- end }}
          {{- end }}
{{- if $history.expose }}
---
apiVersion: v1
kind: Service
{{ include "iskra.metadata" (list . "history" $namespace) }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: web, port: 18080, targetPort: web}
{{- end }}
{{- end }}
