"""The chart, from `helm test` through upgrades to an uninstall."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import api

from harness import (
    LAKE,
    NAMESPACE,
    ROOT,
    CommandError,
    Job,
    StagedJob,
    at_the_end,
    await_operator,
    command,
    conditions_in,
    create_namespace,
    get,
    held_job,
    helm,
    kubectl,
    metrics_of,
    operator_memory,
    operator_pods,
    pods,
    quick,
    refusal_of,
    thorough,
    upgrade,
    wait_until,
)

CRD = "crd/iskrajobs.iskra.dev"
DELETES_JOBS = "uninstall.deleteRunningJobs=true"


@quick
def helm_test_passes() -> None:
    assert "Succeeded" in helm("test", "iskra")
    assert not kubectl("get", "ij", "iskra-test", "--ignore-not-found")


@quick
def bad_values_are_refused() -> None:
    for value in (
        "operator.replica=2",
        "image.pullPolicy=Often",
        "jobs.namespaces={Big}",
        "jobs.defaults.program=sh",
        "jobs.defaults.namespaces.a.driver.resources.limits.memory=512m",
    ):
        try:
            helm("template", "iskra", "charts/iskra", "--set", value)
        except CommandError as error:
            assert "don't meet the specifications of the schema" in str(error), error
        else:
            raise AssertionError(f"{value} was accepted")


def rendered(*options: str) -> str:
    return helm("template", "iskra", "charts/iskra", *options)


@quick
def the_definitions_are_marked_against_every_tool_that_prunes() -> None:
    for name in (CRD, "crd/iskracronjobs.iskra.dev"):
        annotations = get(name)["metadata"]["annotations"]
        assert annotations["helm.sh/resource-policy"] == "keep"
        assert "Prune=false" in annotations["argocd.argoproj.io/sync-options"]
        assert annotations["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
    turn_off = ("upgrade", "iskra", "charts/iskra", "--set=installCRD=false", "--dry-run=server")
    kubectl("annotate", CRD, "helm.sh/resource-policy-")
    try:
        assert "every job with it" in refusal_of(lambda: helm(*turn_off))
    finally:
        kubectl("annotate", CRD, "helm.sh/resource-policy=keep")


@quick
def a_cluster_without_admission_policies_is_told_so() -> None:
    old = "--kube-version=1.29.0"
    assert "admissionPolicy.enabled=false" in refusal_of(lambda: rendered(old))
    assert "ValidatingAdmissionPolicy" not in rendered(old, "--set=admissionPolicy.enabled=false")


@quick
def openshift_chooses_the_user_unless_the_values_do() -> None:
    openshift = "--api-versions=security.openshift.io/v1"
    assert "65532" in rendered() and "65532" not in rendered(openshift)
    assert '"runAsUser":1234' in rendered(openshift, "--set=podSecurityContext.runAsUser=1234")


@thorough
def the_optional_objects_select_the_operator() -> None:
    def render(template: str, value: str) -> str:
        only = f"--show-only=templates/{template}"
        return helm("template", "iskra", "charts/iskra", only, "--set", value)

    def selects(labels: dict[str, str], kind: str) -> list[str]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return [item["metadata"]["name"] for item in get(kind, "-l", selector)["items"]]

    create = ("create", "--filename=-", "--output=jsonpath={.spec}{'\\n'}")
    text = render("network-policies.yaml", "networkPolicy.enabled=true")
    of_operator, _ = map(json.loads, kubectl(*create, "--dry-run=server", stdin=text).splitlines())
    operator = operator_pods()[0]["metadata"]["name"]
    assert selects(of_operator["podSelector"]["matchLabels"], "pods") == [operator]

    # The cluster has no Prometheus Operator, and so does not know the kind.
    text = render("metrics.yaml", "serviceMonitor.enabled=true")
    local = ("label", "--local", "--filename=-", "a=b", "--output=jsonpath={.spec}{'\\n'}")
    service, monitor = map(json.loads, kubectl(*local, stdin=text).splitlines())
    assert selects(monitor["selector"]["matchLabels"], "services") == ["iskra-operator"]
    assert monitor["endpoints"][0]["port"] == service["ports"][0]["name"]
    assert selects(service["selector"], "pods") == [operator]


@thorough
def a_second_namespace_has_its_own_installation() -> None:
    create_namespace("other")
    helm("install", "other", "charts/iskra", "--namespace=other", "--set=installCRD=false")
    ours = held_job("not-theirs")
    Job.apply("theirs", "other", program="startup").wait_for("Complete")
    helm("uninstall", "other", "--namespace=other")
    kubectl("delete", "ij", "theirs", "--namespace=other")
    (LAKE / ours.name).touch()
    ours.wait_for("Complete")


@thorough
@at_the_end
def a_job_runs_through_an_upgrade_of_the_definition_and_the_images() -> None:
    job = StagedJob.start("upgraded", 1)
    job.wait_for_map_runs(1)
    tag = job.pods()[0]["spec"]["containers"][0]["image"].partition(":")[2]
    for image in (f"iskra-operator:{tag}", f"iskra-executor:{tag}"):
        command("buildah", "tag", image, f"localhost/team/{image}")
        command("tests/cluster/cluster", "load", f"localhost/team/{image}")
        command("buildah", "rmi", f"localhost/team/{image}")
    with tempfile.TemporaryDirectory() as chart:
        shutil.copytree(ROOT / "charts/iskra", chart, dirs_exist_ok=True)
        definition = Path(chart, "templates/crd.yaml")
        definition.write_text(definition.read_text().replace("[ij]", "[ij, newer]"))
        upgrade("image.registry=localhost/team,imagePullSecrets[0].name=login", chart)
    assert get(CRD)["spec"]["names"]["shortNames"] == ["ij", "newer"]
    job.finish()
    assert job.status()["attempts"] == len(job.map_runs()) == 1

    later = Job.apply("from-registry", program="startup")
    later.wait_for("Complete")
    spec = get("pod", later.status()["driverPod"])["spec"]
    assert spec["containers"][0]["image"] == f"localhost/team/iskra-executor:{tag}"
    assert spec["imagePullSecrets"] == [{"name": "login"}]


@thorough
@at_the_end
def one_operator_serves_several_namespaces_or_all() -> None:
    for namespace in ("north", "south"):
        create_namespace(namespace)
    upgrade(f"jobs.namespaces={{{NAMESPACE},north}}")
    unserved = Job.apply("waiting", "south", program="startup")
    Job.apply("served", "north", program="startup").wait_for("Complete")
    assert unserved.status() == {}
    # The operator's role there goes too, and the namespace must not wait for a finalizer.
    Job.apply("doomed", "north", program="sleep", args=["infinity"]).wait_for_reason(
        "DriverRunning"
    )
    kubectl("delete", "namespace", "north", "--timeout=120s")
    Job.shell("unharmed", "exit 0").wait_for("Complete")

    upgrade("operator.allNamespaces=true")
    refused = conditions_in(unserved.wait_for_reason("DriverRoleMissing"))["DriverAuthorized"]
    assert refused["status"] == "False" and "jobs.namespaces" in refused["message"], refused
    upgrade(f"operator.allNamespaces=true,jobs.namespaces={{{NAMESPACE},south}}")
    unserved.wait_for("Complete")


@thorough
@at_the_end
def foreign_pods_and_services_cost_the_operator_no_memory() -> None:
    kubectl("create", "namespace", "foreign")
    upgrade("operator.allNamespaces=true")
    Job.apply("before", program="startup").wait_for("Complete")
    before = operator_memory("VmHWM")
    metadata = [{"name": f"n{number}", "labels": {"foreign": "yes"}} for number in range(5000)]
    pod = {"schedulerName": "absent", "containers": [{"name": "c", "image": "localhost/absent:1"}]}
    for kind, spec in (("pods", pod), ("services", {"clusterIP": "None"})):
        objects = [{"metadata": each, "spec": spec} for each in metadata]
        api.create_all(f"/api/v1/namespaces/foreign/{kind}", objects)
    Job.apply("after", program="startup").wait_for("Complete")
    watching = operator_memory("VmHWM")
    kubectl("delete", "pod", operator_pods()[0]["metadata"]["name"])
    Job.apply("restarted", program="startup").wait_for("Complete")
    sizes = (before, watching, operator_memory("VmHWM"))
    assert max(sizes) - before < 3 * 2**20, sizes
    assert metrics_of(operator_pods()[0])["iskra_operator_cached_pods"] < 50


@quick
@at_the_end
def an_uninstall_stops_at_running_jobs_and_the_manifests_install_without_helm() -> None:
    ended = Job.shell("ended", "exit 0")
    job = held_job("running")
    ended.wait_for("Complete")
    assert refusal_of(lambda: helm("uninstall", "iskra")) != "accepted"
    assert f"{NAMESPACE}/running" in kubectl("logs", "iskra-uninstall")
    assert job.status()["phase"] == "Running" and operator_pods()

    helm("rollback", "iskra", str(json.loads(helm("status", "iskra", "-ojson"))["version"]))
    helm("upgrade", "iskra", "charts/iskra", "--reuse-values", "--set", DELETES_JOBS)
    helm("uninstall", "iskra", "--wait", "--cascade=foreground")
    wait_until("no pod runs", lambda: not job.pods() and not operator_pods())
    assert ended.status()["phase"] == "Complete"
    assert not any(pod["metadata"].get("finalizers") for pod in pods("iskra.dev/role"))
    ended.delete()
    left = ("get", "secrets,leases,roles,rolebindings,services,serviceaccounts", "--output=name")
    wait_until("nothing else is left", lambda: not re.search("iskra|running", kubectl(*left)))
    kinds = "clusterroles,clusterrolebindings,validatingadmissionpolicies"
    assert "iskra" not in kubectl("get", kinds, "--output=name")

    command("manifests/generate", "--check")
    for _ in range(2):
        kubectl("apply", "--filename=manifests/install.yaml")
    # An annotation holds the whole definition, and all of them together may have 256 KiB.
    assert len(json.dumps(get(CRD)["metadata"]["annotations"])) < 64 * 1024
    await_operator()
    kubectl("apply", "--filename=manifests/examples/startup.yaml")
    Job("startup").wait_for("Complete")
