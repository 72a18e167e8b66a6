"""What the scenarios use to drive the cluster that `run` has made."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import api
from api import Object

Scenario = Callable[[], None]

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
NAMESPACE = "analytics"
# The garbage collector can take 30 s to notice a new kind, and the machine may be busy.
PATIENCE = 180

LAKE = Path(os.environ.get("CLUSTER_SHARED", "")) / "lake"
VOLUMES: list[Object] = [
    {"name": "data", "mountPath": "/data", "persistentVolumeClaim": {"claimName": "lake"}}
]
NOWHERE: Object = {"template": {"spec": {"nodeSelector": {"node": "absent"}}}}
UNSCHEDULABLE: Object = {"min": 2, "resources": {"limits": {"cpu": "100"}}}

scenarios: list[tuple[Scenario, bool]] = []
closing_scenarios: list[Scenario] = []


def quick(scenario: Scenario) -> Scenario:
    scenarios.append((scenario, True))
    return scenario


def thorough(scenario: Scenario) -> Scenario:
    scenarios.append((scenario, False))
    return scenario


def at_the_end(scenario: Scenario) -> Scenario:
    """For one that changes the installation. Such run last, in the order of their definition."""
    closing_scenarios.append(scenario)
    return scenario


class CommandError(Exception):
    pass


def command(*args: str, stdin: str = "") -> str:
    done = subprocess.run(
        args, input=stdin, capture_output=True, text=True, cwd=ROOT, timeout=300, check=False
    )
    if done.returncode != 0:
        raise CommandError(f"{' '.join(args)}\n{done.stdout}{done.stderr}")
    return done.stdout


def refusal_of(action: Callable[[], object]) -> str:
    """What the API server or the command has said against the action, or "accepted"."""
    try:
        action()
    except (CommandError, api.ApiError) as error:
        return str(error)
    return "accepted"


def shell(script: str) -> str:
    return command("env", "LC_ALL=C", f"LAKE={LAKE}", "bash", "-euo", "pipefail", "-c", script)


def kubectl(*args: str, stdin: str = "") -> str:
    return command("kubectl", "--namespace", NAMESPACE, *args, stdin=stdin)


def helm(*args: str) -> str:
    return command("helm", "--namespace", NAMESPACE, *args)


def get(*args: str) -> Object:
    result: Object = json.loads(kubectl("get", "--output=json", *args))
    return result


def pods(selector: str, namespace: str = NAMESPACE) -> list[Object]:
    found: list[Object] = api.call("GET", f"{api.pods_of(namespace)}?labelSelector={selector}")[
        "items"
    ]
    return found


def running_pods() -> int:
    """How many count against a quota."""
    return sum(pod["status"]["phase"] in ("Pending", "Running") for pod in pods(""))


def evict(pod: str) -> None:
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    api.call("POST", f"{api.pods_of(NAMESPACE)}/{pod}/eviction", eviction)


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.2)


def job_object(name: str, **spec: object) -> Object:
    metadata = {"name": name}
    return {"apiVersion": "iskra.dev/v1", "kind": "IskraJob", "metadata": metadata, "spec": spec}


def conditions_in(status: Object) -> dict[str, Object]:
    return {condition["type"]: condition for condition in status.get("conditions", [])}


class Job:
    """An IskraJob in the cluster."""

    def __init__(self, name: str, namespace: str = NAMESPACE) -> None:
        self.name = name
        self.namespace = namespace
        self.selector = f"iskra.dev/job-name={name}"

    @classmethod
    def apply(cls, name: str, namespace: str = NAMESPACE, **spec: object) -> Self:
        job = cls(name, namespace)
        job.kubectl("apply", "--filename=-", stdin=json.dumps(job_object(name, **spec)))
        return job

    @classmethod
    def shell(cls, name: str, script: str, *args: str, **spec: object) -> Self:
        return cls.apply(name, NAMESPACE, program="sh", args=["-c", script, "sh", *args], **spec)

    def kubectl(self, *args: str, stdin: str = "") -> str:
        return kubectl(f"--namespace={self.namespace}", *args, stdin=stdin)

    def patch(self, **spec: object) -> None:
        self.kubectl("patch", "ij", self.name, "--type=merge", "-p", json.dumps({"spec": spec}))

    def status(self) -> Object:
        job = api.call("GET", f"{api.jobs_of(self.namespace)}/{self.name}")
        status: Object = job.get("status", {})
        return status

    def wait_for_status(self, what: str, condition: Callable[[Object], object]) -> Object:
        """Returns the status that meets the condition. Gives up at once if the job ends first."""
        status: Object = {}

        def is_met() -> bool:
            nonlocal status
            status = self.status()
            assert condition(status) or "completionTime" not in status, status
            return bool(condition(status))

        wait_until(f"{self.name} {what}", is_met)
        return status

    def wait_for_reason(self, *reasons: str) -> Object:
        return self.wait_for_status(f"shows {reasons}", lambda now: now.get("reason") in reasons)

    def wait_for_executors(self, count: int) -> Object:
        counts = {"pending": 0, "running": count}
        return self.wait_for_status(f"has {counts}", lambda now: now.get("executors") == counts)

    def wait_for(self, ending: str) -> Object:
        """Returns the condition Complete or Failed."""
        status = self.wait_for_status(f"is {ending}", lambda now: ending in conditions_in(now))
        self.kubectl("wait", f"--for=condition={ending}", f"ij/{self.name}", "--timeout=60s")
        return conditions_in(status)[ending]

    def log(self) -> str:
        return self.kubectl("logs", self.status()["driverPod"])

    def pods(self) -> list[Object]:
        return pods(self.selector, self.namespace)

    def executors(self) -> list[str]:
        found = pods(f"{self.selector},iskra.dev/role=executor", self.namespace)
        return ["pod/" + pod["metadata"]["name"] for pod in found]

    def delete(self) -> None:
        self.kubectl("delete", "ij", self.name)
        wait_until(f"no pod of {self.name} is left", lambda: not self.pods())
        owned = ("get", "all,secrets,configmaps,leases,pvc", f"--selector={self.selector}")
        wait_until(f"nothing of {self.name} is left", lambda: not self.kubectl(*owned, "-oname"))


def held_job(name: str, **spec: object) -> Job:
    """A running job that ends well once the lake has a file of its name."""
    script = 'until [ -e "/data/$1" ]; do sleep 0.1; done'
    job = Job.shell(name, script, name, volumes=VOLUMES, **spec)
    job.wait_for_reason("DriverRunning")
    return job


class StagedJob(Job):
    """A run of staged_job.cpp, which says what the files in its folder mean."""

    @classmethod
    def start(cls, name: str, maps: int, **spec: object) -> Self:
        if not (LAKE / "staged_job").exists():
            shutil.copy(BUILD / "tests/cluster/staged_job", LAKE)
        for folder in (LAKE / name, LAKE / name / "ran"):
            folder.mkdir()
            folder.chmod(0o777)
        args = [f"/data/{name}", str(maps)]
        spec.setdefault("volumes", VOLUMES)
        return cls.apply(name, NAMESPACE, program="/data/staged_job", args=args, **spec)

    def signal(self, *files: str) -> None:
        for file in files:
            (LAKE / self.name / file).touch()

    def map_runs(self) -> list[str]:
        """The pod of each."""
        return [file.stem for file in (LAKE / self.name / "ran").iterdir()]

    def wait_for_map_runs(self, count: int) -> None:
        self.wait_for_status(f"starts {count} maps", lambda _: len(self.map_runs()) >= count)

    def finish_maps(self) -> None:
        self.signal("go")
        self.wait_for_status("has mapped", lambda _: (LAKE / self.name / "mapped").exists())

    def finish(self) -> None:
        self.signal("go", "again")
        self.wait_for("Complete")


def operator_pods() -> list[Object]:
    return pods("app.kubernetes.io/component=operator")


def metrics_of(pod: Object) -> dict[str, float]:
    path = f"{api.pods_of(NAMESPACE)}/{pod['metadata']['name']}:8081/proxy/metrics"
    samples = [line for line in kubectl("get", "--raw", path).splitlines() if line[0] != "#"]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in samples)}


def operator_memory(field: str) -> int:
    """VmRSS or VmHWM, in bytes, of the cluster's one operator process."""
    cgroup = Path(os.environ["CLUSTER_DIR"], "cgroups").read_text().split()[0]
    sizes = []
    for folder, _, _ in os.walk(cgroup):
        with suppress(OSError):  # Other pods and processes come and go.
            for pid in Path(folder, "cgroup.procs").read_text().split():
                lines = Path("/proc", pid, "status").read_text().splitlines()
                status = dict(line.split(":", 1) for line in lines)
                if status["Name"].strip() == "iskra-operator":
                    sizes.append(int(status[field].split()[0]) * 1024)
    (size,) = sizes
    return size


