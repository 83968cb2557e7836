"""The table of figures, targets and verdicts."""

import statistics
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness import Figures, Mean, NoFigure, Row, Suite, Target


@dataclass(frozen=True)
class Line:
    row: str = ""
    contender: str = ""
    median: str = ""
    target: str = ""
    measured: str = ""
    verdict: str = ""


def quantity(value: float, unit: str) -> str:
    if unit == "B":
        return f"{value / 2**20:.4g} MiB"
    for scale, name in ((1.0, "s"), (1e-3, "ms"), (1e-6, "us")):
        if value >= scale:
            return f"{value / scale:.4g} {name}"
    return f"{value / 1e-9:.4g} ns"


def describe(target: Target, unit: str) -> str:
    others = " and ".join(target.others)
    others = f"best of {others}" if len(target.others) > 1 else others
    return {
        "at most": f"time <= {target.bound:g}x {others}",
        "exceeds": f"<= {others} + {quantity(target.bound, unit)}",
        "faster": f"speed >= {target.bound:g}x {others}",
        "share": f"rate >= {target.bound:.0%} of {others}",
        "limit": f"<= {quantity(target.bound, unit)}",
    }[target.kind]


def judge(target: Target, figures: Figures, unit: str) -> tuple[str, str]:
    """What was measured, in the target's terms, and the verdict. That takes every side's figure."""
    sides = [figures[run] for run in (target.who, *target.others)]
    values = [side for side in sides if not isinstance(side, NoFigure)]
    if len(values) < len(sides):
        return "", "not judged"
    ours = values[0]
    if target.kind == "limit":
        measured, met = quantity(ours, unit), ours <= target.bound
    elif target.kind == "exceeds":
        excess = ours - min(values[1:])
        measured = f"{'-' if excess < 0 else '+'}{quantity(abs(excess), unit)}"
        met = excess <= target.bound
    elif target.kind == "at most":
        ratio = ours / min(values[1:])
        measured, met = f"{ratio:.3f}x", ratio <= target.bound
    else:
        ratio = min(values[1:]) / ours
        measured = f"{ratio:.1%}" if target.kind == "share" else f"{ratio:.2f}x"
        met = ratio >= target.bound
    return measured, "met" if met else "MISSED"


def lines_of(row: Row, figures: Figures) -> list[Line]:
    lines: list[Line] = []
    for run, figure in figures.items():
        if isinstance(figure, NoFigure):
            median = "absent" if figure.kind == "absent" else "FAILED"
        else:
            median = quantity(figure, row.unit)
            if row.moved_bytes:
                median += f", {row.moved_bytes / figure / 1e9:.4g} GB/s"
        verdicts = [
            (describe(target, row.unit), *judge(target, figures, row.unit))
            for target in row.targets
            if target.who == run
        ]
        lines.append(Line("", run, median, *(verdicts[0] if verdicts else ())))
        lines += [Line("", "", "", *verdict) for verdict in verdicts[1:]]
    return [Line(row=f"{row.name}: {row.title}"), *lines]


def lines_of_mean(mean: Mean, measured: Mapping[str, Figures]) -> list[Line]:
    if not measured.keys() >= set(mean.rows):
        return []
    runs = [mean.target.who, *mean.target.others]
    figures: Figures = {}
    for run in runs:
        column = [measured[row][run] for row in mean.rows]
        gap = next((figure for figure in column if isinstance(figure, NoFigure)), None)
        figures[run] = gap or statistics.geometric_mean(column)
    title = f"the geometric mean of {len(mean.rows)} rows"
    return lines_of(Row(mean.name, title, runs, [mean.target]), figures)


def lines_of_suite(suite: Suite, measured: Mapping[str, Figures]) -> list[Line]:
    rows = [lines_of(row, measured[row.name]) for row in suite.rows if row.name in measured]
    means = [lines_of_mean(mean, measured) for mean in suite.means]
    return [line for lines in rows + means for line in lines]


def table(lines: Sequence[Line]) -> str:
    """A row's name and title stand on a line of their own, above its contenders."""
    lines = [Line("", "contender", "median", "target", "measured", "verdict"), *lines]
    cells = [(x.contender, x.median, x.target, x.measured, x.verdict) for x in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        line.row or textwrap.indent("  ".join(map(str.ljust, texts, widths)).rstrip(), "  ")
        for line, texts in zip(lines, cells, strict=True)
    )
