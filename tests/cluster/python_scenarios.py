"""Python jobs and the shell, with their executors in pods."""

import functools
import os

from submit_scenarios import Iskra, lake_folder, submit

from harness import VOLUMES, Job, command, kubectl, shell, thorough, wait_until

HELD_SCRIPT = """
import os, pathlib, socket, sys, time
from iskra import SparkContext

folder = pathlib.Path(sys.argv[1])

def held(pair):
    (folder / f"in-{socket.gethostname()}").touch()
    while not (folder / "go").exists():
        time.sleep(0.05)
    return pair

pairs = SparkContext().range(0, 100_000, 1, 6).map(lambda n: (f"k{n % 50}", n))
sums = pairs.reduceByKey(lambda a, b: a + b)
expected = {f"k{k}": sum(range(k, 100_000, 50)) for k in range(50)}
print("right" if sums.map(held).collectAsMap() == expected else "wrong", "$(HOME)")
"""


@functools.cache
def load_image() -> None:
    shell("IMAGE_TOOL=buildah dockerfiles/build-images python")
    image = shell("source dockerfiles/common.sh; image_name python").strip()
    command("tests/cluster/cluster", "load", image)


@thorough
def python_gives_the_right_rows_while_an_executor_is_killed() -> None:
    load_image()
    folder = lake_folder("serpent")
    job = Job.apply(
        "serpent", script=HELD_SCRIPT, args=["/data/serpent"], volumes=VOLUMES, executors={"min": 2}
    )
    job.wait_for_status("reduces on two executors", lambda _: len(list(folder.iterdir())) == 2)
    kubectl("delete", job.executors()[0], "--grace-period=0", "--force")
    job.wait_for_status("has replaced it", lambda _: len(list(folder.iterdir())) == 3)
    (folder / "go").touch()
    job.wait_for("Complete")
    assert "right $(HOME)" in job.log(), job.log()


@thorough
def python_runs_from_a_manifest_and_a_failure_shows_its_exception() -> None:
    load_image()
    kubectl("apply", "--filename=manifests/examples/script.yaml")
    Job("script").wait_for("Complete")
    assert "[(0, 100000), (1, 200000), (4, 200000)," in Job("script").log()
    failure = Job.apply("raises", script="raise KeyError('why')").wait_for("Failed")
    assert "KeyError: 'why'" in failure["message"], failure


@thorough
def python_is_submitted_with_its_modules_in_both_modes() -> None:
    load_image()
    folder = lake_folder("modules")
    (folder / "lib.py").write_text("def double(x):\n    return 2 * x\n")
    (folder / "job.py").write_text(
        "import iskra, lib\nprint('sum', iskra.SparkContext().range(10).map(lib.double).sum())\n"
    )
    for mode in ("cluster", "client"):
        run = submit(mode, f"py-{mode}", f"--py-files={folder}/lib.py", f"{folder}/job.py").ends()
        assert "sum 90" in run.out, run.out


@thorough
def python_shell_runs_a_job_on_executor_pods() -> None:
    load_image()
    with Iskra("shell", "--master=k8s", "--job-name=explore", "--num-executors=2") as session:
        os.write(
            session.keyboard,
            b"import socket; sc.range(9).map(lambda _: socket.gethostname()).first()\n",
        )
        wait_until("the shell has a result", lambda: "-exec-" in session.out)
        os.write(session.keyboard, b"exit()\n")
        session.ends()
    Job("explore").wait_for("Complete")
