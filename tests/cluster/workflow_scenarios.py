"""Finding a job again: `iskra wait`, a second submission, and the recipes of docs/workflows.md."""

import json
import os
import re
import runpy
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import api
from submit_scenarios import (
    HOME,
    SCRIPTED_JOB,
    VOLUME,
    Iskra,
    holding,
    image,
    installation,
    lake_folder,
    release,
    submit,
)

from harness import (
    LAKE,
    NAMESPACE,
    ROOT,
    CommandError,
    Job,
    Object,
    command,
    get,
    kubectl,
    operator_stopped,
    pods,
    quick,
    quota,
    thorough,
    wait_until,
)

blocks = runpy.run_path(str(ROOT / "tests/docs/manual.py"))["blocks"]

# It notes its pod in the folder $0, and ends with the code that the file $0/code holds.
HELD = """: >"$0/ran-$ISKRA_POD_IP"
          until [ -s "$0/code" ]; do sleep 0.1; done; exit $(cat "$0/code")"""
SUBMIT = "iskra submit --master=k8s --deploy-mode=cluster"


def job_names() -> list[str]:
    return [job["metadata"]["name"] for job in api.call("GET", api.jobs_of(NAMESPACE))["items"]]


def manifest_in_docs(kind: str) -> Object:
    (text,) = [block for block in blocks("yaml", "workflows.md") if f"\nkind: {kind}\n" in block]
    text = re.sub(r"iskra-executor:\S+", image("executor"), text)
    as_json = ("patch", "--local", "--filename=-", "--type=merge", "--patch={}", "--output=json")
    return dict(json.loads(kubectl(*as_json, stdin=text)))


