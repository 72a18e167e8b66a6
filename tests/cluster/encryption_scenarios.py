"""What someone who listens on the network between the nodes can read."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import LAKE, ROOT, VOLUMES, Job, command, quick, wait_until

IN_CLUSTER = ("tests/cluster/cluster", "exec")
MARKER = "a-marked-record"
FILES = 8
WORDS_IN_A_FILE = 50_000


@contextmanager
def capture_between_nodes() -> Iterator[Path]:
    """A file that grows by each packet to or from a pod that enters or leaves node 1."""
    file = LAKE / "capture"
    capture = [sys.executable, "tests/cluster/capture.py", "node1", str(file)]
    with subprocess.Popen([*IN_CLUSTER, *capture], cwd=ROOT) as process:
        try:
            wait_until("the capture has begun", lambda: file.exists() or process.poll())
            yield file
            assert process.poll() is None, "the capture ended early"
        finally:
            process.terminate()
            file.unlink(missing_ok=True)


def send_in_clear(text: str) -> None:
    """From the control plane to node 1's own address among its pods."""
    command(*IN_CLUSTER, "bash", "-c", f"echo {text} >/dev/udp/10.244.1.1/9")


@quick
def a_capture_of_a_shuffle_holds_no_record_in_clear() -> None:
    # No two words are equal and none is compressed, so the shuffle holds each one as it is.
    (LAKE / "marked").mkdir()
    input_bytes = 0
    for file in range(FILES):
        words = "".join(f"{MARKER}-{file}-{word}\n" for word in range(WORDS_IN_A_FILE))
        input_bytes += (LAKE / "marked" / f"{file}.txt").write_text(words)
    control = f"{MARKER}-in-clear"

    with capture_between_nodes() as capture:
        job = Job.apply(
            "overheard",
            program="wordcount",
            args=["/data/marked", "/data/marked-counts"],
            volumes=VOLUMES,
            conf={"iskra.shuffle.compress": "false"},
            executors={"min": 2, "resources": {"limits": {"cpu": "1", "memory": "256Mi"}}},
        )
        job.wait_for("Complete")
        # This shows that the capture would find a record, and that it has caught up.
        send_in_clear(control)
        wait_until("the control is captured", lambda: control.encode() in capture.read_bytes())
        packets = capture.read_bytes().replace(control.encode(), b"")

    log = job.log()
    assert set(re.findall(r"joined: node (\w+),", log)) == {"node1", "node2"}, log
    # With one executor on each node, about half of the records cross between the nodes.
    assert len(packets) > input_bytes // 8, f"captured only {len(packets)} bytes\n{log}"
    assert packets.count(MARKER.encode()) == 0