def await_operator() -> None:
    kubectl("wait", "--for=condition=Established", "crd", "--selector=app.kubernetes.io/name=iskra")
    kubectl("rollout", "status", "deployment/iskra-operator", f"--timeout={PATIENCE}s")


def upgrade(values: str, chart: str = "charts/iskra", option: str = "--set") -> None:
    helm("upgrade", "iskra", chart, "--reset-values", option, values)
    await_operator()
    wait_until("the old operator is gone", lambda: len(operator_pods()) == 1)


@contextmanager
def quota(name: str, hard: str) -> Iterator[None]:
    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    kubectl("create", "quota", name, f"--hard={hard}")
    try:
        wait_until("the quota counts", lambda: get("quota", name)["status"].get("used"))
        yield
    finally:
        kubectl("delete", "quota", name)


def scale_operator(replicas: int) -> None:
    kubectl("scale", "deployment/iskra-operator", f"--replicas={replicas}")
    wait_until(f"there are {replicas} operators", lambda: len(operator_pods()) == replicas)
    await_operator()


@contextmanager
def operator_stopped() -> Iterator[None]:
    try:
        scale_operator(0)
        yield
    finally:
        scale_operator(1)


def create_namespace(name: str) -> None:
    kubectl("create", "namespace", name)
    kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")


def helm_installs_the_chart() -> None:
    create_namespace(NAMESPACE)
    helm("install", "iskra", "charts/iskra")
    (LAKE / "books").mkdir(parents=True)
    LAKE.chmod(0o777)
    claim = (ROOT / "manifests/examples/local-lake.yaml").read_text()
    kubectl("apply", "--filename=-", stdin=claim.replace("/srv/lake", str(LAKE)))
    await_operator()
    kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/lake", f"--timeout={PATIENCE}s")
