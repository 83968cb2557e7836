"""Source as editors save it, awkward paths, and source beyond the limits."""

import numpy as np
import pytest

import wherry

HEADER = "/* Größe */\n#define SCALE(x) \\\n\t((x) * 3)\n#define LAST 7"
SOURCE = """// Scales: café
#include "é h.h"
#define TWICE(x) \\
\t(SCALE(x) * 2)
KERNEL
{
\tout[0] = TWICE(5); // déjà vu
\tout[1] = __LINE__;
\tout[2] = LAST;
} // no newline after this"""
HEADS = {"opencl": "kernel void k(global int *out)"}


@pytest.fixture(params=["default", pytest.param("opencl", marks=pytest.mark.opencl)])
def place(request, context):
    return wherry.Context("opencl") if request.param == "opencl" else context


@pytest.mark.parametrize(
    ("line_end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "latin-1")], ids=["windows", "old mac"]
)
def test_source_as_editors_save_it_in_an_awkward_folder(place, tmp_path, line_end, encoding):
    folder = tmp_path / "a \"b' é $(touch made);\\"
    folder.mkdir()
    (folder / "é h.h").write_bytes(HEADER.replace("\n", line_end).encode(encoding))
    source = SOURCE.replace("\n", line_end).encode(encoding)
    source = source.replace("é h.h".encode(encoding.removesuffix("-sig")), "é h.h".encode())
    settings = {"include_dirs": [folder], "cache_dir": folder / "cache", "name": f"{folder}/k 1.cu"}

    def with_head(backend):
        return source.replace(b"KERNEL", HEADS.get(backend, "__global__ void k(int *out)").encode())

    out = wherry.Buffer(12, place)
    module = wherry.Module(with_head(place.device.backend), place, **settings)
    module.kernel("k")(out, block=1)
    assert wherry.download(out, np.int32).tolist() == [30, 8, 7]
    assert list((folder / "cache").glob("????????????????.wherry"))
    if place.device.backend == "cpu":
        ptx = wherry.compile(with_head("cuda"), "sm_90", ptx=True, **settings).decode()
        assert all(f", {number};" in ptx for number in (30, 8, 7))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int a = " + "(" * 2000 + "1" + ")" * 2000 + ";", "brackets are nested more than 1024"),
        ("#if 1\n" * 2000 + "#endif\n" * 2000, "conditionals are nested more than 1024"),
        ("void f(int a) {" + "if (a) while (a) " * 1000 + ";}", "statements are nested more than"),
        ("int a = " + "!~" * 2000 + "1;", "unary operators are nested more than 1024"),
        ("int a = " + "(int)" * 4000 + "1;", "casts are nested more than 1024"),
        ("int a = " + "b[0] + " * 40000 + "1;", "more than 30000 operators outside brackets"),
        ('#include "deep.h"', "deep.h: line 1: brackets are nested"),
        ('#include "huge.h"', "huge.h: .* the limit is 256 MiB"),
    ],
    ids=[
        "brackets",
        "conditionals",
        "statements",
        "unary",
        "casts",
        "chain",
        "deep header",
        "huge header",
    ],
)
def test_source_beyond_the_limits_is_refused(place, tmp_path, source, words):
    (tmp_path / "deep.h").write_text("[" * 2000)
    with (tmp_path / "huge.h").open("wb") as hollow:
        hollow.truncate(1 << 40)
    with pytest.raises(wherry.CompileError, match=words):
        wherry.Module(source, place, include_dirs=[tmp_path])
    with pytest.raises(wherry.CompileError, match=words):
        wherry.compile(source, "sm_90", include_dirs=[tmp_path])


def test_utf_16_is_named(context):
    with pytest.raises(wherry.InvalidValueError, match="UTF-16"):
        wherry.Module(SOURCE.encode("utf-16"), context)
