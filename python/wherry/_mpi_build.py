"""Builds wherry_mpi for the MPI that mpi4py runs on, once, and loads it."""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from mpi4py import MPI

from .errors import CompileError, UnavailableError

_SOURCES = Path(__file__).with_name("mpi_sources")
_FLAGS = "-std=gnu11 -O2 -D_GNU_SOURCE -shared -fPIC -pthread -fvisibility=hidden -Wl,-z,nodelete"
_ADVICE = "Set MPICC to the mpicc of the MPI that mpi4py uses"


def _mpi_name() -> str:
    return MPI.Get_library_version().strip("\0").strip().splitlines()[0]


def _file_name() -> str:
    """Differs with the sources, the MPI and the kind of machine, since homes are often shared."""
    identity = [MPI.Get_library_version(), MPI.__file__, platform.machine(), *platform.libc_ver()]
    digest = hashlib.sha256(repr([*identity, _FLAGS]).encode())
    for path in sorted(_SOURCES.glob("*/*/*.[ch]")):
        digest.update(path.read_bytes())
    return f"libwherry_mpi-{digest.hexdigest()[:16]}.so"


def _cache_folder() -> Path | None:
    """Inside the kernels' cache. What it holds is run, so only this user may write there."""
    caches = os.environ.get("XDG_CACHE_HOME", "")
    caches = caches if os.path.isabs(caches) else os.path.expanduser("~/.cache")
    root = Path(os.environ.get("WHERRY_CACHE_DIR") or Path(caches, "wherry")).absolute()
    try:
        for folder in root, root / "mpi":
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            facts = folder.stat()
            if facts.st_uid not in (0, os.geteuid()) or facts.st_mode & 0o022:
                return None
    except OSError:
        return None
    return root / "mpi"


def _compile(output: Path) -> None:
    mpicc = shlex.split(os.environ.get("MPICC") or "mpicc")
    if not mpicc or not shutil.which(mpicc[0]):
        raise UnavailableError(
            f"wherry.mpi is built with MPI's C compiler on first use, but there is no "
            f"{shlex.join(mpicc)}. {_ADVICE} ({_mpi_name()}); Debian's is in libopenmpi-dev."
        )
    loaded = re.search(r"/.*/libwherry\.so[.\d]*$", Path("/proc/self/maps").read_text(), re.M)
    if not loaded:
        raise UnavailableError("wherry.mpi cannot link to libwherry: it has moved since it loaded")
    command = [*mpicc, *_FLAGS.split(), "-fno-omit-frame-pointer", "-o", str(output)]
    command += [f"-I{_SOURCES / folder}" for folder in ("include", "src")]
    command += [*map(str, sorted(_SOURCES.glob("src/*/*.c"))), loaded[0]]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        message = f"{shlex.join(mpicc)} cannot build wherry.mpi. {_ADVICE}.\n{done.stderr}"
        raise CompileError(message, command, done.stdout, done.stderr)


def _open(path: Path) -> ctypes.CDLL:
    """Two MPIs in one process would crash at the first communicator that they pass."""
    try:
        libraries = ctypes.CDLL(str(path)), ctypes.CDLL(MPI.__file__)
        ours, theirs = (ctypes.cast(each.MPI_Init, ctypes.c_void_p).value for each in libraries)
        problem = "" if ours == theirs else "it belongs to another MPI"
    except (OSError, AttributeError) as error:
        problem = str(error)
    if problem:
        raise UnavailableError(
            f"wherry.mpi cannot use what mpicc built: {problem}. {_ADVICE} ({_mpi_name()})."
        )
    return libraries[0]


@contextlib.contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Spares the other ranks the build. On a file system without locks each does its own."""
    with open(folder / "lock", "a") as lock:
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build(name: str, folder: Path | None) -> ctypes.CDLL:
    """Only a whole library that has passed the check is ever seen in `folder`."""
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, name)
        _compile(draft)
        library = _open(draft)
        if folder:
            draft.replace(folder / name)
        return library


def _reuse(path: Path) -> ctypes.CDLL | None:
    try:
        return _open(path) if path.exists() else None
    except UnavailableError:
        return None


def load() -> ctypes.CDLL:
    name, folder = _file_name(), _cache_folder()
    if folder and (library := _reuse(folder / name)):
        return library
    if not folder or not os.access(folder, os.W_OK):
        return _build(name, None)
    with _turn_at(folder):
        return _reuse(folder / name) or _build(name, folder)
