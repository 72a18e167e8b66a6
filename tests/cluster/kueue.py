"""Plays Kueue's part on the test cluster, as its scheduler and its preemption write a Workload."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import api
from api import Object

from harness import NAMESPACE, Job, conditions_in, kubectl, wait_until

GROUP = "kueue.x-k8s.io"
API = f"/apis/{GROUP}/v1beta2"
WORKLOADS = f"{API}/namespaces/{NAMESPACE}/workloads"
KINDS = {
    "Workload": ("workloads", "Namespaced"),
    "ResourceFlavor": ("resourceflavors", "Cluster"),
    "WorkloadPriorityClass": ("workloadpriorityclasses", "Cluster"),
}


def create(kind: str, name: str, **fields: object) -> None:
    whole = {"apiVersion": f"{GROUP}/v1beta2", "kind": kind, "metadata": {"name": name}, **fields}
    api.call("POST", f"{API}/{KINDS[kind][0]}", whole)


@contextmanager
def installed() -> Iterator[None]:
    """Defines Kueue's kinds, without their schemas."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1beta2", "served": True, "storage": True, "schema": schema}
    for kind, (plural, scope) in KINDS.items():
        names = {"kind": kind, "plural": plural}
        versions = [{**version, "subresources": {"status": {}}}]
        definition = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.{GROUP}", "labels": {"plays": "kueue"}},
            "spec": {"group": GROUP, "scope": scope, "names": names, "versions": versions},
        }
        kubectl("create", "--filename=-", stdin=json.dumps(definition))
    try:
        kubectl("wait", "--for=condition=Established", "crd", "--selector=plays=kueue")
        wait_until("the group is served", lambda: GROUP in kubectl("api-versions"))
        yield
    finally:
        kubectl("delete", "crd", "--selector=plays=kueue")
        wait_until("the group is gone", lambda: GROUP not in kubectl("api-versions"))


class Workload:
    def __init__(self, job: Job) -> None:
        self.list = f"{WORKLOADS}?labelSelector={job.selector}"
        wait_until(f"{job.name} has a Workload", self.exists)

    def exists(self) -> bool:
        return bool(api.call("GET", self.list)["items"])

    def read(self) -> Object:
        found: Object = api.call("GET", self.list)["items"][0]
        return found

    def condition(self, name: str) -> Object:
        return conditions_in(self.read().get("status", {})).get(name, {})

    def holds(self, name: str) -> bool:
        return self.condition(name).get("status") == "True"

    def write(
        self, message: str, conditions: dict[str, tuple[bool, str]], **fields: object
    ) -> None:
        """Like Kueue, it leaves out a condition that would only be reset, unless it is there."""
        whole = self.read()
        status = whole.setdefault("status", {})
        known = conditions_in(status)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        for name, (holds, reason) in conditions.items():
            if holds or name in known or name == "QuotaReserved":
                state = {"type": name, "status": str(holds), "lastTransitionTime": now}
                known[name] = {**state, "reason": reason, "message": message}
        status.update(fields, conditions=list(known.values()))
        api.call("PUT", f"{WORKLOADS}/{whole['metadata']['name']}/status", whole)

    def keep_waiting(self, why: str) -> None:
        self.write(why, {"QuotaReserved": (False, "Pending")})

    def admit(self, flavor: str) -> None:
        assigned = [
            {"name": each["name"], "count": each["count"], "flavors": {"cpu": flavor}}
            for each in self.read()["spec"]["podSets"]
        ]
        conditions = {name: (True, name) for name in ("QuotaReserved", "Admitted")}
        conditions |= dict.fromkeys(("Evicted", "Preempted"), (False, "QuotaReserved"))
        admission = {"clusterQueue": "all", "podSetAssignments": assigned}
        self.write("Quota reserved", conditions, admission=admission)

    def preempt(self) -> None:
        """The reservation stays, until the Workload's owner clears it."""
        conditions = {"Evicted": (True, "Preempted"), "Preempted": (True, "InClusterQueue")}
        self.write("Preempted to accommodate a workload", conditions)
