"""The manual's manifests and kubectl commands, and a job's UI and event log."""

import json
import re
import runpy
import shutil

from submit_scenarios import Iskra, holding, release

from harness import LAKE, NAMESPACE, ROOT, Job, command, kubectl, shell, thorough, wait_until

manual = runpy.run_path(str(ROOT / "tests/docs/manual.py"))


def run_commands(page: str, chosen: str) -> None:
    lines = [line for line in manual["commands"](page) if re.match(chosen, line)]
    assert lines, (page, chosen)
    for line in lines:
        shell(f'kubectl() {{ command kubectl --namespace {NAMESPACE} "$@"; }}; {line}')


@thorough
def the_manuals_manifests_and_commands_work() -> None:
    for manifest in manual["blocks"]("yaml"):
        if manifest.startswith("apiVersion"):
            kubectl("apply", "--dry-run=server", "--filename=-", stdin=manifest)
    for line in manual["commands"]():
        if line.startswith("helm install"):
            shell(line.replace("install", "template", 1))

    shutil.rmtree(LAKE / "counts", ignore_errors=True)
    (LAKE / "books/manual.txt").write_text("to be or not to be\n")
    try:
        manifest = manual["blocks"]("yaml", "iskrajob.md")[0]
        kubectl("apply", "--filename=-", stdin=manifest.replace('cpu: "2"', 'cpu: "0.2"'))
        Job("wordcount").wait_for("Complete")
        run_commands("kubernetes.md", "kubectl get")
        run_commands("iskrajob.md", "kubectl (logs|wait|delete)")
    finally:
        (LAKE / "books/manual.txt").unlink()
        shutil.rmtree(LAKE / "counts", ignore_errors=True)


@thorough
def iskra_ui_reaches_a_driver_and_its_log_outlives_it() -> None:
    logs = LAKE / "event-logs"
    with holding("cluster", "watched", f"--conf=iskra.eventLog.dir={logs}") as client:
        Job("watched").wait_for_status("runs", lambda now: now.get("phase") == "Running")
        with Iskra("ui", "watched") as forward:
            wait_until("the port is forwarded", lambda: "127.0.0.1:" in forward.out)
            address = re.findall(r"127\.0\.0\.1:\d+", forward.out)[0]
            curl = ("tests/cluster/cluster", "exec", "curl", "-sf", "--noproxy", "*")
            (application,) = json.loads(command(*curl, f"{address}/api/v1/applications"))
            assert (application["master"], application["state"]) == ("k8s", "running")
            assert "iskra_executor_slots" in command(*curl, f"{address}/metrics")
        release("watched")
        client.ends()
    Iskra("ui", "watched").ends(2, "has ended")
    Iskra("report", str(logs / application["id"]), "-o", str(logs / "report.html")).ends()
    assert '"state":"complete"' in (logs / "report.html").read_text()
