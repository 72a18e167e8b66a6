image:
  # Where `make push REGISTRY=...` put the images, such as registry.example.com/team. When empty,
  # the nodes must have them already.
  registry: ""
  # When empty, the chart's appVersion.
  tag: ""
  # For the operator and for jobs. When empty, Kubernetes chooses.
  pullPolicy: ""

# For the operator and for jobs, such as [{name: registry-login}]. Each namespace needs its copy.
imagePullSecrets: []

# Set to false in a cluster's second release, which shares the first one's definitions.
installCRD: true

# For the operator and for jobs. The user, or a group, must be able to write jobs' output folders.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

operator:
  repository: iskra-operator
  # One acts, and the others stand by.
  replicas: 1
  # Whether it serves every namespace, with a ClusterRole, or only those of jobs.namespaces.
  allNamespaces: false
  # Of its own log: text or json.
  logFormat: text
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  # As in a pod.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

jobs:
  # The image of a job that names none.
  repository: iskra-executor
  # Where jobs run, and so get the driver's role. They must exist. When empty, the release's own.
  namespaces: []
  # What every job has unless it says otherwise: `labels`, and of a job's spec `image`, `conf`, `env`,
  # `envFrom`, `volumes`, `serviceAccountName`, `ttlSecondsAfterFinished`, `activeDeadlineSeconds`,
  # and the `resources`, `template` and `shuffleVolume` of `driver` and `executors`. Under
  # `namespaces`, each namespace can have the same again.
  defaults: {}

# Keeps each driver to its own executors. It needs Kubernetes 1.30.
admissionPolicy:
  enabled: true
  # Whether it also keeps an executor to what its job has. Turn this off if the cluster gives
  # executors more than they ask for, and more than it gives drivers.
  limitExecutors: true

kueue:
  # Lets the operator read flavors and priority classes, which a job with a queue needs.
  clusterRole: true

uninstall:
  # Whether `helm uninstall` deletes jobs that are running. Otherwise it stops at them.
  deleteRunningJobs: false

# Has the Prometheus Operator scrape the operator's metrics.
serviceMonitor:
  enabled: false
  interval: 30s
  # Those by which your Prometheus selects its monitors.
  labels: {}

# Has drivers serve their metrics on a port of their own, and the Prometheus Operator scrape them.
podMonitor:
  enabled: false
  port: 7080
  interval: 30s
  labels: {}

# Alerts on failed jobs, stuck jobs and an operator that is down. They need the serviceMonitor.
prometheusRule:
  enabled: false
  # How long a pending or running job may go without finishing a task.
  stuckAfterSeconds: 3600
  # Those by which your Prometheus selects its rules.
  labels: {}

# Serves the UI and the logs of jobs that have ended, from their event logs.
history:
  enabled: false
  # That of the jobs whose logs it shows. When empty, the first namespace in which jobs run.
  namespace: ""
  # The jobs' iskra.eventLog.dir, if it is a URL. With a claim, the folder inside that claim.
  dir: ""
  claim: ""
  # The UI has no login. So only a port-forward reaches it, unless this gives it a Service.
  expose: false
  # For a store's credentials, as in a pod.
  serviceAccountName: ""
  env: []
  envFrom: []
  # As in an IskraJob, for a store's authority or a file with a key.
  volumes: []
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 1Gi}

# Closes jobs' pods to all but jobs' pods of their namespace and scrapes, and the operator to all
# but scrapes.
networkPolicy:
  enabled: false
  # Who may scrape, as the `from` of an ingress rule. When empty, anyone.
  metricsFrom: []
