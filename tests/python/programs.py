"""Building and running whole programs."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, done.stderr
    return done


def build(source, folder):
    """Links the very library that this process has loaded."""
    library = Path(re.search(r"/.*/libwherry\.so.*", Path("/proc/self/maps").read_text())[0])
    program = folder / source.stem
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    run("cc", *flags, source, library, f"-Wl,-rpath,{library.parent}", "-o", program)
    return program
