"""Building and running whole programs."""

import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def attempt(*command, **environment):
    """Runs a program to its end, whatever its status, with keywords as environment variables."""
    env = os.environ | environment
    return subprocess.run(
        command, env=env, capture_output=True, text=True, timeout=300, check=False
    )


def run(*command, status=0):
    done = attempt(*command)
    assert done.returncode == status, done.stderr
    return done


def build(source, folder, *options, with_mpi=False, compiler="cc"):
    """Links the very library that this process has loaded, and the wherry_mpi beside it."""
    library = Path(re.search(r"/.*/libwherry\.so.*", Path("/proc/self/maps").read_text())[0])
    program = folder / source.stem
    flags = ["-std=c11", "-g", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    libraries = [library.with_name("libwherry_mpi.so"), library, "-lm"] if with_mpi else [library]
    run(
        "mpicc" if with_mpi else compiler,
        *flags,
        *options,
        source,
        *libraries,
        f"-Wl,-rpath,{library.parent}",
        "-o",
        program,
    )
    return program


def blocks_of(page, language):
    """A page's blocks of code in one language, as one program."""
    text = Path(ROOT, "docs", page).read_text()
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def read_png(path, size):
    """The palette indices of a square picture, with every checksum checked."""
    data = path.read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = {}, 8
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        assert zlib.crc32(data[at + 4 : end]) == int.from_bytes(data[end : end + 4], "big")
        chunks[data[at + 4 : at + 8]], at = data[at + 8 : end], end + 4
    assert list(chunks) == [b"IHDR", b"PLTE", b"IDAT", b"IEND"]
    assert struct.unpack(">2I5B", chunks[b"IHDR"]) == (size, size, 8, 3, 0, 0, 0)
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(size, 1 + size)
    assert not rows[:, 0].any()
    return rows[:, 1:], chunks[b"PLTE"]
