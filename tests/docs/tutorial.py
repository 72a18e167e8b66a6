"""Follows docs/tutorial.md as its reader does.

A block after the words "Save it as `NAME`:" is written to that file. In a `console` block, a line
that starts with "$ " is a command, and the lines below it must appear in its output, in order. In
those lines, "..." stands for any text. A command must fail if its comment is "# fails", and must
succeed otherwise.
"""

import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/tutorial.md"
FIRST_STEP_ON_A_CLUSTER = "\n## 5. Run it on Kubernetes\n"
BLOCK = re.compile(r"(?:Save it as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def steps_on_a_laptop() -> str:
    before, _ = PAGE.read_text().split(FIRST_STEP_ON_A_CLUSTER)
    return before


def run(command: str, shown: list[str], folder: Path, environment: dict[str, str]) -> None:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=environment,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=300,
        check=False,
    )
    report = f"$ {command}\n{done.stdout}exit code {done.returncode}"
    assert (done.returncode != 0) == command.endswith("# fails"), report
    printed = iter(done.stdout.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, each) for each in printed), f"no {line!r} in\n{report}"


def follow(steps: str, folder: Path, environment: dict[str, str]) -> None:
    for file, language, block in BLOCK.findall(steps):
        if file:
            (folder / file).write_text(block)
            continue
        assert language == "console" and block.startswith("$ "), f"this cannot be run:\n{block}"
        for listing in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = listing.splitlines()
            run(command, shown, folder, environment)