class BatchJob:
    """A run of the CronJob of the docs, with a script in place of its command if one is given."""

    def __init__(
        self, name: str, script: str = "", *args: str, pod: Object | None = None, **spec: object
    ) -> None:
        self.name = name
        template = manifest_in_docs("CronJob")["spec"]["jobTemplate"]["spec"]["template"]
        template["spec"].update(pod or {})
        (container,) = template["spec"]["containers"]
        if script:
            container["command"] = ["sh", "-ec", script, *(a.replace("$", "$$") for a in args)]
        job = {"metadata": {"name": name}, "spec": {"template": template, **spec}}
        installation()  # It creates the service account.
        api.call("POST", f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs", job)

    def __enter__(self) -> "BatchJob":
        return self

    def __exit__(self, *error: object) -> None:
        if any(error):
            print(self.log())
        kubectl("delete", "job", self.name, "--wait=false")

    def pods(self) -> list[str]:
        found = pods(f"batch.kubernetes.io/job-name={self.name}")
        return [pod["metadata"]["name"] for pod in found]

    def log(self) -> str:
        try:
            return "".join(kubectl("logs", pod) for pod in self.pods())
        except CommandError:  # A pod has not started yet, or has just gone.
            return ""

    def wait_for_line(self, text: str, count: int = 1) -> None:
        wait_until(f"{self.name} says {text}", lambda: self.log().count(text) >= count)

    def wait_for_success(self) -> None:
        wait_until("it succeeds", lambda: "completionTime" in get("job", self.name)["status"])


@contextmanager
def books() -> Iterator[None]:
    shutil.rmtree(LAKE / "counts", ignore_errors=True)
    (LAKE / "books/workflow.txt").write_text("to be or not to be\n")
    try:
        yield
    finally:
        (LAKE / "books/workflow.txt").unlink()
        shutil.rmtree(LAKE / "counts", ignore_errors=True)


@quick
def a_second_submission_attaches_and_wait_gives_the_code() -> None:
    folder = lake_folder("twice")
    words = [VOLUME, "sh", "-c", HELD, str(folder)]
    submit("cluster", "twice", "--no-wait", *words).ends(saying="created the job")
    assert submit("cluster", "twice", "--no-wait", *words).ends(saying="attached").out == "twice\n"
    other = submit("cluster", "twice", "--num-executors=2", *words, "more")
    other.ends(2, "differs in spec.args, spec.executors.min;")
    submit("client", "twice", "true").ends(2, "only a submission in cluster mode can attach")
    Job("twice").patch(activeDeadlineSeconds=3600)
    with submit("cluster", "twice", *words) as second, Iskra("wait", "twice") as waiting:
        wait_until("it attaches", lambda: "attached" in second.err or second.process.poll())
        (folder / "code").write_text("7")
        second.ends(7)
        waiting.ends(7, "DriverError")
    submit("cluster", "twice", *words).ends(2, "has ended as Failed")
    assert len(list(folder.glob("ran-*"))) == 1


@thorough
def wait_and_a_second_submission_outlast_a_suspension() -> None:
    folder = lake_folder("paused")
    words = ["--no-wait", VOLUME, "sh", "-c", HELD, str(folder)]
    submit("cluster", "paused", *words).ends()
    with Iskra("wait", "paused") as waiting:
        Job("paused").patch(suspend=True)
        wait_until("it sees that", lambda: "Suspended" in waiting.err)
        with quota("one-job", "count/iskrajobs.iskra.dev=1"):
            submit("cluster", "paused", *words).ends(saying="attached")
        Iskra("wait", "--timeout=1s", "paused").ends(124, "is waiting (Suspended)")
        (folder / "code").write_text("0")
        Job("paused").patch(suspend=False)
        waiting.ends(saying="is complete")


@thorough
def a_second_submission_finishes_the_upload_and_never_deletes_the_job() -> None:
    folder = lake_folder("relay")
    program = installation() / "padded"  # On the volume, the pod would have it already.
    shutil.copy(SCRIPTED_JOB, program)
    with program.open("ab") as file:  # What follows the end of an ELF file is not loaded.
        file.write(os.urandom(200 << 20))
    script = ["hold", str(folder / "out"), str(folder)]
    words = [VOLUME, f"--conf=iskra.resume.dir={folder}/kept", str(program), *script]

    def pieces() -> int:
        return len(list(folder.glob("kept/program-*/*")))

    with submit("cluster", "relay", *words) as first:
        wait_until("some pieces have arrived", lambda: pieces() > 2)
        first.process.kill()
    assert pieces() < 200, "the upload ended before it could be cut off"
    with submit("cluster", "relay", *words) as second:
        wait_until("it attaches", lambda: "attached" in second.err)
        second.press_ctrl_c()
        second.ends(-signal.SIGINT, "job relay goes on")
    submit("cluster", "relay", "--no-wait", *words).ends(saying="attached")
    release("relay")
    Iskra("wait", "relay").ends()
    assert Job("relay").status()["attempts"] == 1
    program.unlink()


@thorough
def a_second_submission_attaches_to_a_program_that_has_arrived() -> None:
    with holding("cluster", "arrived", "--no-wait") as first:
        first.ends()
    script = ["hold", str(LAKE / "arrived/out"), str(LAKE / "arrived")]
    submit("cluster", "arrived", VOLUME, "--no-wait", SCRIPTED_JOB, *script).ends(saying="attached")
    release("arrived")
    Iskra("wait", "arrived").ends()

    # This program never reports progress, so only its closed port shows that it runs.
    folder = lake_folder("mute")
    words = [VOLUME, "--no-wait", shutil.copy("/bin/sh", folder), "-c", HELD, str(folder)]
    submit("cluster", "mute", *words).ends()
    submit("cluster", "mute", *words).ends(saying="taken to have arrived")
    Job("mute").wait_for_reason("DriverRunning")


@thorough
def a_cron_jobs_replaced_pod_takes_over_its_job() -> None:
    with books():
        # Without an operator, the job stays as it is for as long as the pods take.
        with operator_stopped():
            tonight = BatchJob("tonight")
            tonight.wait_for_line("created the job")
            kubectl("delete", "pod", *tonight.pods())
            tonight.wait_for_line("attached to the job")
            assert len(job_names()) == 1, job_names()
        with tonight:
            tonight.wait_for_success()
        shutil.rmtree(LAKE / "counts")
        with BatchJob("tomorrow") as tomorrow:
            tomorrow.wait_for_success()
        assert len(job_names()) == 2 and (LAKE / "counts/_SUCCESS").exists(), job_names()


@thorough
def a_batch_jobs_next_pod_repeats_what_has_ended_and_takes_over_what_runs() -> None:
    folder = lake_folder("steps")
    script = f'{SUBMIT} sh -c :; {SUBMIT} {VOLUME} sh -c "$0" "$1"'
    with BatchJob("steps", script, HELD, str(folder)) as batch:
        batch.wait_for_line("created the job", 2)
        kubectl("delete", "pod", *batch.pods(), "--grace-period=1")
        batch.wait_for_line("attached to the job")
        assert len(job_names()) == 3, job_names()
        (folder / "code").write_text("0")
        batch.wait_for_success()
    assert len(list(folder.glob("ran-*"))) == 1


@thorough
def a_batch_jobs_completions_are_separate_and_a_restarted_container_attaches() -> None:
    forever = f"{SUBMIT} --no-wait sleep infinity"
    for mode in ("NonIndexed", "Indexed"):
        with BatchJob(mode.lower(), forever, completions=2, completionMode=mode) as batch:
            batch.wait_for_success()
            assert ("several completions" in batch.log()) == (mode == "NonIndexed")
    assert len(job_names()) == 4, job_names()

    script = f"{forever}; [ -e /dev/shm/again ] || {{ : >/dev/shm/again; exit 1; }}"
    pod = {"restartPolicy": "OnFailure", "shareProcessNamespace": True}
    with BatchJob("restarted", script, pod=pod) as batch:
        batch.wait_for_success()
        assert "attached to the job" in batch.log()
    assert len(job_names()) == 5, job_names()


def run_script(text: str, *args: str) -> str:
    variables = (f"KUBECONFIG={HOME}/config", f"PATH={installation()}/bin:/usr/bin:/bin")
    shell = "bash" if text.startswith("#!/bin/bash") else "sh"
    words = ("tests/cluster/cluster", "exec", "env", *variables, shell, "-ec", text, "sh", *args)
    return command(*words)


@thorough
def the_manuals_script_can_be_run_again_at_any_moment() -> None:
    (script,) = blocks("bash", "workflows.md")
    days = lake_folder("days")
    try:
        run_script(script, "monday")
        raise AssertionError("a day without input has succeeded")
    except CommandError as error:
        assert "job counts-monday failed (DriverError)" in str(error), error

    (days / "monday").write_text("to be or not to be\n")
    with operator_stopped():
        try:
            run_script(script.replace("2h", "1s"), "monday")
            raise AssertionError("a job has ended without an operator")
        except CommandError as error:
            assert "has not ended after 1s" in str(error), error
    uid = get("ij", "counts-monday")["metadata"]["uid"]
    for _ in range(2):
        run_script(script, "monday")
    assert get("ij", "counts-monday")["metadata"]["uid"] == uid
    assert (days / "monday-counts/_SUCCESS").exists()


@thorough
def the_manuals_steps_for_argo_and_airflow_can_be_retried() -> None:
    (argo,) = manifest_in_docs("Workflow")["spec"]["templates"][0]["container"]["args"]
    (airflow,) = re.findall(r'"""(.*)"""', blocks("python", "workflows.md")[0], re.DOTALL)
    with books():
        for step, name in ((argo, "argo"), (airflow, "counts-airflow")):
            for _ in range(2):
                run_script(re.sub(r"\{\{.*?}}", name.removeprefix("counts-"), step))
            assert (LAKE / name / "_SUCCESS").exists()
    assert len(job_names()) == 2, job_names()
