{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- if not .Values.installCRD -}}
{{- /* The definition of Iskra 0.1.0 lacks the annotation. Only a release that had it is sure to be allowed to read it. */ -}}
{{- $operator := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-operator" .Release.Name) -}}
{{- if dig "metadata" "annotations" "iskra.dev/owns-definition" "" $operator | eq "true" -}}
{{- $definition := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "iskrajobs.iskra.dev" -}}
{{- if dig "metadata" "annotations" "helm.sh/resource-policy" "" $definition | ne "keep" -}}
{{- fail "installCRD=false would delete the IskraJob definition, and every job with it. To keep them, first run: kubectl annotate crd iskrajobs.iskra.dev helm.sh/resource-policy=keep" -}}
{{- end -}}
{{- end -}}
{{- else -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iskrajobs.iskra.dev
  {{- include "iskra.definitionMetadata" . | nindent 2 }}
spec:
  group: iskra.dev
  scope: Namespaced
  names:
    kind: IskraJob
    listKind: IskraJobList
    plural: iskrajobs
    singular: iskrajob
    shortNames: [ij]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: .status.reason}
        - {name: Executors, type: integer, jsonPath: .status.executors.running}
        - {name: Done, type: integer, jsonPath: .status.progress.tasksDone}
        - {name: Tasks, type: integer, jsonPath: .status.progress.tasks}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Waiting For, type: string, jsonPath: .status.waitingFor}
        - {name: Attempts, type: integer, jsonPath: .status.attempts, priority: 1}
        - {name: Driver, type: string, jsonPath: .status.driverPod, priority: 1}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: One run of an Iskra program, as a driver pod and its executor pods.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name must have at most 63 characters, because it labels the job's pods
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec: {{- include "iskra.spec" (dict "root" . "isTemplate" false) | nindent 14 }}
            status: {{- include "iskra.status" . | nindent 14 }}
{{- end }}
