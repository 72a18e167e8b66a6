apiVersion: apps/v1
kind: Deployment
{{ include "iskra.metadata" (list . "operator") }}
  annotations:
    iskra.dev/owns-definition: {{ .Values.installCRD | quote }}
spec:
  replicas: {{ .Values.operator.replicas }}
  {{- /* A Deployment's selector cannot be changed, so no label may be added to it. */}}
  selector:
    matchLabels: {{- include "iskra.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "iskra.selector" . | fromYaml) .Values.operator.podLabels | toYaml | nindent 8 }}
      {{- with .Values.operator.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "iskra.selector" . | nindent 14 }}
      {{- include "iskra.operatorPod" . | nindent 6 }}
          args:
            - run
            {{- include "iskra.scope" . | indent 12 }}
            - --leader-lease={{ .Release.Name }}-operator
            - --pod-name=$(POD_NAME)
            - --pod-uid=$(POD_UID)
            - --default-image={{ include "iskra.image" (list . .Values.jobs.repository) }}
            - --driver-service-account={{ .Release.Name }}-driver
            - {{ printf "--pod-security-context=%s" (include "iskra.securityContext" .) | quote }}
            {{- with .Values.jobs.defaults }}
            {{- /* The kubelet would expand $(NAME) in an argument. */}}
            - {{ printf "--job-defaults=%s" (toJson . | replace "$" "\\u0024") | quote }}
            {{- end }}
            {{- if eq (.Values.operator.logFormat | default "") "json" }}
            - --log-format=json
            {{- end }}
            {{- if (.Values.podMonitor).enabled }}
            - --driver-metrics-port={{ .Values.podMonitor.port }}
            {{- end }}
            {{- with .Values.image.pullPolicy }}
            - --image-pull-policy={{ . }}
            {{- end }}
            {{- range .Values.imagePullSecrets }}
            - --image-pull-secret={{ .name }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          ports:
            - {name: http, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
