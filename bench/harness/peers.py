"""The engines that run a workload. A peer is a value: an engine with its master and settings."""

import os
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from harness.data import load_into_page_cache
from harness.kit import BLOCK_MIB, INPUTS, KIT, BenchError, python_of
from harness.measure import Measurement, best_of, measure
from harness.spark import spark_jar, spark_submit

THREADS = "local[2]"
PROCESSES = "local-cluster[2,1,4096]"
BLOCK_SETTING = f"iskra.hadoop.fs.local.block.size={BLOCK_MIB}m"


@dataclass(frozen=True)
class Peer(ABC):
    name: str
    master: str = THREADS
    settings: tuple[str, ...] = ()  # Each is KEY=VALUE.

    def output(self, workload: str, data: Path) -> Path:
        return data / "out" / self.name / workload

    def run(self, workload: str, data: Path, repeat: int) -> Measurement:
        """Runs the job `repeat` times, and leaves the last answer in `output`."""
        output = self.output(workload, data)
        shutil.rmtree(output, ignore_errors=True)
        output.parent.mkdir(parents=True, exist_ok=True)
        load_into_page_cache(workload, data)
        return self.time(workload, data, output, repeat)

    @abstractmethod
    def time(self, workload: str, data: Path, output: Path, repeat: int) -> Measurement: ...


class Iskra(Peer):
    """Each repeat is a process of its own. The fastest counts, with the most memory of any."""

    def submit(self, workload: str) -> list[str]:
        command = [str(iskra_build() / "bin" / "iskra"), "submit", "--master", self.master]
        # Neither Spark nor DuckDB syncs its output. A later setting overrides an earlier one.
        like_the_peers = (BLOCK_SETTING, "iskra.output.sync=false")
        # That probe measures the cost of a task, so its partitions must not share tasks.
        as_defined = ("iskra.adaptive.enabled=false",) if workload == "tasks" else ()
        for setting in (*like_the_peers, *as_defined, *self.settings):
            command += ["--conf", setting]
        return [*command, str(example(workload))]

    def command(self, workload: str, data: Path) -> list[str]:
        command = self.submit(workload)
        if tables := INPUTS[workload]:
            source = data / tables[0] if len(tables) == 1 else data
            command += [str(source), str(self.output(workload, data))]
        return command

    def time(self, workload: str, data: Path, output: Path, repeat: int) -> Measurement:
        command = self.command(workload, data)
        runs = []
        for _ in range(repeat):
            shutil.rmtree(output, ignore_errors=True)
            runs.append(measure(command))
        return best_of(runs)


@dataclass(frozen=True)
class Release(Iskra):
    """An earlier Iskra, which never syncs its output."""

    build: Path = Path()

    def submit(self, workload: str) -> list[str]:
        command = [str(self.build / "bin/iskra"), "submit", "--master", self.master]
        return [*command, "--conf", BLOCK_SETTING, str(self.build / "examples" / workload)]


class Floor(Peer):
    """A program for one workload and one machine, with no shuffle. It shows what is possible."""

    def program(self, workload: str) -> Path:
        return iskra_build() / "bench/floor" / workload

    def time(self, workload: str, data: Path, output: Path, repeat: int) -> Measurement:
        command = [str(self.program(workload)), str(data), str(output)]
        return best_of([measure(command) for _ in range(repeat)])


class Spark(Peer):
    def time(self, workload: str, data: Path, output: Path, repeat: int) -> Measurement:
        command = spark_submit(data, self.master, self.settings)
        command += ["--class", "SparkPeer", str(spark_jar(data))]
        return measure([*command, workload, str(data), str(output), str(repeat)], jobs=repeat)


class DuckDb(Peer):
    def time(self, workload: str, data: Path, output: Path, repeat: int) -> Measurement:
        if workload == "tasks":
            raise BenchError("DuckDB has no counterpart of the tasks workload")
        command = [python_of("DUCKDB"), str(KIT / "duckdb_peer.py")]
        return measure([*command, workload, str(data), str(output), str(repeat)], jobs=repeat)


def iskra_build() -> Path:
    return KIT.parent / os.environ.get("BUILD", "build")


def example(workload: str) -> Path:
    return iskra_build() / "examples" / workload


ISKRA = Iskra("iskra")
ISKRA_CLUSTER = Iskra("iskra-cluster", PROCESSES)
ONE_THREAD = Iskra("iskra-one-thread", "local[1]")
FLOOR = Floor("floor")
SPARK = Spark("spark")
SPARK_CLUSTER = Spark("spark-cluster", PROCESSES)
DUCKDB = DuckDb("duckdb")
PEERS = {peer.name: peer for peer in (ISKRA, ISKRA_CLUSTER, SPARK, SPARK_CLUSTER, DUCKDB)}
