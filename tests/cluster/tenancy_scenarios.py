"""What a driver's token can do to the pods of its namespace."""

import copy
import json
from collections.abc import Callable
from contextlib import closing

import api
from api import Object

from harness import (
    NAMESPACE,
    VOLUMES,
    Job,
    StagedJob,
    get,
    kubectl,
    quick,
    refusal_of,
    thorough,
    wait_until,
)

PODS = api.pods_of(NAMESPACE)
READ_ONLY = [{**VOLUMES[0], "readOnly": True}]


class Driver:
    """Sends requests with the token of a job's driver. Those that change a pod are dry runs."""

    def __init__(self, job: Job, account: str = "iskra-driver", namespace: str = NAMESPACE) -> None:
        self.name = job.wait_for_reason("DriverRunning")["driverPod"]
        bound = ("--bound-object-kind=Pod", f"--bound-object-name={self.name}")
        self.token = job.kubectl("create", "token", account, *bound).strip()
        annotations = json.loads(job.kubectl("get", "pod", self.name, "-ojson"))["metadata"]
        self.executors = json.loads(annotations["annotations"]["iskra.dev/job-file"])["executors"]
        self.pods = api.pods_of(namespace)

    def send(self, method: str, path: str, body: Object | None = None, dry: bool = True) -> str:
        """Returns the refusal, or "accepted"."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        target = self.pods + path + (("&" if "?" in path else "?") + "dryRun=All" if dry else "")
        with closing(api.connect(as_admin=False)) as connection:
            connection.request(method, target, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            return "accepted" if response.status < 300 else str(json.load(response)["message"])

    def executor(self, number: int = 1) -> Object:
        pod: Object = copy.deepcopy(self.executors["pod"])
        pod["metadata"]["name"] = f"{self.executors['namePrefix']}{number}"
        return pod

    def create(self, change: Callable[[Object], object] = lambda _: None) -> str:
        pod = self.executor(99)
        change(pod)
        return self.send("POST", "", pod)

    def start_executor(self, number: int = 1) -> str:
        pod = self.executor(number)
        assert (answer := self.send("POST", "", pod, dry=False)) == "accepted", answer
        return str(pod["metadata"]["name"])


def idle_job(name: str, **spec: object) -> Job:
    """Its driver and any executor only sleep, so that the scenario can act in their place."""
    return Job.apply(name, NAMESPACE, program="sleep", args=["infinity"], **spec)


def main_of(pod: Object) -> Object:
    container: Object = pod["spec"]["containers"][0]
    return container


@quick
def a_driver_can_change_only_its_own_executors() -> None:
    jobs = idle_job("ours"), idle_job("theirs")
    ours, theirs = map(Driver, jobs)
    own, other = ours.start_executor(), theirs.start_executor()
    operator = get("pods", "--selector=app.kubernetes.io/component=operator")["items"][0]
    note = {"metadata": {"annotations": {"note": "x"}}}
    for victim in (other, theirs.name, operator["metadata"]["name"]):
        assert "only its own executors" in ours.send("PATCH", f"/{victim}", note), victim
        assert "only its own executors" in ours.send("DELETE", f"/{victim}"), victim
    assert "only its own" in ours.send("DELETE", f"/{ours.name}")
    assert "only its own" in ours.send("DELETE", "?labelSelector=iskra.dev/job-name=theirs")
    assert "denied request" in ours.send("POST", "", theirs.executor(2))
    assert "only its own" in ours.create(lambda pod: pod["metadata"].update(name="mine"))
    elsewhere = {"iskra.dev/shard": "none"}
    assert "only its own" in ours.create(lambda pod: pod["metadata"]["labels"].update(elsewhere))

    relabel = {"metadata": {"labels": {"iskra.dev/role": "none"}}}
    for pod in (own, ours.name):
        assert "only the annotations" in ours.send("PATCH", f"/{pod}", relabel)
    for name, answer in (("progress", "accepted"), ("executor-grants", "only report")):
        change = {"metadata": {"annotations": {f"iskra.dev/{name}": "{}"}}}
        assert answer in ours.send("PATCH", f"/{ours.name}", change), name
    assert "put off" in ours.send("DELETE", f"/{own}?gracePeriodSeconds=9999")
    assert ours.send("PATCH", f"/{own}", note) == "accepted"
    assert ours.send("DELETE", "?labelSelector=" + ours.executors["selector"]) == "accepted"

    ours.token = kubectl("create", "token", "iskra-driver").strip()
    assert "token of a driver's pod" in ours.send("DELETE", f"/{own}")


@quick
def a_driver_cannot_give_an_executor_more_than_its_job_has() -> None:
    term = {"matchExpressions": [{"key": "pool", "operator": "In", "values": ["a", "b"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    template = {
        "spec": {
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "affinity": {"nodeAffinity": required},
            "tolerations": [{"key": "team", "value": "ours"}],
        }
    }
    driver = Driver(idle_job("modest", volumes=READ_ONLY, executors={"template": template}))
    assert (answer := driver.create()) == "accepted", answer
    token = {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
    secret = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "theirs", "key": "k"}}}

    def add_volume(source: Object) -> Callable[[Object], None]:
        return lambda pod: pod["spec"]["volumes"].append({"name": "more", **source})

    def in_spec(**fields: object) -> Callable[[Object], None]:
        return lambda pod: pod["spec"].update(fields)

    def in_main(**fields: object) -> Callable[[Object], None]:
        return lambda pod: main_of(pod).update(fields)

    def limits(**amounts: str) -> Callable[[Object], None]:
        return in_main(resources={"requests": {"cpu": "1"}, "limits": amounts})

    def add_container(pod: Object) -> None:
        pod["spec"]["containers"].append({**main_of(pod), "name": "second"})

    for change, words in (
        (in_spec(serviceAccountName="iskra-operator"), "service account"),
        (in_spec(automountServiceAccountToken=True), "no API token"),
        (add_volume(token), "volumes"),
        (add_volume({"secret": {"secretName": "theirs"}}), "volumes"),
        (add_volume({"projected": {"sources": [{"secret": {"name": "theirs"}}]}}), "volumes"),
        (add_volume({"persistentVolumeClaim": {"claimName": "theirs"}}), "volumes"),
        (lambda pod: pod["spec"]["volumes"][0].update(secret={"secretName": "theirs"}), "volumes"),
        (in_main(volumeMounts=[{"name": "data", "mountPath": "/data"}]), "read-only"),
        (in_main(env=[secret]), "Secrets"),
        (in_main(envFrom=[{"secretRef": {"name": "theirs"}}]), "Secrets"),
        (limits(memory="2Gi"), "as much"),
        (limits(), "as much"),
        (limits(**{"memory": "1Gi", "example.com/gpu": "1"}), "as much"),
        (in_main(resources={"requests": {"cpu": "2"}, "limits": {"memory": "1Gi"}}), "as much"),
        (add_container, "containers"),
        (lambda pod: pod["spec"]["securityContext"].update(runAsUser=1000), "privileges"),
        (lambda pod: pod["spec"]["securityContext"].pop("runAsGroup"), "privileges"),
        (lambda pod: main_of(pod)["securityContext"].update(runAsUser=1000), "privileges"),
        (in_spec(priorityClassName="system-cluster-critical"), "priority"),
        (in_spec(nodeName="node1"), "nodes"),
        (in_spec(nodeSelector={}), "nodes"),
        (in_spec(affinity={}), "nodes"),
        (in_spec(tolerations=[{"key": "team", "operator": "Exists"}]), "nodes"),
        (in_spec(terminationGracePeriodSeconds=9999), "as much"),
        (in_spec(resources={"limits": {"cpu": "7"}}), "as much"),
        (lambda pod: pod["metadata"]["labels"].pop("iskra.dev/shard"), "labels"),
        (lambda pod: pod["metadata"]["labels"].update(app="database"), "labels"),
        (lambda pod: pod["metadata"]["labels"].update({"iskra.dev/attempt": "9"}), "labels"),
    ):
        answer = driver.create(change)
        assert "may have only" in answer and words in answer, (words, answer)


@thorough
def the_policy_lets_executors_have_all_that_their_job_gives_them() -> None:
    kubectl("create", "serviceaccount", "generous")
    account = f"--serviceaccount={NAMESPACE}:generous"
    kubectl("create", "rolebinding", "lead", "--clusterrole=admin", "--user=lead")
    kubectl("create", "rolebinding", "generous", "--role=iskra-driver", account, "--as=lead")
    kubectl("create", "priorityclass", "generous", "--value=50")
    cpus = {"containerName": "executor", "resource": "limits.cpu"}
    apparmor = {"container.apparmor.security.beta.kubernetes.io/executor": "runtime/default"}
    sources = [
        {"secret": {"name": "s", "items": [{"key": "k", "path": "p", "mode": 256}]}},
        {"serviceAccountToken": {"path": "token"}},
        {"downwardAPI": {"items": [{"path": "n", "fieldRef": {"fieldPath": "metadata.name"}}]}},
        {"downwardAPI": {"items": [{"path": "c", "resourceFieldRef": cpus}]}},
    ]
    volumes = {
        "keys": {"secret": {"secretName": "s", "optional": False, "defaultMode": 256}},
        "conf": {"configMap": {"name": "c", "items": [{"key": "k", "path": "p"}]}},
        "both": {"projected": {"sources": sources}},
        "disk": {"persistentVolumeClaim": {"claimName": "d", "readOnly": True}},
        "store": {"csi": {"driver": "a.b", "volumeAttributes": {"x": "y\nz"}, "readOnly": False}},
    }
    main = {
        "name": "executor",
        "resources": {"requests": {"cpu": 0.5}, "limits": {"example.com/gpu": 1, "cpu": "2000m"}},
        "securityContext": {"runAsUser": 7, "capabilities": {"add": ["NET_BIND_SERVICE"]}},
        "envFrom": [{"configMapRef": {"name": "c"}, "prefix": "C_"}],
        "env": [{"name": "K", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}],
        "volumeMounts": [
            {"name": name, "mountPath": f"/{name}", "subPath": "a"} for name in volumes
        ],
    }
    spec = {
        "containers": [main, {"name": "side", "command": ["sh"]}],
        "initContainers": [{"name": "first", "command": ["sh"]}],
        "volumes": [{"name": name, **source} for name, source in volumes.items()],
        "securityContext": {"fsGroup": 9, "supplementalGroups": [1, 2], "seLinuxOptions": {}},
        "automountServiceAccountToken": True,
        "priorityClassName": "generous",
        "tolerations": [{"operator": "Exists"}],
        "nodeName": "node2",
        "terminationGracePeriodSeconds": 120,
        "resources": {
            "requests": {"cpu": "8", "memory": "8Gi"},
            "limits": {"cpu": "8", "memory": "8Gi"},
        },
    }
    executors = {
        "template": {"metadata": {"labels": {"tier": ""}, "annotations": apparmor}, "spec": spec},
        "shuffleVolume": {"claimPerExecutor": {"size": "1024Mi", "storageClassName": "fast"}},
    }
    limit_range = {"limits": [{"type": "Container", "default": {"cpu": "3", "memory": "2Gi"}}]}
    ranges = f"/api/v1/namespaces/{NAMESPACE}/limitranges"
    api.call("POST", ranges, {"metadata": {"name": "usual"}, "spec": limit_range})
    try:
        job = idle_job("generous", serviceAccountName="generous", executors=executors)
        driver = Driver(job, "generous")
        assert (answer := driver.create()) == "accepted", answer
        assert "only its own" in driver.create(lambda pod: pod["metadata"].update(name="mine"))
    finally:
        api.call("DELETE", ranges)


@thorough
def what_the_cluster_adds_to_a_driver_it_may_add_to_an_executor() -> None:
    # The driver's template stands in for a webhook, which would change both pods alike.
    added = {
        "containers": [
            {
                "name": "proxy",
                "command": ["sleep", "infinity"],
                "volumeMounts": [{"name": "roots", "mountPath": "/roots"}],
            }
        ],
        "volumes": [{"name": "roots", "configMap": {"name": "kube-root-ca.crt"}}],
    }
    template = {"metadata": {"labels": {"mesh": "on"}}, "spec": added}
    driver = Driver(idle_job("meshed", driver={"template": template}))
    own = get("pod", driver.name)["spec"]
    cloud = {"serviceAccountToken": {"path": "token", "audience": "sts.amazonaws.com"}}

    def inject(pod: Object) -> None:
        pod["metadata"]["labels"]["mesh"] = "on"
        mounts = added["containers"][0]["volumeMounts"]
        pod["spec"]["containers"].append({**own["containers"][1], "volumeMounts": mounts})
        pod["spec"]["volumes"] += [
            *added["volumes"],
            {"name": "iam", "projected": {"sources": [cloud]}},
        ]

    assert (answer := driver.create(inject)) == "accepted", answer


@thorough
def executors_beyond_a_jobs_maximum_are_deleted() -> None:
    # An executor that cannot be scheduled stays, where one that sleeps without arguments would end.
    nowhere = {"template": {"spec": {"nodeSelector": {"node": "absent"}}}}
    job = idle_job("greedy", executors={"max": 2, **nowhere})
    driver = Driver(job)
    for number in range(4):
        driver.start_executor(number)
    wait_until("two are left", lambda: len(job.executors()) == 2)


@thorough
def a_real_driver_passes_the_policy_and_others_are_not_its_business() -> None:
    job = StagedJob.start("policed", 1)
    job.wait_for_map_runs(1)
    as_user = f"--as=system:serviceaccount:{NAMESPACE}:janitor"
    kubectl(
        "create", "rolebinding", "janitor", "--clusterrole=cluster-admin", f"--user={as_user[5:]}"
    )
    assert refusal_of(lambda: kubectl("label", job.executors()[0], "a=b", as_user)) == "accepted"
    job.finish()
