"""Tests run on the device that WHERRY_DEVICE names, with `pycuda` resolving to the drop-in."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest

import wherry

wherry.install()
# A shell starts a job in the background with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_report_header():
    return f"wherry: {wherry.find_device()!r}"


def _lacks_opencl():
    try:
        wherry.device_count("opencl")
    except wherry.UnavailableError:
        return "opencl" not in os.environ.get("WHERRY_REQUIRE", "")
    return False


def _lacks_opengl():
    try:
        ctypes.CDLL("libEGL.so.1")
    except OSError:
        return "opengl" not in os.environ.get("WHERRY_REQUIRE", "")
    return False


def _lacks_browser():
    is_required = "browser" in os.environ.get("WHERRY_REQUIRE", "")
    return not is_required and not shutil.which("chromium-headless-shell")


def pytest_collection_modifyitems(config, items):
    absent = {"cpu" if wherry.find_device().backend == "cuda" else "gpu"}
    if any(item.get_closest_marker("opencl") for item in items) and _lacks_opencl():
        absent.add("opencl")
    if any(item.get_closest_marker("opengl") for item in items) and _lacks_opengl():
        absent.add("opengl")
    if _lacks_browser():
        absent.add("browser")

    def can_run(item):
        return not any(map(item.get_closest_marker, absent))

    config.hook.pytest_deselected(items=[item for item in items if not can_run(item)])
    items[:] = filter(can_run, items)


@pytest.fixture(scope="session")
def context():
    return wherry.Context()


@pytest.fixture
def stream(context):
    return wherry.Stream(context)


@pytest.fixture(scope="session")
def run_python():
    """Runs source in a new interpreter, with keywords as environment variables."""

    def run(source, **environment):
        return subprocess.run(
            [sys.executable, "-c", textwrap.dedent(source)],
            env={"WHERRY_DEVICE": wherry.find_device().id, **os.environ, **environment},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run
