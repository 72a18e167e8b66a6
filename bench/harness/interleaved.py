"""The tables that set Iskra beside its last release, one thread, and single-purpose programs."""

import shutil
from pathlib import Path
from statistics import geometric_mean, median

from harness.answers import compare
from harness.data import Dataset
from harness.kit import INPUTS
from harness.markdown import Table, seconds
from harness.peers import FLOOR, ISKRA, ONE_THREAD, Peer, Release
from harness.release import VERSION, release_build
from harness.trials import Trials


def in_turns(workload: str, peers: list[Peer], data: Path, rounds: int) -> dict[Peer, list[float]]:
    """Each peer's seconds in each round. They take turns, since the machine's speed drifts."""
    times: dict[Peer, list[float]] = {peer: [] for peer in peers}
    for turn in range(rounds):
        for peer in peers[:: -1 if turn % 2 else 1]:
            times[peer].append(peer.run(workload, data, 1).process.wall)
    for peer in peers[1:]:
        compare(workload, peer.output(workload, data), peers[0].output(workload, data))
    return times


def ratio(times: list[float], others: list[float]) -> float:
    return median(time / other for time, other in zip(times, others, strict=True))


def last_release(trials: Trials) -> Release:
    return Release("release", build=release_build(trials.cache))


def interleaved(trials: Trials) -> Table:
    table = Table(
        f"Seconds beside release {VERSION}, one thread, and a single-purpose program",
        ["Workload", "Iskra", VERSION, "Speed-up", "One thread", "Over two", "Floor", "Over it"],
    )
    data, release = trials.dataset.under(trials.cache), last_release(trials)
    gains = []
    for workload in filter(INPUTS.get, trials.workloads):
        floors = [FLOOR] if FLOOR.program(workload).exists() else []
        others = [release, ONE_THREAD, *floors]
        times = in_turns(workload, [ISKRA, *others], data, trials.rounds)
        for peer in others:
            shutil.rmtree(peer.output(workload, data))
        ours = times[ISKRA]
        gains.append(ratio(times[release], ours))
        row = [workload, seconds(median(ours))]
        for peer in (release, ONE_THREAD):
            row += [seconds(median(times[peer])), f"{ratio(times[peer], ours):.2f}x"]
        if floors:
            row += [seconds(median(times[FLOOR])), f"{ratio(ours, times[FLOOR]):.2f}x"]
        table.rows.append(row + [""] * (len(table.header) - len(row)))
    if gains:
        table.notes.append(
            f"Geometric mean: {geometric_mean(gains):.2f} times the speed of {VERSION}."
            f" Each figure is the median of {trials.rounds} rounds. The answers agree."
        )
    return table


def tenfold(trials: Trials) -> Table:
    table = Table(
        "Seconds of the workloads under a second, on ten times the input",
        ["Workload", "Iskra", VERSION, "Speed-up"],
    )
    release = last_release(trials)
    for workload in filter(INPUTS.get, trials.workloads):
        if ISKRA.run(workload, trials.dataset.under(trials.cache), 3).process.wall >= 1:
            continue
        large = Dataset(10 * trials.dataset.scale, trials.dataset.seed, tuple(INPUTS[workload]))
        data = large.under(trials.cache)
        times = in_turns(workload, [ISKRA, release], data, 3)
        shutil.rmtree(data)
        medians = [seconds(median(times[peer])) for peer in (ISKRA, release)]
        table.rows.append([workload, *medians, f"{ratio(times[release], times[ISKRA]):.2f}x"])
    return table
