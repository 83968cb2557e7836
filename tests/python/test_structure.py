"""The tree keeps to docs/architecture.md: imports point down, and files stay short."""

import re

import pytest
from programs import ROOT

MOST_LINES = 700

# What each folder of src/ may include besides itself, base/ and the public headers. A name that
# ends in "/" stands for all that is under it.
TABLE = [f"backend/{header.name}" for header in ROOT.glob("src/backend/*.h")]
MAY_INCLUDE = {
    "array": ["core/object.h", "core/deferred.h", "kernel/array/", "source/token.h"],
    "group": [],
    "mpi": [],
    "pipeline": [],
    "observe/check": ["observe/site.h", "core/", *TABLE, "source/"],
    "observe/trace": ["observe/site.h", "core/", *TABLE],
    "observe": [],
    "core/opencl.c": ["core/", "backend/opencl/"],  # it is <wherry/opencl.h>
    "core": [*TABLE, "gl/", "source/"],
    "backend/cpu": [*TABLE, "source/", "kernel/cpu/"],
    "backend/cuda": [*TABLE, "source/", "gl/"],
    "backend/opencl": [*TABLE, "source/", "gl/"],
    "backend": [],
    "gl": [],
    "source": [],
    "base": [],
}


def files(*folders, suffixes=(".c", ".h")):
    found = [p for folder in folders for p in (ROOT / folder).rglob("*") if p.suffix in suffixes]
    assert found
    return found


def includes(path):
    return re.findall(r'^\s*#\s*include "([^"]+)"', path.read_text(), re.MULTILINE)


def may_include(file, header):
    layer = next(layer for layer in MAY_INCLUDE if f"{file}/".startswith(f"{layer}/"))
    if header.rpartition("/")[0] == layer or header.startswith("base/"):
        return True
    below = [f"{layer}/"] if layer not in ("backend", "observe") else []
    return header.startswith((*below, *MAY_INCLUDE[layer]))


def test_the_library_includes_downwards():
    upwards = []
    for path in set(files("src")) - set(files("src/kernel")):
        file = path.relative_to(ROOT / "src").as_posix()
        upwards += [(file, header) for header in includes(path) if not may_include(file, header)]
    assert upwards == []


def test_the_extension_and_the_examples_use_the_public_headers_alone():
    for path in files("include", "python/ext", "examples"):
        for header in includes(path):
            found = (path.parent / header).resolve()
            assert found.exists(), (path, header)
            assert ROOT / "src" not in found.parents, (path, header)


@pytest.mark.parametrize(
    ("package", "others"),
    [
        ("python/wherry", "pycuda|pyopencl"),
        ("dropin/pycuda", "pyopencl"),
        ("dropin/pyopencl", "pycuda"),
    ],
)
def test_python_imports_downwards(package, others):
    for path in files(package, suffixes=(".py", ".pyi")):
        assert not re.search(rf"^\s*(from|import) ({others})\b", path.read_text(), re.M), path


def test_files_are_short():
    folders = "bench", "dropin", "examples", "include", "python", "src", "tests"
    code = files(*folders, suffixes=(".c", ".h", ".hpp", ".cu", ".cl", ".py", ".pyi", ".js"))
    assert [path for path in code if path.read_bytes().count(b"\n") > MOST_LINES] == []


def test_the_settings_page_lists_every_variable():
    sources = set(files("src", "python", "dropin", suffixes=(".c", ".h", ".py")))
    text = "".join(path.read_text() for path in sources - set(files("src/kernel")))
    listed = re.findall(r"^\| `(WHERRY_\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert set(listed) == set(re.findall(r'"(WHERRY_[A-Z_]+)"', text)) - {"WHERRY_VERSION"}
