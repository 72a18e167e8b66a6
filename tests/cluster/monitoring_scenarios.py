"""The chart's monitors and alerts, with a real Prometheus in the cluster's network."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from storage_scenarios import IN_CLUSTER
from submit_scenarios import CONTROL_PLANE, admin

from harness import (
    NAMESPACE,
    ROOT,
    CommandError,
    Job,
    Object,
    StagedJob,
    at_the_end,
    command,
    get,
    helm,
    kubectl,
    thorough,
    upgrade,
    wait_until,
)

MONITORED = "serviceMonitor.enabled=true,podMonitor.enabled=true,prometheusRule.enabled=true"
ADDRESS = "127.0.0.1:9090"


def rendered_specs() -> dict[str, Object]:
    """By kind."""
    only = [f"--show-only=templates/{name}.yaml" for name in ("metrics", "alerts")]
    text = helm("template", "iskra", "charts/iskra", "--set", MONITORED, *only)
    local = ("label", "--local", "--filename=-", "a=b", "--output=jsonpath={.kind} {.spec}{'\\n'}")
    lines = (line.split(" ", 1) for line in kubectl(*local, stdin=text).splitlines())
    return {kind: json.loads(spec) for kind, spec in lines}


@thorough
def promtool_tests_the_alerts() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.json").write_text(json.dumps(rendered_specs()["PrometheusRule"]))
        tests = shutil.copy(ROOT / "tests/cluster/alerts.yaml", folder)
        assert "SUCCESS" in command("scripts/promtool", "test", "rules", tests)


def scrape_of(monitor: Object, role: str, kubeconfig: Path) -> Object:
    """Translates a monitor as the Prometheus Operator does."""
    (endpoint,) = monitor.get("endpoints") or monitor["podMetricsEndpoints"]
    owner = "service" if role == "endpoints" else "pod"
    port = "endpoint_port_name" if role == "endpoints" else "pod_container_port_name"

    def keep(name: str, value: str) -> Object:
        return {"action": "keep", "source_labels": [f"__meta_kubernetes_{name}"], "regex": value}

    def copy(name: str, target: str) -> Object:
        return {"source_labels": [f"__meta_kubernetes_{name}"], "target_label": target}

    rules = [keep(port, endpoint["port"]), copy("namespace", "namespace"), copy("pod_name", "pod")]
    for name, value in monitor["selector"]["matchLabels"].items():
        rules.append(keep(f"{owner}_label_{name.translate(str.maketrans('./-', '___'))}", value))
    if role == "endpoints":
        rules.append(copy("service_name", "job"))
    for own in endpoint.get("relabelings", []):
        rules.append({"source_labels": own["sourceLabels"], "target_label": own["targetLabel"]})
    namespaces = monitor.get("namespaceSelector", {}).get("matchNames", [NAMESPACE])
    discovery = {"role": role, "kubeconfig_file": str(kubeconfig)}
    return {
        "job_name": role,
        "honor_labels": endpoint.get("honorLabels", False),
        "metrics_path": endpoint["path"],
        "kubernetes_sd_configs": [discovery | {"namespaces": {"names": namespaces}}],
        "relabel_configs": rules,
    }


@contextmanager
def prometheus():
    specs = rendered_specs()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        server = admin("cluster")["server"]
        config = Path(os.environ["KUBECONFIG"]).read_text()
        inside = server.replace("127.0.0.1", CONTROL_PLANE)
        (folder / "kubeconfig").write_text(config.replace(server, inside))
        (folder / "rules.json").write_text(json.dumps(specs["PrometheusRule"]))
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.json"],
            "scrape_configs": [
                scrape_of(specs["ServiceMonitor"], "endpoints", folder / "kubeconfig"),
                scrape_of(specs["PodMonitor"], "pod", folder / "kubeconfig"),
            ],
        }
        (folder / "settings.json").write_text(json.dumps(settings))
        options = (f"--config.file={folder}/settings.json", f"--storage.tsdb.path={folder}/data")
        options += (f"--web.listen-address={ADDRESS}", "--log.level=warn")
        program = command("scripts/conda-tool", "prometheus").strip() + "/bin/prometheus"
        start = [*IN_CLUSTER, program, *options]
        with subprocess.Popen(start, cwd=ROOT, start_new_session=True) as process:
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def curl(url: str, *options: str) -> str:
    return command(*IN_CLUSTER, "curl", "-s", "--noproxy", "*", *options, url)


def await_series(query: str) -> None:
    def exists() -> bool:
        with suppress(CommandError, ValueError):  # The server may still be starting.
            answer = curl(f"http://{ADDRESS}/api/v1/query", "--data-urlencode", f"query={query}")
            return bool(json.loads(answer)["data"]["result"])
        return False

    wait_until(f"Prometheus has {query}", exists)


def define_kinds(*kinds: str) -> None:
    """Lets the API server store the Prometheus Operator's resources."""
    for kind in kinds:
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        version = {"name": "v1", "served": True, "storage": True}
        spec = {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": kind.lower() + "s"},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        }
        name = f"{kind.lower()}s.monitoring.coreos.com"
        header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        definition = header | {"metadata": {"name": name}, "spec": spec}
        kubectl("apply", "--filename=-", stdin=json.dumps(definition))
        kubectl("wait", "--for=condition=Established", f"crd/{name}")


@thorough
@at_the_end
def prometheus_scrapes_the_operator_and_a_driver_and_alerts_on_the_first_failure() -> None:
    define_kinds("ServiceMonitor", "PodMonitor", "PrometheusRule")
    upgrade(MONITORED + ",operator.logFormat=json")
    failures = f'iskra_jobs_finished_total{{namespace="{NAMESPACE}", reason="DriverError"}}'
    with prometheus():
        await_series(f'iskra_operator_leader{{job="iskra-operator", namespace="{NAMESPACE}"}} == 1')
        await_series(f"{failures} == 0")
        job = StagedJob.start("scraped", 2)
        await_series('iskra_driver_tasks_running{iskrajob="scraped"} > 0')
        driver = get("pod", job.status()["driverPod"])["status"]["podIP"]
        assert "only /metrics" in curl(f"http://{driver}:7080/api/v1/applications")
        await_series('iskra_job_stalled_seconds{iskrajob="scraped", phase="Running"}')
        job.finish()
        await_series('absent(ALERTS{alertstate="firing"})')
        Job.shell("failing", "exit 3").wait_for("Failed")
        await_series(f"increase({failures}[15m]) > 0")
        await_series(
            'ALERTS{alertname="IskraJobFailed", alertstate="firing", reason="DriverError"}'
        )
    log = kubectl("logs", "deployment/iskra-operator").splitlines()
    assert any("DriverError" in json.loads(line)["message"] for line in log), log
    upgrade("podMonitor.enabled=false")
