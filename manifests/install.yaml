# Installs Iskra without Helm: kubectl apply -n NAMESPACE -f install.yaml
# Made from charts/iskra by manifests/generate; edit the chart, not this file.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: iskra-driver
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iskrajobs.iskra.dev
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
            spec:
              description: >-
                What to run. Only suspend, backoffLimit, the deadlines and the time to live can be changed; to run
                again, delete the job and create it anew.
              type: object
              x-kubernetes-validations:
                - rule: "has(self.program) != has(self.script)"
                  message: a job needs either program or script
                - rule: "has(self.image) ? has(oldSelf.image) && self.image == oldSelf.image : !has(oldSelf.image)"
                  message: image cannot be changed; delete the job and create it anew
                - rule: "has(self.program) ? has(oldSelf.program) && self.program == oldSelf.program : !has(oldSelf.program)"
                  message: program cannot be changed; delete the job and create it anew
                - rule: "has(self.script) ? has(oldSelf.script) && self.script == oldSelf.script : !has(oldSelf.script)"
                  message: script cannot be changed; delete the job and create it anew
                - rule: "has(self.args) ? has(oldSelf.args) && self.args == oldSelf.args : !has(oldSelf.args)"
                  message: args cannot be changed; delete the job and create it anew
                - rule: "has(self.conf) ? has(oldSelf.conf) && self.conf == oldSelf.conf : !has(oldSelf.conf)"
                  message: conf cannot be changed; delete the job and create it anew
                - rule: "has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env : !has(oldSelf.env)"
                  message: env cannot be changed; delete the job and create it anew
                - rule: "has(self.envFrom) ? has(oldSelf.envFrom) && self.envFrom == oldSelf.envFrom : !has(oldSelf.envFrom)"
                  message: envFrom cannot be changed; delete the job and create it anew
                - rule: "has(self.volumes) ? has(oldSelf.volumes) && self.volumes == oldSelf.volumes : !has(oldSelf.volumes)"
                  message: volumes cannot be changed; delete the job and create it anew
                - rule: "has(self.serviceAccountName) ? has(oldSelf.serviceAccountName) && self.serviceAccountName == oldSelf.serviceAccountName : !has(oldSelf.serviceAccountName)"
                  message: serviceAccountName cannot be changed; delete the job and create it anew
                - rule: "has(self.deployMode) ? has(oldSelf.deployMode) && self.deployMode == oldSelf.deployMode : !has(oldSelf.deployMode)"
                  message: deployMode cannot be changed; delete the job and create it anew
                - rule: "has(self.upload) ? has(oldSelf.upload) && self.upload == oldSelf.upload : !has(oldSelf.upload)"
                  message: upload cannot be changed; delete the job and create it anew
                - rule: "has(self.driver) ? has(oldSelf.driver) && self.driver == oldSelf.driver : !has(oldSelf.driver)"
                  message: driver cannot be changed; delete the job and create it anew
                - rule: "has(self.executors) ? has(oldSelf.executors) && self.executors == oldSelf.executors : !has(oldSelf.executors)"
                  message: executors cannot be changed; delete the job and create it anew
                - rule: >-
                    !has(self.upload) || ((!has(self.backoffLimit) || self.backoffLimit == 0) && !self.suspend) ||
                    (has(self.conf) && 'iskra.resume.dir' in self.conf && self.conf['iskra.resume.dir'] != '') ||
                    (has(self.executors.shuffleVolume) && has(self.executors.shuffleVolume.sharedClaim))
                  message: a program that is sent along runs once unless the job can keep it, so backoffLimit and suspend need iskra.resume.dir or a sharedClaim
                - rule: "self.deployMode != 'client' || ((!has(self.backoffLimit) || self.backoffLimit == 0) && !self.suspend)"
                  message: the operator cannot start a client again, so backoffLimit and suspend need deployMode cluster
              properties:
                image:
                  description: The image of the driver and of the executors. By default, the installation's.
                  type: string
                  minLength: 1
                program:
                  description: A program built with Iskra, or a .py file. A name on the image's PATH, a path in the image or on a volume, or a URL in an object store or HDFS.
                  type: string
                  minLength: 1
                script:
                  description: A Python program, in place of program. The default image is then the one with Python.
                  type: string
                  minLength: 1
                  maxLength: 120000
                  x-kubernetes-validations:
                    - rule: "size(bytes(self)) <= 120000"
                      message: a script has at most 120,000 bytes; put a longer one on a volume or a store
                args:
                  description: The program's arguments. They arrive as written; $(NAME) is not expanded.
                  type: array
                  items: {type: string}
                conf:
                  description: Iskra's settings, as --conf gives them. Values are strings, so quote numbers.
                  type: object
                  additionalProperties: {type: string}
                  x-kubernetes-validations:
                    - rule: "!('iskra.master' in self)"
                      message: iskra.master cannot be set, because a job always runs on k8s
                env:
                  description: Variables of the driver and of every executor, as in a container.
                  type: array
                  maxItems: 256
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: "!self.name.startsWith('ISKRA_') || self.name.matches('^ISKRA_(STORE|GCS|WEBHDFS)_')"
                        message: names that start with ISKRA_ are reserved; settings belong in conf
                      - rule: "!has(self.value) || !has(self.valueFrom)"
                        message: needs value or valueFrom, not both
                    properties:
                      name: {description: Its name., type: string, minLength: 1, maxLength: 253}
                      value: {description: "Its value, in which $(NAME) stands for an earlier variable.", type: string}
                      valueFrom:
                        description: See `kubectl explain pod.spec.containers.env.valueFrom`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                envFrom:
                  description: Secrets and ConfigMaps whose keys become variables, as in a container.
                  type: array
                  maxItems: 64
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                serviceAccountName:
                  description: >-
                    Of the driver and of the executors, which get no API token. It must be bound to the driver's
                    role. By default, the driver has the installation's and the executors the namespace's.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
                backoffLimit:
                  description: >-
                    How often a driver that fails, is evicted or is deleted is started again, after 10 s, 20 s,
                    40 s and so on up to six minutes. If it is not set, a driver that is evicted, preempted or lost
                    with its node is started again up to six times while status.restartable is true, and one that
                    fails by itself is not.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 1000
                activeDeadlineSeconds:
                  description: The job fails this long after status.startTime, over all attempts. Resuming it starts the time anew.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                startDeadlineSeconds:
                  description: >-
                    The job fails, with no retry, once it has waited this long for its driver or for its first
                    executor. Waiting its turn in a queue or for a quota does not count.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 2147483647
                  default: 600
                ttlSecondsAfterFinished:
                  description: The job is deleted, with its driver's log, this long after it ends. By default it stays.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                suspend:
                  description: >-
                    While true, the job has no pods that run. Setting it deletes those that do, which counts as
                    no failure; clearing it starts the program again, which continues if it has a resume folder.
                  type: boolean
                  default: false
                deployMode:
                  description: Where the driver runs. With client, which `iskra submit` sets, it is the submitting process.
                  type: string
                  enum: [cluster, client]
                  default: cluster
                upload:
                  description: Set by `iskra submit` when it sends the program or its files along, for the image's launcher to receive.
                  type: object
                  required: [sha256]
                  properties:
                    sha256:
                      description: Of what is sent.
                      type: string
                      pattern: '^[0-9a-f]{64}$'
                volumes:
                  description: Mounted in the driver and in every executor. Input and output must be the same files in all of them.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, mountPath]
                    x-kubernetes-validations:
                      - rule: "!self.name.startsWith('iskra-')"
                        message: names that start with iskra- are reserved
                      - rule: "[has(self.persistentVolumeClaim), has(self.hostPath), has(self.nfs), has(self.csi), has(self.configMap), has(self.secret), has(self.emptyDir)].exists_one(given, given)"
                        message: needs exactly one of persistentVolumeClaim, hostPath, nfs, csi, configMap, secret, emptyDir
                    properties:
                      name:
                        description: Unique in the job.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      mountPath:
                        description: Where it appears in the containers; an absolute path.
                        type: string
                        pattern: '^/'
                      subPath:
                        description: The folder of the volume to mount, in place of its root.
                        type: string
                      readOnly:
                        description: Whether to mount it read-only.
                        type: boolean
                      persistentVolumeClaim:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.persistentVolumeClaim`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      hostPath:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.hostPath`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nfs:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.nfs`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      csi:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.csi`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      configMap:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.configMap`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      secret:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.secret`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      emptyDir:
                        description: As in a pod; see `kubectl explain pod.spec.volumes.emptyDir`.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                driver:
                  description: The pod that runs the program's main function.
                  type: object
                  properties:
                    resources:
                      description: By default it requests 100m of CPU and 128Mi of memory, and has no limit unless a quota needs one.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('cpu' in self.requests) || !('cpu' in self.limits) ||
                            quantity(string(self.requests['cpu'])).compareTo(quantity(string(self.limits['cpu']))) <= 0
                          message: the request for cpu must not be above its limit
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('memory' in self.requests) || !('memory' in self.limits) ||
                            quantity(string(self.requests['memory'])).compareTo(quantity(string(self.limits['memory']))) <= 0
                          message: the request for memory must not be above its limit
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('ephemeral-storage' in self.requests) || !('ephemeral-storage' in self.limits) ||
                            quantity(string(self.requests['ephemeral-storage'])).compareTo(quantity(string(self.limits['ephemeral-storage']))) <= 0
                          message: the request for ephemeral-storage must not be above its limit
                      properties:
                        limits:
                          description: The most that it may use, as in a container.
                          type: object
                          maxProperties: 8
                          x-kubernetes-validations:
                            - rule: >-
                                !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                              message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                            - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                              message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 32
                            pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                        requests:
                          description: What the scheduler reserves, as in a container.
                          type: object
                          maxProperties: 8
                          x-kubernetes-validations:
                            - rule: >-
                                !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                              message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                            - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                              message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 32
                            pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                    template:
                      description: >-
                        Laid over the pod that Iskra would make. The container named driver is Iskra's; any other is a
                        sidecar, and is stopped when that one ends.
                      type: object
                      properties:
                        metadata:
                          description: Of the pod.
                          type: object
                          properties:
                            labels:
                              description: Added to Iskra's own.
                              type: object
                              maxProperties: 64
                              additionalProperties: {type: string}
                            annotations:
                              description: Added to Iskra's own.
                              type: object
                              maxProperties: 64
                              additionalProperties: {type: string}
                        spec:
                          description: Any fields of `kubectl explain pod.spec`. They are checked when the pod is created.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            restartPolicy: {description: Retries are set by backoffLimit., type: string, enum: [Never]}
                            containers:
                              description: As in a pod. One without an image has the job's.
                              type: array
                              maxItems: 32
                              items:
                                type: object
                                required: [name]
                                x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-validations:
                                  - rule: "self.name != 'driver' || !(has(self.command) || has(self.args))"
                                    message: the driver container's command and args come from the job's program and args
                                  - rule: "self.name == 'driver' || has(self.image) || has(self.command)"
                                    message: Iskra's container is named driver, and a sidecar needs an image or a command
                                properties:
                                  name: {description: Unique in the pod., type: string, maxLength: 63}
                                  image: {description: "By default, the job's.", type: string}
                                  command: {description: Of a sidecar., type: array, items: {type: string}}
                                  args: {description: Of a sidecar., type: array, items: {type: string}}
                executors:
                  description: The pods that run tasks.
                  type: object
                  default: {}
                  x-kubernetes-validations:
                    - rule: "!has(self.max) || self.min <= self.max"
                      message: min must not be above max
                  properties:
                    min:
                      description: How many executors the driver keeps even when idle. It replaces one that is lost.
                      type: integer
                      format: int32
                      minimum: 1
                      maximum: 10000
                      default: 1
                    max:
                      description: How many it may have while tasks are waiting. By default, min.
                      type: integer
                      format: int32
                      minimum: 1
                      maximum: 10000
                    resources:
                      description: >-
                        Of each executor. It has a task slot for each CPU of its limit, or else of its request,
                        rounded up; with neither, it requests one CPU. Its memory budget follows from its memory
                        limit, which by default is its request, or else iskra.executor.memory, or else 1Gi.
                      type: object
                      x-kubernetes-validations:
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('cpu' in self.requests) || !('cpu' in self.limits) ||
                            quantity(string(self.requests['cpu'])).compareTo(quantity(string(self.limits['cpu']))) <= 0
                          message: the request for cpu must not be above its limit
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('memory' in self.requests) || !('memory' in self.limits) ||
                            quantity(string(self.requests['memory'])).compareTo(quantity(string(self.limits['memory']))) <= 0
                          message: the request for memory must not be above its limit
                        - rule: >-
                            !has(self.requests) || !has(self.limits) || !('ephemeral-storage' in self.requests) || !('ephemeral-storage' in self.limits) ||
                            quantity(string(self.requests['ephemeral-storage'])).compareTo(quantity(string(self.limits['ephemeral-storage']))) <= 0
                          message: the request for ephemeral-storage must not be above its limit
                      properties:
                        limits:
                          description: The most that it may use, as in a container.
                          type: object
                          maxProperties: 8
                          x-kubernetes-validations:
                            - rule: >-
                                !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                              message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                            - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                              message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 32
                            pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                        requests:
                          description: What the scheduler reserves, as in a container.
                          type: object
                          maxProperties: 8
                          x-kubernetes-validations:
                            - rule: >-
                                !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                              message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                            - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                              message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                            minimum: 0
                            maxLength: 32
                            pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                    template:
                      description: >-
                        Laid over the pod that Iskra would make. The container named executor is Iskra's; any other is a
                        sidecar, and is stopped when that one ends.
                      type: object
                      properties:
                        metadata:
                          description: Of the pod.
                          type: object
                          properties:
                            labels:
                              description: Added to Iskra's own.
                              type: object
                              maxProperties: 64
                              additionalProperties: {type: string}
                            annotations:
                              description: Added to Iskra's own.
                              type: object
                              maxProperties: 64
                              additionalProperties: {type: string}
                        spec:
                          description: Any fields of `kubectl explain pod.spec`. They are checked when the pod is created.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            restartPolicy: {description: Retries are set by backoffLimit., type: string, enum: [Never]}
                            containers:
                              description: As in a pod. One without an image has the job's.
                              type: array
                              maxItems: 32
                              items:
                                type: object
                                required: [name]
                                x-kubernetes-preserve-unknown-fields: true
                                x-kubernetes-validations:
                                  - rule: "self.name != 'executor' || !(has(self.command) || has(self.args))"
                                    message: the executor container's command and args come from the job's program and args
                                  - rule: "self.name == 'executor' || has(self.image) || has(self.command)"
                                    message: Iskra's container is named executor, and a sidecar needs an image or a command
                                properties:
                                  name: {description: Unique in the pod., type: string, maxLength: 63}
                                  image: {description: "By default, the job's.", type: string}
                                  command: {description: Of a sidecar., type: array, items: {type: string}}
                                  args: {description: Of a sidecar., type: array, items: {type: string}}
                    shuffleVolume:
                      description: Where executors keep shuffle, spill and cache files. By default, an emptyDir.
                      type: object
                      x-kubernetes-validations:
                        - rule: "[has(self.emptyDir), has(self.hostPath), has(self.claimPerExecutor), has(self.sharedClaim)].exists_one(given, given)"
                          message: needs exactly one of emptyDir, hostPath, claimPerExecutor, sharedClaim
                      properties:
                        emptyDir:
                          description: The node's disk or memory, for the life of the pod.
                          type: object
                          properties:
                            medium: {description: "With Memory, files count against the executor's limit.", type: string, enum: ["", Memory]}
                            sizeLimit:
                              description: An executor that passes it is evicted.
                              x-kubernetes-int-or-string: true
                              minimum: 0
                              maxLength: 32
                              pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                        hostPath:
                          description: A folder of the node, which the pod's user must be able to write. The restricted and baseline standards forbid it.
                          type: object
                          required: [path]
                          properties:
                            path: {description: An absolute path., type: string, pattern: '^/'}
                            type: {description: Whether it must exist., type: string, enum: [Directory, DirectoryOrCreate]}
                        claimPerExecutor:
                          description: A claim that is made with each executor's pod, and deleted with it.
                          type: object
                          required: [size]
                          properties:
                            size:
                              description: Of each claim.
                              x-kubernetes-int-or-string: true
                              minimum: 0
                              maxLength: 32
                              pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                            storageClassName: {description: "By default, the cluster's default class.", type: string}
                        sharedClaim:
                          description: One ReadWriteMany claim for all pods, on which map output outlives its executor.
                          type: object
                          required: [claimName]
                          properties:
                            claimName: {description: A claim that exists., type: string, minLength: 1}
            status:
              description: What the operator last saw. Nothing else writes it.
              type: object
              properties:
                phase:
                  description: Pending, Running, Suspended, Complete or Failed. The last two are final.
                  type: string
                reason:
                  description: What the job waits for, or how it ended, in one word.
                  type: string
                message:
                  description: The same in full. For a failure, its cause.
                  type: string
                waitingFor:
                  description: What holds the job up, short enough for a column.
                  type: string
                driverPod:
                  description: The current or last attempt's driver; absent between attempts. It stays, with its log, until the job is deleted.
                  type: string
                exitCode:
                  description: The driver's, if the job has ended with its exit.
                  type: integer
                  format: int32
                attempts:
                  description: How many drivers the job has had.
                  type: integer
                  format: int32
                failures:
                  description: How many of them failed. One that was suspended or yielded did not.
                  type: integer
                  format: int32
                restartable:
                  description: >-
                    Whether the driver has reported that its saves are safe to retry, and has started no foreach.
                    Without backoffLimit, it is then started again after a disruption.
                  type: boolean
                lastFailure:
                  description: The last failure that left the job to be retried.
                  type: object
                  properties:
                    reason: {description: "Why, in one word.", type: string}
                    message: {description: "Why, in full.", type: string}
                    driverPod: {description: The pod that has its log., type: string}
                    time: {description: When it was recorded., type: string, format: date-time}
                executors:
                  description: The executor pods of the current attempt.
                  type: object
                  properties:
                    pending: {description: Created but not yet running., type: integer, format: int32}
                    running: {description: Running., type: integer, format: int32}
                startTime:
                  description: When the operator took the job up, or last resumed it.
                  type: string
                  format: date-time
                completionTime:
                  description: When the operator recorded the job as Complete or Failed.
                  type: string
                  format: date-time
                lastProgressTime:
                  description: When the phase or the number of finished tasks last changed.
                  type: string
                  format: date-time
                waitingSince:
                  description: When the wait began that spec.startDeadlineSeconds bounds, if the job is in one.
                  type: string
                  format: date-time
                priority:
                  description: That of the driver's pod. When room is short, a job with a higher one goes first.
                  type: integer
                  format: int32
                eventLog:
                  description: The folder with the event log and the logs of the last driver that has reported one.
                  type: string
                observedGeneration:
                  description: The metadata.generation that this status describes.
                  type: integer
                  format: int64
                progress:
                  description: The driver's last report. Totals grow as the program starts more actions.
                  type: object
                  properties:
                    stagesDone: {description: Stages that have finished., type: integer}
                    stages: {description: Stages so far., type: integer}
                    tasksDone: {description: Tasks that have finished., type: integer, format: int64}
                    tasks: {description: Tasks so far., type: integer, format: int64}
                    executors: {description: Executors connected to the driver., type: integer}
                    resumed: {description: "What was taken up from an earlier attempt, and why anything was not.", type: string}
                    executorsLost: {description: Executors that have failed or were taken away., type: integer}
                    losses:
                      description: The last five of those.
                      type: array
                      items:
                        type: object
                        properties:
                          executor: {description: Its id., type: integer}
                          cause: {description: What became of it., type: string}
                conditions:
                  description: >-
                    Complete or Failed appears, as True, only when the job has ended for good. Running,
                    ExecutorsStarted and Suspended appear when first True, and DriverAuthorized when first False.
                    A job that Kueue manages has Admitted.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {description: Which condition it is., type: string}
                      status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                      reason: {description: "Why, in one word.", type: string}
                      message: {description: "Why, in full.", type: string}
                      observedGeneration: {description: The generation that it describes., type: integer, format: int64}
                      lastTransitionTime: {description: When it was set., type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: iskracronjobs.iskra.dev
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: iskra.dev
  scope: Namespaced
  names:
    kind: IskraCronJob
    listKind: IskraCronJobList
    plural: iskracronjobs
    singular: iskracronjob
    shortNames: [icj]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Schedule, type: string, jsonPath: .spec.schedule}
        - {name: Time Zone, type: string, jsonPath: .spec.timeZone}
        - {name: Status, type: string, jsonPath: .status.reason}
        - {name: Last Schedule, type: date, jsonPath: .status.lastScheduleTime}
        - {name: Next, type: string, jsonPath: .status.nextScheduleTime}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Active, type: string, jsonPath: ".status.active[*].name", priority: 1}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: Creates an IskraJob at each time of a schedule.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 52
              message: the name must have at most 52 characters, because its runs' names add to it
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: When to run what. The fields mean what they do in a batch/v1 CronJob.
              type: object
              required: [schedule, jobTemplate]
              properties:
                schedule:
                  description: Minute, hour, day of the month, month and day of the week, such as "0 2 * * *"; or @daily and the like.
                  type: string
                  maxLength: 512
                  x-kubernetes-validations:
                    - rule: "!self.contains('TZ=')"
                      message: give the zone in timeZone
                    - rule: >-
                        self.matches(r'(?i)^\s*(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|([*?]|(0*[1-5]?[0-9])(-(0*[1-5]?[0-9]))?)(/0*[1-9][0-9]{0,5})?(,([*?]|(0*[1-5]?[0-9])(-(0*[1-5]?[0-9]))?)(/0*[1-9][0-9]{0,5})?)*[ \t]+([*?]|(0*(1?[0-9]|2[0-3]))(-(0*(1?[0-9]|2[0-3])))?)(/0*[1-9][0-9]{0,5})?(,([*?]|(0*(1?[0-9]|2[0-3]))(-(0*(1?[0-9]|2[0-3])))?)(/0*[1-9][0-9]{0,5})?)*[ \t]+([*?]|(0*([1-9]|[12][0-9]|3[01]))(-(0*([1-9]|[12][0-9]|3[01])))?)(/0*[1-9][0-9]{0,5})?(,([*?]|(0*([1-9]|[12][0-9]|3[01]))(-(0*([1-9]|[12][0-9]|3[01])))?)(/0*[1-9][0-9]{0,5})?)*[ \t]+([*?]|(0*([1-9]|1[0-2])|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0*([1-9]|1[0-2])|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/0*[1-9][0-9]{0,5})?(,([*?]|(0*([1-9]|1[0-2])|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0*([1-9]|1[0-2])|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/0*[1-9][0-9]{0,5})?)*[ \t]+([*?]|(0*[0-6]|sun|mon|tue|wed|thu|fri|sat)(-(0*[0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/0*[1-9][0-9]{0,5})?(,([*?]|(0*[0-6]|sun|mon|tue|wed|thu|fri|sat)(-(0*[0-6]|sun|mon|tue|wed|thu|fri|sat))?)(/0*[1-9][0-9]{0,5})?)*)\s*$')
                      message: >-
                        a schedule has five fields, which are the minute (0-59), hour (0-23), day of the month (1-31),
                        month (1-12) and day of the week (0-6, from Sunday); or it is @hourly, @daily, @weekly, @monthly or @yearly
                timeZone:
                  description: The zone in which the schedule is read, such as Europe/Berlin. By default, UTC.
                  type: string
                  maxLength: 64
                  x-kubernetes-validations:
                    # The API server fails the second half for a zone that it does not know.
                    - rule: >-
                        self.matches('^[A-Z][-+_/A-Za-z0-9]*$') && self != 'Local' &&
                        timestamp('2026-01-01T00:00:00Z').getHours(self) >= 0
                      message: give the name of a time zone, such as Europe/Berlin
                concurrencyPolicy:
                  description: >-
                    What happens when a run is due and an earlier one has not ended. With Allow both
                    run, with Forbid the new one waits, and with Replace the earlier one is deleted.
                  type: string
                  enum: [Allow, Forbid, Replace]
                  default: Allow
                startingDeadlineSeconds:
                  description: A run that cannot start within this time is left out. By default it starts however late.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                suspend:
                  description: While true, no run starts. Those that have started go on.
                  type: boolean
                  default: false
                failedJobsHistoryLimit:
                  description: How many failed runs are kept, with their drivers' logs.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                  default: 1
                successfulJobsHistoryLimit:
                  description: How many successful runs are kept, with their drivers' logs.
                  type: integer
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                  default: 3
                jobTemplate:
                  description: The IskraJob of each run.
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      description: Of each run.
                      type: object
                      properties:
                        labels: {description: Its labels., type: object, additionalProperties: {type: string}}
                        annotations: {description: Its annotations., type: object, additionalProperties: {type: string}}
                    spec:
                      description: The spec of each run. A change applies from the next run on.
                      type: object
                      x-kubernetes-validations:
                        - rule: "has(self.program) != has(self.script)"
                          message: a job needs either program or script
                        - rule: "!has(self.upload) && self.deployMode != 'client'"
                          message: nobody is there to send a scheduled program or to be its client; put the program in an image, on a volume or at a URL
                      properties:
                        image:
                          description: The image of the driver and of the executors. By default, the installation's.
                          type: string
                          minLength: 1
                        program:
                          description: A program built with Iskra, or a .py file. A name on the image's PATH, a path in the image or on a volume, or a URL in an object store or HDFS.
                          type: string
                          minLength: 1
                        script:
                          description: A Python program, in place of program. The default image is then the one with Python.
                          type: string
                          minLength: 1
                          maxLength: 120000
                          x-kubernetes-validations:
                            - rule: "size(bytes(self)) <= 120000"
                              message: a script has at most 120,000 bytes; put a longer one on a volume or a store
                        args:
                          description: The program's arguments. They arrive as written; $(NAME) is not expanded.
                          type: array
                          items: {type: string}
                        conf:
                          description: Iskra's settings, as --conf gives them. Values are strings, so quote numbers.
                          type: object
                          additionalProperties: {type: string}
                          x-kubernetes-validations:
                            - rule: "!('iskra.master' in self)"
                              message: iskra.master cannot be set, because a job always runs on k8s
                        env:
                          description: Variables of the driver and of every executor, as in a container.
                          type: array
                          maxItems: 256
                          items:
                            type: object
                            required: [name]
                            x-kubernetes-validations:
                              - rule: "!self.name.startsWith('ISKRA_') || self.name.matches('^ISKRA_(STORE|GCS|WEBHDFS)_')"
                                message: names that start with ISKRA_ are reserved; settings belong in conf
                              - rule: "!has(self.value) || !has(self.valueFrom)"
                                message: needs value or valueFrom, not both
                            properties:
                              name: {description: Its name., type: string, minLength: 1, maxLength: 253}
                              value: {description: "Its value, in which $(NAME) stands for an earlier variable.", type: string}
                              valueFrom:
                                description: See `kubectl explain pod.spec.containers.env.valueFrom`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                        envFrom:
                          description: Secrets and ConfigMaps whose keys become variables, as in a container.
                          type: array
                          maxItems: 64
                          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        serviceAccountName:
                          description: >-
                            Of the driver and of the executors, which get no API token. It must be bound to the driver's
                            role. By default, the driver has the installation's and the executors the namespace's.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'
                        backoffLimit:
                          description: >-
                            How often a driver that fails, is evicted or is deleted is started again, after 10 s, 20 s,
                            40 s and so on up to six minutes. If it is not set, a driver that is evicted, preempted or lost
                            with its node is started again up to six times while status.restartable is true, and one that
                            fails by itself is not.
                          type: integer
                          format: int32
                          minimum: 0
                          maximum: 1000
                        activeDeadlineSeconds:
                          description: The job fails this long after status.startTime, over all attempts. Resuming it starts the time anew.
                          type: integer
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                        startDeadlineSeconds:
                          description: >-
                            The job fails, with no retry, once it has waited this long for its driver or for its first
                            executor. Waiting its turn in a queue or for a quota does not count.
                          type: integer
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                          default: 600
                        ttlSecondsAfterFinished:
                          description: The job is deleted, with its driver's log, this long after it ends. By default it stays.
                          type: integer
                          format: int32
                          minimum: 0
                          maximum: 2147483647
                        suspend:
                          description: >-
                            While true, the job has no pods that run. Setting it deletes those that do, which counts as
                            no failure; clearing it starts the program again, which continues if it has a resume folder.
                          type: boolean
                          default: false
                        deployMode:
                          description: Where the driver runs. With client, which `iskra submit` sets, it is the submitting process.
                          type: string
                          enum: [cluster, client]
                          default: cluster
                        upload:
                          description: Set by `iskra submit` when it sends the program or its files along, for the image's launcher to receive.
                          type: object
                          required: [sha256]
                          properties:
                            sha256:
                              description: Of what is sent.
                              type: string
                              pattern: '^[0-9a-f]{64}$'
                        volumes:
                          description: Mounted in the driver and in every executor. Input and output must be the same files in all of them.
                          type: array
                          maxItems: 64
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items:
                            type: object
                            required: [name, mountPath]
                            x-kubernetes-validations:
                              - rule: "!self.name.startsWith('iskra-')"
                                message: names that start with iskra- are reserved
                              - rule: "[has(self.persistentVolumeClaim), has(self.hostPath), has(self.nfs), has(self.csi), has(self.configMap), has(self.secret), has(self.emptyDir)].exists_one(given, given)"
                                message: needs exactly one of persistentVolumeClaim, hostPath, nfs, csi, configMap, secret, emptyDir
                            properties:
                              name:
                                description: Unique in the job.
                                type: string
                                maxLength: 63
                                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                              mountPath:
                                description: Where it appears in the containers; an absolute path.
                                type: string
                                pattern: '^/'
                              subPath:
                                description: The folder of the volume to mount, in place of its root.
                                type: string
                              readOnly:
                                description: Whether to mount it read-only.
                                type: boolean
                              persistentVolumeClaim:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.persistentVolumeClaim`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              hostPath:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.hostPath`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nfs:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.nfs`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              csi:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.csi`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              configMap:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.configMap`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              secret:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.secret`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              emptyDir:
                                description: As in a pod; see `kubectl explain pod.spec.volumes.emptyDir`.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                        driver:
                          description: The pod that runs the program's main function.
                          type: object
                          properties:
                            resources:
                              description: By default it requests 100m of CPU and 128Mi of memory, and has no limit unless a quota needs one.
                              type: object
                              x-kubernetes-validations:
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('cpu' in self.requests) || !('cpu' in self.limits) ||
                                    quantity(string(self.requests['cpu'])).compareTo(quantity(string(self.limits['cpu']))) <= 0
                                  message: the request for cpu must not be above its limit
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('memory' in self.requests) || !('memory' in self.limits) ||
                                    quantity(string(self.requests['memory'])).compareTo(quantity(string(self.limits['memory']))) <= 0
                                  message: the request for memory must not be above its limit
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('ephemeral-storage' in self.requests) || !('ephemeral-storage' in self.limits) ||
                                    quantity(string(self.requests['ephemeral-storage'])).compareTo(quantity(string(self.limits['ephemeral-storage']))) <= 0
                                  message: the request for ephemeral-storage must not be above its limit
                              properties:
                                limits:
                                  description: The most that it may use, as in a container.
                                  type: object
                                  maxProperties: 8
                                  x-kubernetes-validations:
                                    - rule: >-
                                        !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                        self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                                      message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                                    - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                                      message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                    minimum: 0
                                    maxLength: 32
                                    pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                                requests:
                                  description: What the scheduler reserves, as in a container.
                                  type: object
                                  maxProperties: 8
                                  x-kubernetes-validations:
                                    - rule: >-
                                        !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                        self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                                      message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                                    - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                                      message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                    minimum: 0
                                    maxLength: 32
                                    pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                            template:
                              description: >-
                                Laid over the pod that Iskra would make. The container named driver is Iskra's; any other is a
                                sidecar, and is stopped when that one ends.
                              type: object
                              properties:
                                metadata:
                                  description: Of the pod.
                                  type: object
                                  properties:
                                    labels:
                                      description: Added to Iskra's own.
                                      type: object
                                      maxProperties: 64
                                      additionalProperties: {type: string}
                                    annotations:
                                      description: Added to Iskra's own.
                                      type: object
                                      maxProperties: 64
                                      additionalProperties: {type: string}
                                spec:
                                  description: Any fields of `kubectl explain pod.spec`. They are checked when the pod is created.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    restartPolicy: {description: Retries are set by backoffLimit., type: string, enum: [Never]}
                                    containers:
                                      description: As in a pod. One without an image has the job's.
                                      type: array
                                      maxItems: 32
                                      items:
                                        type: object
                                        required: [name]
                                        x-kubernetes-preserve-unknown-fields: true
                                        x-kubernetes-validations:
                                          - rule: "self.name != 'driver' || !(has(self.command) || has(self.args))"
                                            message: the driver container's command and args come from the job's program and args
                                          - rule: "self.name == 'driver' || has(self.image) || has(self.command)"
                                            message: Iskra's container is named driver, and a sidecar needs an image or a command
                                        properties:
                                          name: {description: Unique in the pod., type: string, maxLength: 63}
                                          image: {description: "By default, the job's.", type: string}
                                          command: {description: Of a sidecar., type: array, items: {type: string}}
                                          args: {description: Of a sidecar., type: array, items: {type: string}}
                        executors:
                          description: The pods that run tasks.
                          type: object
                          default: {}
                          x-kubernetes-validations:
                            - rule: "!has(self.max) || self.min <= self.max"
                              message: min must not be above max
                          properties:
                            min:
                              description: How many executors the driver keeps even when idle. It replaces one that is lost.
                              type: integer
                              format: int32
                              minimum: 1
                              maximum: 10000
                              default: 1
                            max:
                              description: How many it may have while tasks are waiting. By default, min.
                              type: integer
                              format: int32
                              minimum: 1
                              maximum: 10000
                            resources:
                              description: >-
                                Of each executor. It has a task slot for each CPU of its limit, or else of its request,
                                rounded up; with neither, it requests one CPU. Its memory budget follows from its memory
                                limit, which by default is its request, or else iskra.executor.memory, or else 1Gi.
                              type: object
                              x-kubernetes-validations:
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('cpu' in self.requests) || !('cpu' in self.limits) ||
                                    quantity(string(self.requests['cpu'])).compareTo(quantity(string(self.limits['cpu']))) <= 0
                                  message: the request for cpu must not be above its limit
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('memory' in self.requests) || !('memory' in self.limits) ||
                                    quantity(string(self.requests['memory'])).compareTo(quantity(string(self.limits['memory']))) <= 0
                                  message: the request for memory must not be above its limit
                                - rule: >-
                                    !has(self.requests) || !has(self.limits) || !('ephemeral-storage' in self.requests) || !('ephemeral-storage' in self.limits) ||
                                    quantity(string(self.requests['ephemeral-storage'])).compareTo(quantity(string(self.limits['ephemeral-storage']))) <= 0
                                  message: the request for ephemeral-storage must not be above its limit
                              properties:
                                limits:
                                  description: The most that it may use, as in a container.
                                  type: object
                                  maxProperties: 8
                                  x-kubernetes-validations:
                                    - rule: >-
                                        !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                        self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                                      message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                                    - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                                      message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                    minimum: 0
                                    maxLength: 32
                                    pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                                requests:
                                  description: What the scheduler reserves, as in a container.
                                  type: object
                                  maxProperties: 8
                                  x-kubernetes-validations:
                                    - rule: >-
                                        !('memory' in self) || (type(self.memory) == int ? self.memory >= 1000000 :
                                        self.memory.endsWith('i') || self.memory.endsWith('k') || self.memory.endsWith('M') || self.memory.endsWith('G') || self.memory.endsWith('T') || self.memory.endsWith('P') || self.memory.endsWith('E') || size(self.memory) >= 7 && !self.memory.endsWith('m'))
                                      message: memory needs a unit such as Mi or Gi; to Kubernetes, 512 is bytes and 512m is half of one
                                    - rule: "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+)$|/'))"
                                      message: the resources are cpu, memory, ephemeral-storage, hugepages-SIZE and DOMAIN/NAME
                                  additionalProperties:
                                    x-kubernetes-int-or-string: true
                                    minimum: 0
                                    maxLength: 32
                                    pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                            template:
                              description: >-
                                Laid over the pod that Iskra would make. The container named executor is Iskra's; any other is a
                                sidecar, and is stopped when that one ends.
                              type: object
                              properties:
                                metadata:
                                  description: Of the pod.
                                  type: object
                                  properties:
                                    labels:
                                      description: Added to Iskra's own.
                                      type: object
                                      maxProperties: 64
                                      additionalProperties: {type: string}
                                    annotations:
                                      description: Added to Iskra's own.
                                      type: object
                                      maxProperties: 64
                                      additionalProperties: {type: string}
                                spec:
                                  description: Any fields of `kubectl explain pod.spec`. They are checked when the pod is created.
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                  properties:
                                    restartPolicy: {description: Retries are set by backoffLimit., type: string, enum: [Never]}
                                    containers:
                                      description: As in a pod. One without an image has the job's.
                                      type: array
                                      maxItems: 32
                                      items:
                                        type: object
                                        required: [name]
                                        x-kubernetes-preserve-unknown-fields: true
                                        x-kubernetes-validations:
                                          - rule: "self.name != 'executor' || !(has(self.command) || has(self.args))"
                                            message: the executor container's command and args come from the job's program and args
                                          - rule: "self.name == 'executor' || has(self.image) || has(self.command)"
                                            message: Iskra's container is named executor, and a sidecar needs an image or a command
                                        properties:
                                          name: {description: Unique in the pod., type: string, maxLength: 63}
                                          image: {description: "By default, the job's.", type: string}
                                          command: {description: Of a sidecar., type: array, items: {type: string}}
                                          args: {description: Of a sidecar., type: array, items: {type: string}}
                            shuffleVolume:
                              description: Where executors keep shuffle, spill and cache files. By default, an emptyDir.
                              type: object
                              x-kubernetes-validations:
                                - rule: "[has(self.emptyDir), has(self.hostPath), has(self.claimPerExecutor), has(self.sharedClaim)].exists_one(given, given)"
                                  message: needs exactly one of emptyDir, hostPath, claimPerExecutor, sharedClaim
                              properties:
                                emptyDir:
                                  description: The node's disk or memory, for the life of the pod.
                                  type: object
                                  properties:
                                    medium: {description: "With Memory, files count against the executor's limit.", type: string, enum: ["", Memory]}
                                    sizeLimit:
                                      description: An executor that passes it is evicted.
                                      x-kubernetes-int-or-string: true
                                      minimum: 0
                                      maxLength: 32
                                      pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                                hostPath:
                                  description: A folder of the node, which the pod's user must be able to write. The restricted and baseline standards forbid it.
                                  type: object
                                  required: [path]
                                  properties:
                                    path: {description: An absolute path., type: string, pattern: '^/'}
                                    type: {description: Whether it must exist., type: string, enum: [Directory, DirectoryOrCreate]}
                                claimPerExecutor:
                                  description: A claim that is made with each executor's pod, and deleted with it.
                                  type: object
                                  required: [size]
                                  properties:
                                    size:
                                      description: Of each claim.
                                      x-kubernetes-int-or-string: true
                                      minimum: 0
                                      maxLength: 32
                                      pattern: '^[0-9]+(\.[0-9]+)?(m|[kMGTPE]|[KMGTPE]i)?$'
                                    storageClassName: {description: "By default, the cluster's default class.", type: string}
                                sharedClaim:
                                  description: One ReadWriteMany claim for all pods, on which map output outlives its executor.
                                  type: object
                                  required: [claimName]
                                  properties:
                                    claimName: {description: A claim that exists., type: string, minLength: 1}
            status:
              description: What the operator last saw. Nothing else writes it.
              type: object
              properties:
                reason:
                  description: Scheduled, Suspended, RunActive, Replacing, Missed, RunNotCreated or InvalidSchedule.
                  type: string
                message: {description: The same in full., type: string}
                active:
                  description: The runs that have not ended, or whose driver has yet to stop.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: Of the IskraJob., type: string}
                      uid: {description: Of the IskraJob., type: string}
                lastScheduleTime: {description: The time of the last scheduled run., type: string, format: date-time}
                lastSuccessfulTime: {description: When a run was last Complete., type: string, format: date-time}
                nextScheduleTime: {description: The time of the next run. It is past while that run waits., type: string, format: date-time}
                observedGeneration: {description: The metadata.generation that this status describes., type: integer, format: int64}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: iskrajobs-edit
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [iskra.dev]
    resources: [iskrajobs, iskracronjobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # One must hold this mark of the driver's role to bind that role. Who may create jobs is not confined by it.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    verbs: [drive]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: iskrajobs-view
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [iskra.dev]
    resources: [iskrajobs, iskracronjobs]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra-driver
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  # This allows nothing. By it, the admission policy knows the accounts that it is to confine.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    resourceNames: [iskra-default]
    verbs: [drive]
---
# All that the iskra command needs, in either deploy mode. The chart binds it to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra-submitter
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra-leader
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Changing an object's owner takes the right to delete it.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [iskra-operator]
    verbs: [get, update, delete]
  # An uninstall stops the operator before its last look at the jobs.
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [iskra-operator]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iskra-driver
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: iskra-driver}
subjects:
  - {kind: ServiceAccount, name: iskra-driver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iskra-leader
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: iskra-leader}
subjects:
  - {kind: ServiceAccount, name: iskra-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: iskra-operator}
