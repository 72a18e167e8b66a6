"""The tables of Python programs and the shell, beside PySpark."""

import os
import subprocess
import sys
import time
from statistics import geometric_mean

from harness.answers import compare
from harness.data import Dataset, load_into_page_cache
from harness.kit import KIT, BenchError, python_of
from harness.markdown import Table, seconds
from harness.measure import Measurement, measure
from harness.peers import ISKRA, THREADS
from harness.spark import spark_submit
from harness.trials import Trials

WORKLOADS = ("wordcount", "join", "pagerank")


def first_result(shell: list[str]) -> float:
    """The seconds from starting a shell to reading the result of its first job."""
    keyboard, terminal = os.openpty()  # From a pipe, PySpark reads all input before it starts.
    os.write(keyboard, b"print(sc.parallelize(range(1000)).sum(), flush=True)\nexit()\n")
    start = time.perf_counter()
    with subprocess.Popen(
        shell, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        assert process.stdout
        if not any("499500" in line for line in process.stdout):
            raise BenchError(f"this gave no result: {shell}")
        wall = time.perf_counter() - start
        process.communicate()
    os.close(keyboard)
    os.close(terminal)
    return wall


def python(trials: Trials) -> Table:
    dataset = Dataset(trials.dataset.scale / 10, trials.dataset.seed)
    table = Table(
        f"Seconds for Python on two threads at scale {dataset.scale:g}:"
        " Iskra's whole process, and PySpark's warm job",
        ["Workload", "Iskra", "PySpark", "Speed-up"],
    )
    data, ratios = dataset.under(trials.cache), []
    submits = {"iskra": ISKRA.submit("")[:-1], "pyspark": spark_submit(data, THREADS, ())}
    for workload in (name for name in trials.workloads if name in WORKLOADS):
        load_into_page_cache(workload, data)
        outputs = {engine: data / "out" / f"{engine}-python" / workload for engine in submits}
        commands = {
            engine: [
                *submit,
                str(KIT / "python_peer.py"),
                engine,
                workload,
                str(data),
                str(outputs[engine]),
            ]
            for engine, submit in submits.items()
        }
        theirs = measure(
            [*commands["pyspark"], str(trials.peer_jobs)], trials.peer_jobs
        ).warm_job.wall
        ours = min(
            measure([*commands["iskra"], "1"], 1).process.wall for _ in range(trials.peer_jobs)
        )
        compare(workload, *outputs.values())
        print(
            f"{workload:<10} python         iskra {ours:.2f}  pyspark {theirs:.2f}", file=sys.stderr
        )
        ratios.append(theirs / ours)
        table.rows.append([workload, seconds(ours), seconds(theirs), f"{ratios[-1]:.1f}x"])
    if ratios:
        ours, theirs = (
            min(first_result(shell) for _ in range(trials.peer_jobs))
            for shell in (
                [submits["iskra"][0], "shell", "--master", THREADS],
                [word.replace("bin/spark-submit", "bin/pyspark") for word in submits["pyspark"]],
            )
        )
        table.rows.append(
            ["The shell's first result", seconds(ours), seconds(theirs), f"{theirs / ours:.0f}x"]
        )
        table.notes.append(
            f"Geometric mean of the jobs: {geometric_mean(ratios):.1f}. The answers agree."
        )
    return table


def python_records(trials: Trials) -> Table:
    table = Table(
        "Seconds for Python on users' own records: each engine's warm job, on one interpreter",
        ["Job", "Iskra", "PySpark", "Speed-up"],
    )
    folder = trials.cache / "python-records"
    folder.mkdir(parents=True, exist_ok=True)
    interpreter = ["env", f"PYSPARK_PYTHON={python_of('NUMPY')}"]
    submits = ISKRA.submit("")[:-1], spark_submit(folder, THREADS, ())

    def run(submit: list[str], job: str, repeat: int) -> Measurement:
        program = [str(KIT / "python_records.py"), job, str(folder), str(repeat)]
        return measure([*interpreter, *submit, *program], repeat)

    run(submits[0], "sales", 1)
    for job in ("ledger", "minhash", "batches"):
        times, answers = [], set()
        for submit in submits:
            times.append(run(submit, job, 3).warm_job.wall)
            answers.add((folder / "answer").read_text())
        if len(answers) != 1:
            raise BenchError(f"the answers of {job} differ: {answers}")
        table.rows.append([job, *map(seconds, times), f"{times[1] / times[0]:.1f}x"])
    table.notes.append("The answers agree.")
    return table
