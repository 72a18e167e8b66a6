"""Installs the chart, then runs the scenarios of every *scenarios.py here, or the benchmark."""

import argparse
import importlib
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

import api
import measurements

import harness
from harness import NAMESPACE, Scenario


def show_cluster() -> None:
    for args in (
        ["get", "pods", "--output=wide", "--selector=!foreign", "--all-namespaces"],
        ["get", "ij,icj", "--output=wide", "--all-namespaces"],
        ["logs", "deployment/iskra-operator", "--tail=20"],
        ["logs", "--selector=iskra.dev/role", "--tail=10", "--prefix"],
    ):
        subprocess.run(["kubectl", "--namespace", NAMESPACE, *args], check=False)


def passes(scenario: Scenario) -> bool:
    start = time.monotonic()
    try:
        scenario()
    except Exception:
        traceback.print_exc()
        show_cluster()
        print(f"FAILED {scenario.__name__}", flush=True)
        return False
    finally:
        api.call("DELETE", api.cron_jobs_of(NAMESPACE))
        api.call("DELETE", api.jobs_of(NAMESPACE))
    print(f"ok     {scenario.__name__} ({time.monotonic() - start:.1f} s)", flush=True)
    return True


def place_of(scenario: Scenario) -> tuple[bool, bool]:
    """Those that change the installation come last, and the chart's own end with an uninstall."""
    is_closing = scenario in harness.closing_scenarios
    return is_closing, is_closing and scenario.__module__ == "chart_scenarios"


def find_scenarios(only_quick: bool, names: list[str]) -> list[Scenario]:
    for file in sorted(Path(__file__).parent.glob("*scenarios.py")):
        importlib.import_module(file.stem)
    chosen = [
        scenario
        for scenario, is_quick in harness.scenarios
        if (is_quick or not only_quick) and any(name in scenario.__name__ for name in names or [""])
    ]
    return sorted(chosen, key=place_of)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/cluster/run")
    parser.add_argument("--summary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--bench", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    if os.environ.get("KUBECONFIG") != f"{os.environ.get('CLUSTER_DIR')}/admin.conf":
        parser.error("these tests run only on the cluster that tests/cluster/run makes")
    if options.bench:
        harness.helm_installs_the_chart()
        options.summary.write_text(measurements.report())
        return
    chosen = find_scenarios(options.quick, options.names)
    if not chosen:
        parser.error("no test has such a name")
    results = [True, *map(passes, chosen)] if passes(harness.helm_installs_the_chart) else [False]
    options.summary.write_text(f"{results.count(True)} passed, {results.count(False)} failed\n")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
