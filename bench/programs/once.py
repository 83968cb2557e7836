"""Runs one script once, and saves its time, its result and perhaps NumPy's.

usage: once.py OUT.npz (with-reference | alone) SCRIPT [ARGUMENT...]

The clock starts once the context exists, and stops when the script ends.
"""

import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import references

import pycuda.autoinit  # noqa: F401

_, out, mode, *sys.argv = sys.argv
script = Path(sys.argv[0])
start = time.perf_counter()
variables = SimpleNamespace(**runpy.run_path(str(script), run_name="__main__"))
found = {"seconds": time.perf_counter() - start, "result": variables.result}
if mode == "with-reference":
    found["reference"] = getattr(references, script.stem)(variables)
np.savez(out, **found)
