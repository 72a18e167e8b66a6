"""An upgrade from the last release, with its chart, its images and programs built with it."""

import subprocess
import sys
from pathlib import Path

from submit_scenarios import lake_folder
from tenancy_scenarios import Driver, idle_job

from harness import (
    LAKE,
    NAMESPACE,
    ROOT,
    VOLUMES,
    Job,
    at_the_end,
    await_operator,
    command,
    get,
    helm,
    kubectl,
    operator_pods,
    pods,
    shell,
    thorough,
    upgrade,
    wait_until,
)

VERSION = "0.1.0"
COMMIT = "c746aa5"
CACHE = Path(shell('source scripts/common.sh; printf %s "$ISKRA_CACHE"'))
RELEASE = CACHE / "bench" / f"iskra-{VERSION}"  # The benchmarks use the same build.
IMAGES = ("--set=image.registry=localhost/released", f"--set=image.tag={VERSION}")
PROGRAMS = ("iskra_cli", "iskra_history", "iskra_kube_cli", "iskra_launcher", "iskra-operator")


def load_released_images() -> None:
    """Builds the release from the repository's history, unless an earlier run has."""
    script = f"""
        if [ ! -e {RELEASE}/build/build.ninja ]; then
          mkdir -p {RELEASE} && git archive {COMMIT} | tar -x -C {RELEASE}
          cmake -S {RELEASE} -B {RELEASE}/build -GNinja \
            -DISKRA_BUILD_TESTS=OFF -DISKRA_BUILD_PYTHON=OFF
        fi
        cd {RELEASE}
        ninja -C build -j "$(nproc)" {" ".join(PROGRAMS)} startup wordcount
        BUILD=build IMAGE_TOOL=buildah dockerfiles/build-images
    """
    subprocess.run(["bash", "-ec", script], cwd=ROOT, stdout=sys.stderr, check=True)
    for image in (f"iskra-operator:{VERSION}", f"iskra-executor:{VERSION}"):
        command("buildah", "tag", image, f"localhost/released/{image}")
        command("tests/cluster/cluster", "load", f"localhost/released/{image}")
        command("buildah", "rmi", f"localhost/released/{image}")


def word_count(name: str, **spec: object) -> Job:
    args = ["/data/released/books", f"/data/released/{name}"]
    return Job.apply(name, NAMESPACE, program="wordcount", args=args, volumes=VOLUMES, **spec)


def assert_has_counted(name: str) -> None:
    lines = "".join(part.read_text() for part in (LAKE / "released" / name).glob("part-*"))
    assert len(lines.splitlines()) == 4 and lines.count("2") == 2, lines


@thorough
@at_the_end
def an_upgrade_from_the_last_release_leaves_its_jobs_whole() -> None:
    load_released_images()
    lake_folder("released")
    (lake_folder("released/books") / "hamlet.txt").write_text("to be or not to be\n")
    kubectl("delete", "ij", "--all", "--all-namespaces")
    wait_until("earlier jobs' pods are gone", lambda: not pods("iskra.dev/role"))
    helm("uninstall", "iskra", "--wait")
    kubectl("delete", "crd", "--selector=app.kubernetes.io/name=iskra")
    helm("install", "iskra", str(RELEASE / "charts/iskra"), *IMAGES)
    await_operator()

    stored = word_count("stored")
    stored.wait_for("Complete")
    suspended = word_count("suspended", suspend=True)
    suspended.wait_for_reason("Suspended")
    # This driver runs, and creates and deletes executors after the upgrade.
    on_signal = {"template": {"spec": {"nodeSelector": {"upgraded": "yes"}}}}
    running = word_count("running", executors=on_signal)
    running.wait_for_reason("Unschedulable")
    idle = idle_job("idle")
    idle.wait_for_reason("DriverRunning")
    before = {job.name: get("ij", job.name) for job in (stored, suspended, running)}

    current = ("--set=image.registry=", "--set=image.tag=")
    resume = "--set=jobs.defaults.conf.iskra\\.resume\\.dir=/data/released/resume"
    helm("upgrade", "iskra", "charts/iskra", "--reset-then-reuse-values", *current, resume)
    await_operator()
    wait_until("the old operator is gone", lambda: len(operator_pods()) == 1)
    old_driver = Driver(idle)
    victim = f"/{running.status()['driverPod']}"
    wait_until("the policy holds", lambda: "only its own" in old_driver.send("DELETE", victim))
    for name, old in before.items():
        assert get("ij", name)["spec"] == old["spec"], name
    assert stored.status() == before["stored"]["status"] and stored.log()

    kubectl("delete", *running.executors())
    kubectl("label", "nodes", "--all", "upgraded=yes")
    suspended.patch(suspend=False)
    later = word_count("later", image=f"localhost/released/iskra-executor:{VERSION}")
    for job in (running, suspended, later):
        job.wait_for("Complete")
        assert job.status()["attempts"] == 1 and "leaving the executors" not in job.log()
        assert_has_counted(job.name)
    upgrade("operator.replicas=1")
