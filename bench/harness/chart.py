"""Draws the two headline tables as one SVG image."""

from dataclasses import astuple

from harness.kit import INPUTS
from harness.peers import DUCKDB, ISKRA, SPARK
from harness.records import all_cpu_seconds
from harness.trials import Trials

COLOURS = {"Iskra": "#d9480f", "DuckDB": "#868e96", "Spark": "#1c4e80", "Polars": "#2b8a3e"}
PANEL, LEFT, RIGHT, TOP, BAR, GAP = 420, 86, 44, 70, 13, 11


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def panel(start: int, title: str, engines: list[str], times: dict[str, list[float]]) -> list[str]:
    left = start + LEFT
    pixels_a_second = (PANEL - LEFT - RIGHT) / max(max(bars) for bars in times.values())
    shapes = [text(left, 22, title, 'font-weight="bold"'), text(left, 38, "Shorter is better")]
    for index, engine in enumerate(engines):
        x = left + 90 * index
        shapes += [box(x, 47, BAR, COLOURS[engine]), text(x + BAR + 6, 57, engine)]
    y = TOP
    for job, bars in times.items():
        shapes.append(text(left - 8, y + 1.8 * BAR, job, 'text-anchor="end"'))
        for time, engine in zip(bars, engines, strict=True):
            length = time * pixels_a_second
            label = f"{time:.1f}" if time >= 10 else f"{time:.2f}"
            shapes += [
                box(left, y, length, COLOURS[engine]),
                text(left + length + 5, y + 10, label),
            ]
            y += BAR
        y += GAP
    return shapes


def draw_chart(trials: Trials) -> str:
    on_text = {
        workload: [
            trials.time(workload, ISKRA).process.wall,
            trials.time(workload, DUCKDB).warm_job.wall,
            trials.time(workload, SPARK).warm_job.wall,
        ]
        for workload in filter(INPUTS.get, trials.workloads)
    }
    on_structs = {job: list(astuple(cpu)) for job, cpu in all_cpu_seconds(trials).items()}
    height = TOP + max(len(on_text), len(on_structs)) * (3 * BAR + GAP)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL}" height="{height}"'
            ' font-family="sans-serif" font-size="12" fill="#212529">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *panel(0, "Text: best seconds on two threads", ["Iskra", "DuckDB", "Spark"], on_text),
            *panel(
                PANEL,
                "Structs: median processor seconds",
                ["Iskra", "DuckDB", "Polars"],
                on_structs,
            ),
            "</svg>\n",
        ]
    )
