"""A picture of a run: for each row, how many times as fast as each peer Wherry was."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape

from harness import Figures, NoFigure, Suite

# Told apart with any kind of colour vision.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"]
LEFT, WIDTH, TOP, STEP = 230, 500, 56, 17
LEAST, MOST = 0.5, 32


@dataclass(frozen=True)
class Comparison:
    name: str
    speedups: Mapping[str, float]  # by peer


def comparisons(name: str, suite: Suite, measured: Mapping[str, Figures]) -> Iterator[Comparison]:
    """Where a row times Wherry in several ways, the slowest stands for it."""
    for row in suite.rows:
        times = {
            run: figure
            for run, figure in measured.get(row.name, {}).items()
            if run in suite.contenders and row.unit == "s" and not isinstance(figure, NoFigure)
        }
        ours = [times.pop(run) for run in list(times) if suite.contenders[run].ours]
        if ours and times:
            speedups = {peer: time / max(ours) for peer, time in times.items()}
            yield Comparison(f"{name}/{row.name}", speedups)


def _x(speedup: float) -> float:
    within = min(max(speedup, LEAST), MOST)
    return round(LEFT + WIDTH * math.log(within / LEAST, MOST / LEAST), 1)


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(text)}</text>'


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{colour}" fill-opacity=".85"/>'


def _axis(bottom: int) -> Iterator[str]:
    yield f'<path d="M{LEFT} {TOP}H{_x(1)}V{bottom}H{LEFT}z" fill="#fbe9e7"/>'
    yield _text(_x(1) - 4, bottom + 10, "Wherry is slower", "end")
    yield _text(_x(1) + 4, bottom + 10, "Wherry is faster, by this factor")
    for power in range(round(math.log2(LEAST)), round(math.log2(MOST)) + 1):
        x = _x(2**power)
        yield f'<path d="M{x} {TOP}V{bottom}" stroke="{"#ddd" if power else "#555"}"/>'
        yield _text(x, TOP - 10, f"{2**power:g}x", "middle")


def _row(y: float, row: Comparison, colours: Mapping[str, str]) -> Iterator[str]:
    yield _text(LEFT - 40, y, row.name, "end")
    yield f'<path d="M{LEFT} {y}h{WIDTH}" stroke="#eee"/>'
    yield from (_dot(_x(speedup), y, colours[peer]) for peer, speedup in row.speedups.items())
    if (least := min(row.speedups.values())) < LEAST:
        yield _text(LEFT - 8, y, f"{least:.1g}x", "end")
    if (most := max(row.speedups.values())) > MOST:
        yield _text(LEFT + WIDTH + 8, y, f"{most:,.0f}x")


def svg(rows: Sequence[Comparison]) -> str:
    peers = dict.fromkeys(peer for row in rows for peer in row.speedups)
    colours = {peer: COLOURS[i % len(COLOURS)] for i, peer in enumerate(peers)}
    bottom = TOP + STEP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}" '
        f'height="{bottom + 26}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        *_axis(bottom),
    ]
    for i, (peer, colour) in enumerate(colours.items()):
        parts += [_dot(LEFT + 78 * i, 18, colour), _text(LEFT + 78 * i + 9, 18, peer)]
    for i, row in enumerate(rows):
        parts += _row(TOP + STEP * (i + 0.5), row, colours)
    return "\n".join([*parts, "</svg>\n"])
