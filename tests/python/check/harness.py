"""Faulty programs with their corrected twins, many to a process.

A program is a function of `fixed`. Each line that ends in "# !" must be named by the finding.
Running a file of them runs those named on the command line, or else all that suit the device.
The file is only parsed by the tests, so the decorators' arguments are literals.
"""

import ast
import os
import sys
import traceback
from dataclasses import dataclass, field

HEADING = "=== "


@dataclass
class Expectation:
    finding: str | None = None  # like "error[stream-race]"
    elsewhere: str | None = None  # instead, on a device that cannot see into kernels
    on: tuple[str, ...] = ("cpu", "cuda", "opencl")
    says: tuple[str, ...] = ()  # pieces of the finding's text
    refused: bool = False  # the faulty call raises an error, as it does unchecked
    is_faulty: bool = True
    lines: list[int] = field(default_factory=list)

    def finding_on(self, backend):
        return self.finding if backend == "cpu" else self.elsewhere or self.finding


_programs = {}


def faulty(*finding, **details):
    return lambda run: _programs.setdefault(run.__name__, (run, Expectation(*finding, **details)))


def sound(*warning, **details):
    """A correct program, of no arguments. It gets no finding, or at most the given warning."""
    return faulty(*warning, **details, is_faulty=False)


def read_expectations(path):
    text = path.read_text()
    marked = [n for n, line in enumerate(text.splitlines(), 1) if line.endswith("# !")]
    for node in ast.parse(text).body:
        for call in getattr(node, "decorator_list", ()):
            expectation = Expectation(
                *map(ast.literal_eval, call.args),
                **{keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords},
                is_faulty=call.func.id == "faulty",
                lines=[number for number in marked if node.lineno <= number <= node.end_lineno],
            )
            yield node.name, expectation


def main(backend, settle):
    """`settle` waits for all work, so that each finding comes under its own heading."""
    for name in sys.argv[1:] or _programs:
        run, expectation = _programs[name]
        twins = {"fixed": [True], "faulty": [False]} if expectation.is_faulty else {"fixed": []}
        for twin, arguments in twins.items() if backend in expectation.on else ():
            os.write(2, f"{HEADING}{name} {twin}\n".encode())
            try:
                run(*arguments)
                settle()
            except Exception:
                traceback.print_exc()
    os.write(2, f"{HEADING}the end\n".encode())
