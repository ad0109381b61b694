"""Tables of results, as ratios to the best rival."""

import statistics
from dataclasses import dataclass
from typing import Any

from bench.runtimes import OURS

# A runtime's figure for each measure, its "error" against the expected outputs, or its "failure".
Figures = dict[str, Any]

MEASURES = {
    "latency_ms": "One run, median ms",
    "first_result_ms": "Load to first result in a new process, ms",
    "peak_mb": "Peak memory of that process, MB",
}


@dataclass(frozen=True)
class Row:
    model: str
    group: str
    runtimes: dict[str, Figures]
    share_of_peak: float | None  # Our rate of arithmetic over the processor's, counting convolutions as direct ones.

    def ratio(self, measure: str) -> float | None:
        """The best rival's figure over ours, so more is better."""
        figures = {name: found[measure] for name, found in self.runtimes.items() if measure in found}
        ours = figures.pop(OURS, None)
        return min(figures.values()) / ours if ours and figures else None


def table(rows: list[Row], runtimes: list[str], measure: str) -> str:
    def cell(figures: Figures) -> str:
        if measure in figures:
            return f"{figures[measure]:#.4g}".rstrip(".")
        return "failed" if "failure" in figures else "-"

    def times(ratio: float | None) -> str:
        return f"{ratio:.2f}x" if ratio else "-"

    lines = [["model", *runtimes, "best rival / ours"]]
    for group in dict.fromkeys(row.group for row in rows):
        members = [row for row in rows if row.group == group]
        for row in members:
            lines.append(
                [row.model, *(cell(row.runtimes.get(name, {})) for name in runtimes), times(row.ratio(measure))]
            )
        ratios = [ratio for row in members if (ratio := row.ratio(measure))]
        if len(ratios) > 1:
            label = f"  geometric mean of {len(ratios)}, {group}"
            lines.append([label, *[""] * len(runtimes), times(statistics.geometric_mean(ratios))])
    if measure == "latency_ms":
        shares = {row.model: f"{row.share_of_peak:.0%}" for row in rows if row.share_of_peak}
        lines = [[*line, {**shares, "model": "ours / peak"}.get(line[0], "")] for line in lines]
        errors = {row.model: f"{row.runtimes[OURS]['error']:.1e}" for row in rows if "error" in row.runtimes[OURS]}
        lines = [[*line, {**errors, "model": "our error"}.get(line[0], "")] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ("  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines)
    return "\n".join([MEASURES[measure], *map(str.rstrip, padded)])


def failures(rows: list[Row]) -> list[str]:
    return [
        f"{name} failed on {row.model}: {figures['failure'].strip()[:300]!r}"
        for row in rows
        for name, figures in row.runtimes.items()
        if "failure" in figures
    ]