subjects:
  - kind: ServiceAccount
    name: iskra-operator
---
apiVersion: v1
kind: Service
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
    app.kubernetes.io/component: operator
  ports:
    - {name: http, port: 8081, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
  annotations:
    iskra.dev/owns-definition: "true"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: iskra
      app.kubernetes.io/instance: "iskra"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: iskra
        app.kubernetes.io/name: iskra
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: iskra
              app.kubernetes.io/instance: "iskra"
              app.kubernetes.io/component: operator
      serviceAccountName: iskra-operator
      enableServiceLinks: false
      securityContext: {"runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,"seccompProfile":{"type":"RuntimeDefault"}}
      containers:
        - name: operator
          image: "iskra-operator:0.2.0"
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 32Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - run            
            - --leader-lease=iskra-operator
            - --pod-name=$(POD_NAME)
            - --pod-uid=$(POD_UID)
            - --default-image=iskra-executor:0.2.0
            - --driver-service-account=iskra-driver
            - "--pod-security-context={\"runAsGroup\":65532,\"runAsNonRoot\":true,\"runAsUser\":65532,\"seccompProfile\":{\"type\":\"RuntimeDefault\"}}"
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: iskra-default-own-executors
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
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
        authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).name('iskra-default').check('drive').allowed() &&
        !authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).check('create').allowed()
  variables:
    # A driver's pod is BASE-driver or BASE-driver-ATTEMPT, and BASE ends with the start of the job's uid.
    - name: caller
      expression: "request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([''])[0]"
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
        request.operation == 'UPDATE' && variables.pod.uid == request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([''])[0]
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
        request.operation != 'UPDATE' || (object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers)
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
kind: ValidatingAdmissionPolicy
metadata:
  name: iskra-default-executor-grants
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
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
        params != null && params.metadata.uid == request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([''])[0] &&
        'iskra.dev/executor-grants' in params.metadata.annotations &&
        authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).name('iskra-default').check('drive').allowed() &&
        !authorizer.group('iskra.dev').resource('iskrajobs').namespace(request.namespace).check('create').allowed()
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
          variables.grants.contains('\n' + 'labels.' + name + '='))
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
          (v.all(kind, variables.grants.contains('\n' + 'volumes.' + v.name + '.' + kind)) &&
            (!has(v.projected) || v.projected.sources.all(s, s.all(kind,
              variables.grants.contains('\n' + 'volumes.' + v.name + '.projected.sources.' + kind)))) &&
            [(type(v) == map || type(v) == list ? v.map(key9,
            [type(v) == map ? ('volumes.' + v.name) + '.' + key9 : ('volumes.' + v.name)].map(path9,
            [dyn(type(v) == map ? v[key9] : key9)].map(value9,
            (type(value9) == map || type(value9) == list ? value9.map(key8,
            [type(value9) == map ? path9 + '.' + key8 : path9].map(path8,
            [dyn(type(value9) == map ? value9[key8] : key8)].map(value8,
            (type(value8) == map || type(value8) == list ? value8.map(key7,
            [type(value8) == map ? path8 + '.' + key7 : path8].map(path7,
            [dyn(type(value8) == map ? value8[key7] : key7)].map(value7,
            (type(value7) == map || type(value7) == list ? value7.map(key6,
            [type(value7) == map ? path7 + '.' + key6 : path7].map(path6,
            [dyn(type(value7) == map ? value7[key6] : key6)].map(value6,
            (type(value6) == map || type(value6) == list ? value6.map(key5,
            [type(value6) == map ? path6 + '.' + key5 : path6].map(path5,
            [dyn(type(value6) == map ? value6[key5] : key5)].map(value5,
            (type(value5) == map || type(value5) == list ? value5.map(key4,
            [type(value5) == map ? path5 + '.' + key4 : path5].map(path4,
            [dyn(type(value5) == map ? value5[key4] : key4)].map(value4,
            (type(value4) == map || type(value4) == list ? value4.map(key3,
            [type(value4) == map ? path4 + '.' + key3 : path4].map(path3,
            [dyn(type(value4) == map ? value4[key3] : key3)].map(value3,
            (type(value3) == map || type(value3) == list ? value3.map(key2,
            [type(value3) == map ? path3 + '.' + key2 : path3].map(path2,
            [dyn(type(value3) == map ? value3[key2] : key2)].map(value2,
            (type(value2) == map || type(value2) == list ? value2.map(key1,
            [type(value2) == map ? path2 + '.' + key1 : path2].map(path1,
            [dyn(type(value2) == map ? value2[key1] : key1)].map(value1,
            (type(value1) == map || type(value1) == list ? '?' :
            value1 == '' || value1 == null ? '' : path1 + '=' + string(value1)))[0])[0]).join('\n') :
            value2 == '' || value2 == null ? '' : path2 + '=' + string(value2)))[0])[0]).join('\n') :
            value3 == '' || value3 == null ? '' : path3 + '=' + string(value3)))[0])[0]).join('\n') :
            value4 == '' || value4 == null ? '' : path4 + '=' + string(value4)))[0])[0]).join('\n') :
            value5 == '' || value5 == null ? '' : path5 + '=' + string(value5)))[0])[0]).join('\n') :
            value6 == '' || value6 == null ? '' : path6 + '=' + string(value6)))[0])[0]).join('\n') :
            value7 == '' || value7 == null ? '' : path7 + '=' + string(value7)))[0])[0]).join('\n') :
            value8 == '' || value8 == null ? '' : path8 + '=' + string(value8)))[0])[0]).join('\n') :
            value9 == '' || value9 == null ? '' : path9 + '=' + string(value9)))[0])[0]).join('\n') :
            v == '' || v == null ? '' : ('volumes.' + v.name) + '=' + string(v)).split('\n')].all(lines,
              lines.all(line, line in variables.granted || line.matches('^[^=]*[.](apiVersion|defaultMode|divisor|expirationSeconds|requests[.]storage|volumeMode)=')) &&
              variables.granted.all(line, !line.startsWith('volumes.' + v.name + '.') || line in lines ||
                line.endsWith('=false') || line.matches('^[^=]*[.](apiVersion|defaultMode|divisor|expirationSeconds|requests[.]storage|volumeMode)=')))))
    - message: an executor may have only claims as large as its job's
      expression: |-
        variables.volumes.all(v, !has(v.ephemeral) || v in variables.driver.volumes ||
          variables.granted.filter(line, line.startsWith(('volumes.' + v.name + '.ephemeral.volumeClaimTemplate.spec.resources.requests.storage') + '=')).map(line, line.substring(size(('volumes.' + v.name + '.ephemeral.volumeClaimTemplate.spec.resources.requests.storage')) + 1)).exists(most,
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
          [variables.granted.filter(line, line.startsWith(('resources.' + kind + '.' + name) + '=')).map(line, line.substring(size(('resources.' + kind + '.' + name)) + 1)) +
           variables.granted.filter(line, line.startsWith(('resources.limits.' + name) + '=')).map(line, line.substring(size(('resources.limits.' + name)) + 1))].all(most,
            size(most) == 0 ? variables.grants.contains('\n' + 'resources.') && kind == 'requests' :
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
            [variables.granted.filter(line, line.startsWith((path + kind + '.' + name) + '=')).map(line, line.substring(size((path + kind + '.' + name)) + 1)) +
             variables.granted.filter(line, line.startsWith((path + 'limits.' + name) + '=')).map(line, line.substring(size((path + 'limits.' + name)) + 1))].all(most,
              size(most) == 0 ? name in ['cpu', 'memory', 'ephemeral-storage'] :
              quantity(c.resources[kind][name]).compareTo(quantity(most[0])) <= 0)))))
    - message: an executor may have only its job's privileges
      expression: |-
        ['hostIPC', 'hostNetwork', 'hostPID'].all(key, !variables.pod[?key].orValue(false) || (key + '=true') in variables.granted) &&
        (has(variables.pod.runtimeClassName) ?
          ('runtimeClassName=' + variables.pod.runtimeClassName) in variables.granted ||
          (!variables.grants.contains('\n' + 'runtimeClassName=') && variables.pod.?runtimeClassName == variables.driver.?runtimeClassName) :
          !variables.grants.contains('\n' + 'runtimeClassName=')) &&
        variables.granted.all(line, !line.startsWith('securityContext' + '.') ||
          line.substring(size('securityContext') + 1).find('^[a-zA-Z]+') in variables.pod.securityContext) &&
        variables.pod.securityContext.all(key, variables.driver.securityContext[?key] == variables.pod.securityContext[?key] ||
          (key == 'appArmorProfile' && 'appArmorAnnotation=true' in variables.granted) || sets.equivalent(
          (type(variables.pod.securityContext[key]) == map || type(variables.pod.securityContext[key]) == list ? variables.pod.securityContext[key].map(key2,
        [type(variables.pod.securityContext[key]) == map ? ('securityContext' + '.' + key) + '.' + key2 : ('securityContext' + '.' + key)].map(path2,
        [dyn(type(variables.pod.securityContext[key]) == map ? variables.pod.securityContext[key][key2] : key2)].map(value2,
        (type(value2) == map || type(value2) == list ? value2.map(key1,
        [type(value2) == map ? path2 + '.' + key1 : path2].map(path1,
        [dyn(type(value2) == map ? value2[key1] : key1)].map(value1,
        (type(value1) == map || type(value1) == list ? '?' :
        value1 == '' || value1 == null ? '' : path1 + '=' + string(value1)))[0])[0]).join('\n') :
        value2 == '' || value2 == null ? '' : path2 + '=' + string(value2)))[0])[0]).join('\n') :
        variables.pod.securityContext[key] == '' || variables.pod.securityContext[key] == null ? '' : ('securityContext' + '.' + key) + '=' + string(variables.pod.securityContext[key])).split('\n').filter(line, line != ''),
          variables.granted.filter(line, line.startsWith('securityContext' + '.' + key + '=') || line.startsWith('securityContext' + '.' + key + '.'))))
    - message: an executor's containers may have only its job's privileges
      expression: |-
        variables.containers.all(c, c.?ports.orValue([]).all(port, !has(port.hostPort) || has(variables.pod.hostNetwork) ||
          ('containers.' + c.name + '.ports.hostPort=' + string(port.hostPort)) in variables.granted)) &&
        variables.jobsContainers.all(c, [dyn(c.?securityContext.orValue({}))].all(context,
          variables.driversContainers.filter(d, d.name == 'driver').map(d, dyn(d.?securityContext.orValue({}))).all(drivers,
          variables.granted.all(line, !line.startsWith(('containers.' + c.name + '.securityContext') + '.') ||
            line.substring(size(('containers.' + c.name + '.securityContext')) + 1).find('^[a-zA-Z]+') in context) &&
          context.all(key, drivers[?key] == context[?key] ||
            (key == 'appArmorProfile' && 'appArmorAnnotation=true' in variables.granted) || sets.equivalent(
            (type(context[key]) == map || type(context[key]) == list ? context[key].map(key2,
          [type(context[key]) == map ? (('containers.' + c.name + '.securityContext') + '.' + key) + '.' + key2 : (('containers.' + c.name + '.securityContext') + '.' + key)].map(path2,
          [dyn(type(context[key]) == map ? context[key][key2] : key2)].map(value2,
          (type(value2) == map || type(value2) == list ? value2.map(key1,
          [type(value2) == map ? path2 + '.' + key1 : path2].map(path1,
          [dyn(type(value2) == map ? value2[key1] : key1)].map(value1,
          (type(value1) == map || type(value1) == list ? '?' :
          value1 == '' || value1 == null ? '' : path1 + '=' + string(value1)))[0])[0]).join('\n') :
          value2 == '' || value2 == null ? '' : path2 + '=' + string(value2)))[0])[0]).join('\n') :
          context[key] == '' || context[key] == null ? '' : (('containers.' + c.name + '.securityContext') + '.' + key) + '=' + string(context[key])).split('\n').filter(line, line != ''),
            variables.granted.filter(line, line.startsWith(('containers.' + c.name + '.securityContext') + '.' + key + '=') || line.startsWith(('containers.' + c.name + '.securityContext') + '.' + key + '.')))))))
    # Kubernetes adds tolerations for a node's conditions, for a device and for a RuntimeClass.
    - message: an executor may have only its job's priority and nodes
      expression: |-
        (variables.pod.?priority.orValue(0) <= 0 || variables.pod.priority <= variables.driver.?priority.orValue(0) ||
          ('priorityClassName=' + variables.pod.?priorityClassName.orValue('')) in variables.granted) &&
        (!has(variables.pod.nodeName) || ('nodeName=' + variables.pod.nodeName) in variables.granted) &&
        variables.granted.all(line, !line.startsWith('nodeSelector.') || variables.pod.?nodeSelector.orValue({}).exists(name,
          line == 'nodeSelector.' + name + '=' + variables.pod.nodeSelector[name])) &&
        (!variables.grants.contains('\n' + 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution') || sets.equivalent(
          (type(dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({}))) == map || type(dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({}))) == list ? dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({})).map(key6,
          [type(dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({}))) == map ? 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution' + '.' + key6 : 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution'].map(path6,
          [dyn(type(dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({}))) == map ? dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({}))[key6] : key6)].map(value6,
          (type(value6) == map || type(value6) == list ? value6.map(key5,
          [type(value6) == map ? path6 + '.' + key5 : path6].map(path5,
          [dyn(type(value6) == map ? value6[key5] : key5)].map(value5,
          (type(value5) == map || type(value5) == list ? value5.map(key4,
          [type(value5) == map ? path5 + '.' + key4 : path5].map(path4,
          [dyn(type(value5) == map ? value5[key4] : key4)].map(value4,
          (type(value4) == map || type(value4) == list ? value4.map(key3,
          [type(value4) == map ? path4 + '.' + key3 : path4].map(path3,
          [dyn(type(value4) == map ? value4[key3] : key3)].map(value3,
          (type(value3) == map || type(value3) == list ? value3.map(key2,
          [type(value3) == map ? path3 + '.' + key2 : path3].map(path2,
          [dyn(type(value3) == map ? value3[key2] : key2)].map(value2,
          (type(value2) == map || type(value2) == list ? value2.map(key1,
          [type(value2) == map ? path2 + '.' + key1 : path2].map(path1,
          [dyn(type(value2) == map ? value2[key1] : key1)].map(value1,
          (type(value1) == map || type(value1) == list ? '?' :
          value1 == '' || value1 == null ? '' : path1 + '=' + string(value1)))[0])[0]).join('\n') :
          value2 == '' || value2 == null ? '' : path2 + '=' + string(value2)))[0])[0]).join('\n') :
          value3 == '' || value3 == null ? '' : path3 + '=' + string(value3)))[0])[0]).join('\n') :
          value4 == '' || value4 == null ? '' : path4 + '=' + string(value4)))[0])[0]).join('\n') :
          value5 == '' || value5 == null ? '' : path5 + '=' + string(value5)))[0])[0]).join('\n') :
          value6 == '' || value6 == null ? '' : path6 + '=' + string(value6)))[0])[0]).join('\n') :
          dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({})) == '' || dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({})) == null ? '' : 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution' + '=' + string(dyn(variables.pod.?affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.orValue({})))).split('\n').filter(line, line != ''),
          variables.granted.filter(line, line.startsWith('affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution')))) &&
        variables.pod.?tolerations.orValue([]).all(t, t in variables.driver.?tolerations.orValue([]) ||
          ('tolerations=' + t.?key.orValue('') + ':' + t.?value.orValue('') + ':' + t.?effect.orValue('') +
            (t.?operator.orValue('') == 'Exists' ? ':any' : '')) in variables.granted || has(variables.pod.runtimeClassName) ||
          t.?key.orValue('').matches('^node[.]kubernetes[.]io/(not-ready|unreachable|memory-pressure)$') ||
          variables.containers.exists(c, t.?key.orValue('') in c.?resources.limits.orValue({})))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-own-executors
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-own-executors
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-0
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "0"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "0"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-1
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "1"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "1"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-2
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "2"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "2"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-3
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "3"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "3"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-4
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "4"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "4"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-5
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "5"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "5"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-6
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "6"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "6"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-7
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "7"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "7"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-8
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "8"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "8"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-9
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "9"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "9"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-a
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "a"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "a"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-b
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "b"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "b"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-c
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "c"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "c"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-d
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "d"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "d"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-e
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "e"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "e"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-f
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {iskra.dev/shard: "f"}}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver, iskra.dev/shard: "f"}}
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: iskra-default-executor-grants-all
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
spec:
  policyName: iskra-default-executor-grants
  validationActions: [Deny]
  matchResources: {objectSelector: {matchExpressions: [{key: iskra.dev/shard, operator: DoesNotExist}]}}
  paramRef:
    selector: {matchLabels: {iskra.dev/role: driver}}
    parameterNotFoundAction: Allow
