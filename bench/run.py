"""Runs the benchmark suites and prints one table. The exit status is 1 if a contender failed or
gave a wrong result, or if the run was interrupted; a missed target shows in the table alone, since
timings vary."""

import argparse
import contextlib
import fnmatch
import os
import runpy
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import chart
from harness import BENCH, Figures, NoFigure, Row, Setup, Suite, Worker, contender_of, measure
from report import Line, lines_of_suite, table

INTERRUPTED = "the run was interrupted, so the table is incomplete"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="suites or rows to run, such as arrays or 'copy-*'")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build", help="CMake's folder")
    parser.add_argument(
        "--peers",
        default=os.environ.get("PEERS"),
        help="a folder whose `activate` script brings PyCUDA into reach (default: $PEERS)",
    )
    parser.add_argument("--rounds", type=int, help="instead of each row's own number")
    parser.add_argument("--chart", type=Path, help="draw the run in this SVG file")
    parser.add_argument("--list", action="store_true", help="list the rows and stop")
    arguments = parser.parse_args()
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.peers and not Path(arguments.peers, "activate").is_file():
        parser.error(f"{arguments.peers} has no script called activate")
    return arguments


def has_gpu() -> bool:
    """Whether Wherry will choose a GPU. A child asks, to keep the driver out of this process."""
    if device := os.environ.get("WHERRY_DEVICE"):
        return device.startswith("cuda")
    probe = "import ctypes; raise SystemExit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    command = [sys.executable, "-c", probe]
    return subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode == 0


def run_suite(
    suite: Suite, rows: Sequence[Row], rounds: int | None, notes: dict[str, None]
) -> Iterator[tuple[str, Figures]]:
    with contextlib.ExitStack() as stack:
        workers: dict[str, Worker] = {}
        for name in dict.fromkeys(contender_of(run) for row in rows for run in row.runs):
            workers[name] = stack.enter_context(contextlib.closing(Worker(suite.contenders[name])))
            workers[name].start()
        # Nobody is timed while another is still starting up.
        for name, worker in workers.items():
            with contextlib.suppress(NoFigure):
                worker.await_ready()
                notes[f"{name} ran on {worker.device}"] = None
        for row in rows:
            print(f"measuring {row.name}", file=sys.stderr, flush=True)
            figures = measure(row, workers, rounds or row.rounds)
            for run, figure in figures.items():
                if isinstance(figure, NoFigure):
                    what = "is absent" if figure.kind == "absent" else f"FAILED in {row.name}"
                    notes[f"{contender_of(run)} {what}: {figure.why[:300]}"] = None
            yield row.name, figures


def main() -> int:
    arguments = parse_arguments()
    peers = Path(arguments.peers).resolve() if arguments.peers else None
    setup = Setup(arguments.build.resolve(), peers, has_gpu())
    patterns = arguments.rows or ["*"]
    chosen: list[tuple[str, Suite, list[Row]]] = []
    unmatched = set(patterns)
    for path in sorted(BENCH.glob("*/suite.py"), reverse=True):
        name, suite = path.parent.name, runpy.run_path(str(path))["suite"](setup)
        rows = []
        for row in suite.rows:
            names = [name, row.name, f"{name}/{row.name}"]
            if matched := {pattern for pattern in patterns if fnmatch.filter(names, pattern)}:
                rows.append(row)
                unmatched -= matched
        chosen.append((name, suite, rows))
    if unmatched:
        sys.exit(f"no suite or row is called {', '.join(sorted(unmatched))}; --list shows them all")
    if arguments.list:
        print(*(f"{n}/{row.name}: {row.title}" for n, _, rows in chosen for row in rows), sep="\n")
        return 0

    notes: dict[str, None] = {}
    lines: list[Line] = []
    comparisons: list[chart.Comparison] = []
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name, suite, rows in chosen:
        measured: dict[str, Figures] = {}
        try:
            measured.update(run_suite(suite, rows, arguments.rounds, notes))
        except KeyboardInterrupt:
            notes[INTERRUPTED] = None
        lines += lines_of_suite(suite, measured)
        comparisons += chart.comparisons(name, suite, measured)
        if INTERRUPTED in notes:
            break
    print(*notes, "", table(lines), "", sep="\n")
    verdicts = Counter(line.verdict for line in lines)
    failures = sum(line.median == "FAILED" for line in lines)
    print(
        f"targets: {verdicts['met']} met, {verdicts['MISSED']} missed, "
        f"{verdicts['not judged']} not judged; {failures} measurements failed"
    )
    if arguments.chart:
        arguments.chart.write_text(chart.svg(comparisons))
    return 1 if failures or INTERRUPTED in notes else 0


if __name__ == "__main__":
    sys.exit(main())
