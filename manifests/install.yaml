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
                    The job fails, with no retry, if its driver and one executor are not running this long after
                    the driver's pod was created.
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
                      description: By default it requests 100m of CPU and 128Mi of memory, and has no limit.
                      type: object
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
    resources: [iskrajobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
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
    resources: [iskrajobs]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: iskra-operator
  labels:
    app.kubernetes.io/name: iskra
    app.kubernetes.io/instance: "iskra"
rules:
  # It deletes a job when its time to live is over, and before an uninstall.
  - apiGroups: [iskra.dev]
    resources: [iskrajobs]
    verbs: [get, list, watch, delete]
  - apiGroups: [iskra.dev]
    resources: [iskrajobs/status]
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
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "iskra-operator:0.1.0"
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
            - --default-image=iskra-executor:0.1.0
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
