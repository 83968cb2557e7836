"""Times contenders side by side, and holds the medians against targets.

Each contender is a process of its own (see `worker.py` and `worker.h`) that stays alive for the
whole suite. Within a row they take turns, a round each, so that drift in the machine hits them all
alike. A suite is a folder with a `suite.py` whose function `suite(setup)` returns a `Suite`.
"""

import contextlib
import os
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Contender:
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    absent: str = ""  # why it cannot run, if that is known without trying
    ours: bool = False  # if Wherry itself cannot start, that is a failure


@dataclass(frozen=True)
class Setup:
    """Where things are, and the ways to start a contender."""

    build: Path
    peers: Path | None
    on_gpu: bool

    def program(self, name: str, *args: str, ours: bool = True) -> Contender:
        """A program that bench/CMakeLists.txt or a suite's own has built."""
        path = self.build / "bench" / name
        return Contender([str(path), *args], absent="" if path.exists() else "not built", ours=ours)

    def python(self, script: Path, *args: str, ours: bool = False) -> Contender:
        """A script on the installed packages: CuPy, PyTorch, or Wherry's own."""
        return Contender([sys.executable, str(script), *args], ours=ours)

    def dropin(self, script: Path, *args: str) -> Contender:
        """A PyCUDA script under `wherry run`."""
        return Contender([sys.executable, "-m", "wherry", "run", str(script), *args], ours=True)

    def peer(self, script: Path, *args: str) -> Contender:
        """A script on the real PyCUDA: the one in the peers folder, or else an installed one."""
        if self.peers is None:
            return self.python(script, *args)
        activate = ["bash", "-c", '. "$0" && exec "$@"', str(self.peers / "activate")]
        return Contender([*activate, sys.executable, str(script), *args])


@dataclass(frozen=True)
class Target:
    """A bound on `who`, relative to the best of `others`. Build one with the functions below."""

    who: str
    kind: str
    bound: float
    others: Sequence[str] = ()


def at_most(who: str, factor: float, *others: str) -> Target:
    """`who` takes at most `factor` times as long as the best of the others."""
    return Target(who, "at most", factor, others)


def exceeds_by(who: str, most: float, *others: str) -> Target:
    """The figure of `who` is at most this much above the best of the others, in the row's unit."""
    return Target(who, "exceeds", most, others)


def faster(who: str, factor: float, *others: str) -> Target:
    """`who` is at least `factor` times as fast as the best of the others."""
    return Target(who, "faster", factor, others)


def share(who: str, fraction: float, *others: str) -> Target:
    """`who` reaches this fraction of the rate of the best of the others."""
    return Target(who, "share", fraction, others)


def limit(who: str, value: float) -> Target:
    """The figure of `who` is at most `value`, in the row's unit."""
    return Target(who, "limit", value)


@dataclass(frozen=True)
class Row:
    """`runs` lists contenders, which run the case that has the row's name. "contender/case" runs
    another case in the same rounds. Targets name their sides by these same strings."""

    name: str
    title: str
    runs: Sequence[str]
    targets: Sequence[Target] = ()
    rounds: int = 9
    unit: str = "s"  # or "B"
    moved_bytes: int = 0  # if given, times are shown as rates too


@dataclass(frozen=True)
class Mean:
    """A target for the geometric mean of some rows. It is shown when they have all run."""

    name: str
    rows: Sequence[str]
    target: Target


@dataclass(frozen=True)
class Suite:
    contenders: Mapping[str, Contender]
    rows: Sequence[Row]
    means: Sequence[Mean] = ()


@dataclass
class NoFigure(Exception):
    """Why a contender has no number: it is "absent", or it "failed"."""

    kind: str
    why: str


Figures = dict[str, float | NoFigure]


class Worker:
    """A contender's process. After a failure, the next row starts a new one."""

    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self.device = ""
        self._process: subprocess.Popen[bytes] | None = None
        self._absent = contender.absent
        self._unread = b""
        self._scratch = Path(tempfile.mkdtemp(prefix="wherry-bench-"))

    def start(self) -> None:
        if self._process or self._absent:
            return
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(BENCH)]))
        self.device, self._unread = "", b""
        with (self._scratch / "stderr").open("wb") as stderr:
            self._process = subprocess.Popen(
                self.contender.command,
                env={**os.environ, "PYTHONPATH": path, **self.contender.environment},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
            )

    def await_ready(self) -> None:
        if self._absent:
            raise NoFigure("absent", self._absent)
        self.start()
        try:
            self.device = self.device or self._read_reply()
        except NoFigure as missing:
            if missing.kind == "failed" and self.contender.ours:
                raise
            self._absent = missing.why
            raise NoFigure("absent", missing.why) from None

    def ask(self, case: str) -> float:
        self.await_ready()
        assert self._process
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # Reading will say why it has ended.
            self._process.stdin.write(f"{case}\n".encode())
        return float(self._read_reply())

    def end_row(self) -> None:
        if self._process:
            self.ask("")

    def _read_line(self) -> str:
        assert self._process
        assert self._process.stdout
        deadline = time.monotonic() + PATIENCE_SECONDS
        while b"\n" not in self._unread:
            left = max(0.0, deadline - time.monotonic())
            if not select.select([self._process.stdout], [], [], left)[0]:
                return f"@failed no answer in {PATIENCE_SECONDS} s"
            more = self._process.stdout.read(4096)
            if not more:
                last_words = self._stderr().strip().splitlines()[-1:]
                return f"@failed {''.join(last_words) or f'exit status {self._process.wait()}'}"
            self._unread += more
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode(errors="replace")

    def _read_reply(self) -> str:
        while not (line := self._read_line()).startswith("@"):
            pass
        kind, _, text = line[1:].partition(" ")
        if kind in ("ready", "value"):
            return text
        if kind == "failed" and (self.device or self.contender.ours):
            print(self._stderr()[-4000:], end="", file=sys.stderr)
        self._stop()
        raise NoFigure(kind, text)

    def _stderr(self) -> str:
        return (self._scratch / "stderr").read_text(errors="replace")

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()

    def close(self) -> None:
        self._stop()
        shutil.rmtree(self._scratch)


def contender_of(run: str) -> str:
    return run.partition("/")[0]


def measure(row: Row, workers: Mapping[str, Worker], rounds: int) -> Figures:
    """Medians of interleaved rounds, after one round of warm-up."""
    samples: dict[str, list[float]] = {run: [] for run in row.runs}
    missing: dict[str, NoFigure] = {}
    for turn in range(1 + rounds):
        first = turn % len(row.runs)
        for run in [*row.runs[first:], *row.runs[:first]]:
            if run not in missing:
                name, _, case = run.partition("/")
                try:
                    samples[run].append(workers[name].ask(case or row.name))
                except NoFigure as why:
                    missing[run] = why
    for run in row.runs:
        try:
            workers[contender_of(run)].end_row()
        except NoFigure as why:
            missing[run] = why
    return {run: missing.get(run) or statistics.median(samples[run][1:]) for run in row.runs}
