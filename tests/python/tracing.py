"""Running a program under the tracer, and reading what it wrote."""

import json
import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

from programs import run

PRELUDE = '''\
import functools, numpy as np, wherry
source = """
__global__ void spin(float *x, int turns) {
    float value = *x;
    for (int i = 0; i < turns; i++) value = value * 0.5f + 1;
    *x = value + 1;
}"""
kernel = functools.partial(wherry.Module(source).kernel("spin"), grid=1, block=1)
context = wherry.Context()
stream, cell = context.stream, wherry.upload(np.zeros(1, np.float32))
'''


class Trace:
    def __init__(self, text):
        self.events = json.loads(text)["traceEvents"]
        self.processes = {e["pid"]: e["args"]["name"] for e in self.named("process_name")}
        names = {e["tid"]: e["args"]["name"] for e in self.named("thread_name")}
        self.slices = [event for event in self.events if event["ph"] == "X"]
        reach = defaultdict(float)
        for event in self.slices:
            assert event["ts"] >= reach[event["tid"]] - 1e-4, "slices overlap on a lane"
            reach[event["tid"]] = end(event)
            event["lane"] = names[event["tid"]]

    def named(self, name):
        return [event for event in self.events if event["name"] == name]

    def of(self, category):
        return [event for event in self.slices if event["cat"] == category]


def end(event):
    return event["ts"] + event["dur"]


class Traced:
    """A script that has run in the working folder. Its lines are found by `# labels`."""

    def __init__(self, body, prelude=PRELUDE, *, name="prog.py", output="out.json", status=0):
        self.name, self.source = name, prelude + textwrap.dedent(body)
        Path(name).write_text(self.source)
        done = run(sys.executable, "-m", "wherry", "run", "--trace", output, name, status=status)
        self.stdout, self.summary = done.stdout, done.stderr
        self.advice = re.findall(r"advice: (.*)", self.summary)
        self.text = Path(output).read_text(encoding="utf-8")
        if output.endswith(".json"):
            self.trace = Trace(self.text)

    def line(self, label):
        lines = self.source.splitlines()
        (number,) = [i for i, text in enumerate(lines, 1) if text.endswith(f"# {label}")]
        return f"{self.name}:{number}"

    def at(self, label, category):
        return [e for e in self.trace.of(category) if e["args"]["line"] == self.line(label)]
