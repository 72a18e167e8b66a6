"""The whole tutorial, from the page's own blocks."""

import os
import runpy
import shutil
import tempfile
from pathlib import Path

from python_scenarios import load_image
from submit_scenarios import installation

from harness import LAKE, ROOT, kubectl, thorough

tutorial = runpy.run_path(str(ROOT / "tests/docs/tutorial.py"))


def clear_the_lake() -> None:
    for name in ("sales", "totals", "logs", "resume"):
        shutil.rmtree(LAKE / name, ignore_errors=True)


@thorough
def the_tutorial_leads_from_a_laptop_to_a_nightly_run() -> None:
    load_image()
    clear_the_lake()
    with tempfile.TemporaryDirectory() as home:
        # The reader changes the context's namespace, so the tutorial gets a copy of the kubeconfig.
        kubeconfig = Path(home, "kubeconfig")
        kubeconfig.write_text(kubectl("config", "view", "--raw", "--flatten"))
        environment = os.environ | {
            "HOME": home,
            "KUBECONFIG": str(kubeconfig),
            "PATH": f"{installation()}/bin:{os.environ['PATH']}",
        }
        try:
            tutorial["follow"](tutorial["PAGE"].read_text(), Path(home), environment)
            days = {part.parent.name for part in (LAKE / "totals").glob("*/*.parquet")}
            assert days == {"day=2026-03-01", "day=2026-03-02"}, days
            assert list((LAKE / "logs").glob("*/events-*.jsonl")), "the run has kept no event log"
        finally:
            kubectl("delete", "icj/nightly", "configmap/totals", "--ignore-not-found")
            clear_the_lake()
