"""run.py BUILD [FAULT...]: applies each remedy of the UI's findings to a job, in both languages.

It prints a table of seconds. It fails unless each faulty job gets its finding, and each remedy
makes that job pass, or take at most nine tenths of the time.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

Conf = dict[str, str]
BUILD = Path(sys.argv[1]).resolve()
PROGRAMS = {
    "C++": [str(BUILD / "bench/remedies/jobs")],
    "Python": [sys.executable, "-B", str(Path(__file__).with_name("jobs.py"))],
}
MEMORY = "iskra.executor.memory"


@dataclass
class Fault:
    finding: str
    remedies: list[str]  # The name of one that the job knows, or a setting with its value.
    conf: Conf = field(default_factory=dict)
    runs: int = 1  # The best counts. A job that computes varies more than one that waits.


FAULTS = {
    "skewed_join": Fault("skew", ["broadcast", "salt"]),
    "skewed_groups": Fault("skew", ["reduce", "aggregate", "filter"], {MEMORY: "512m"}),
    "skewed_sort": Fault("skew", ["pair"]),
    "skewed_partitions": Fault("skew", ["repartition", "filter"]),
    "skewed_cogroup": Fault("skew", ["filter"], {MEMORY: "512m"}),
    "large_partition": Fault("slow_task", ["repartition"]),
    "stalled_attempt": Fault(
        "slow_task",
        ["iskra.speculation=true", "iskra.task.timeout=2s"],
        {"iskra.master": "local-cluster[2,4,512]"},
    ),
    "spill": Fault(
        "spill", ["partitions", f"{MEMORY}=4g"], {"iskra.master": "local[2]", MEMORY: "96m"}, runs=5
    ),
    "many_tasks": Fault(
        "too_many_tasks", ["partitions", "coalesce"], {"iskra.master": "local[2]"}, runs=3
    ),
    "few_tasks": Fault("too_few_tasks", ["partitions", "repartition"]),
    "twice": Fault("computed_twice", ["cache", "persist"]),
}


def run(program: list[str], fault: str, remedy: str = "") -> tuple[float, set[str]]:
    """Returns the job's seconds, which are infinite if it fails, and the kinds of its findings."""
    with tempfile.TemporaryDirectory() as folder:
        conf = {"iskra.master": "local[8]", "iskra.ui.enabled": "false"} | FAULTS[fault].conf
        conf["iskra.eventLog.dir"] = f"{folder}/logs"
        setting, _, value = remedy.partition("=")
        if value:
            conf[setting] = value
        variables = {"ISKRA_CONF": json.dumps(conf), "PYTHONPATH": str(BUILD / "python")}
        job = subprocess.run(
            [*program, fault, remedy], env=os.environ | variables, capture_output=True, check=False
        )
        report = Path(folder, "report.html")
        command = [str(BUILD / "bin/iskra"), "report", f"{folder}/logs", "-o", str(report)]
        subprocess.run(command, capture_output=True, check=True)
        (views,) = re.findall(r'type="application/json">(.*?)</script>', report.read_text())
    kinds = {finding["kind"] for finding in json.loads(views)["/findings"]}
    return float(job.stdout) if job.returncode == 0 else math.inf, kinds


def best(program: list[str], fault: str, remedy: str = "") -> tuple[float, set[str]]:
    results = [run(program, fault, remedy) for _ in range(FAULTS[fault].runs)]
    return min(results, key=lambda result: result[0])


def text_of(seconds: float) -> str:
    return "fails" if math.isinf(seconds) else f"{seconds:.2f}"


def main() -> int:
    problems = []
    print("| Fault | Remedy | Language | Before | After |\n|---|---|---|---|---|")
    for fault in sys.argv[2:] or FAULTS:
        for language, program in PROGRAMS.items():
            if (fault, language) == ("spill", "Python"):
                continue  # Python gets no such finding.
            before, kinds = best(program, fault)
            if FAULTS[fault].finding not in kinds:
                problems.append(f"{fault} in {language} has only the findings {sorted(kinds)}")
            for remedy in FAULTS[fault].remedies:
                after, _ = best(program, fault, remedy)
                cells = fault, remedy, language, text_of(before), text_of(after)
                print("|", " | ".join(cells), "|", flush=True)
                if after >= 0.9 * before:
                    problems.append(f"{remedy} does not help {fault} in {language}")
    print(*problems, sep="\n", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
