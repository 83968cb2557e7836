"""examples/fdtd.c on several ranks, against the same scheme in NumPy; and the manual's C."""

import functools
import re

import numpy as np
import pytest
from mpi_launch import mpirun
from programs import ROOT, blocks_of, build, read_png

import wherry

SIZE, STEPS = 14, 16 * 14
GRID = (SIZE // 2, SIZE, SIZE)


def ahead(values, axis):
    return np.diff(values, axis=axis, append=np.float32(0))


def behind(values, axis):
    return np.diff(values, axis=axis, prepend=np.float32(0))


def curl(field, difference):
    z, y, x = field
    return np.array(
        [
            difference(y, 2) - difference(x, 1),
            difference(x, 0) - difference(z, 2),
            difference(z, 1) - difference(y, 0),
        ]
    )


@functools.cache
def fields_by_numpy():
    """E and H in float32, with components and axes both in the order z, y, x."""
    centre = np.array([GRID[0] * 2 // 5, SIZE * 2 // 3, SIZE // 4])
    depth = (SIZE // 6) ** 2 - ((np.moveaxis(np.indices(GRID), 0, -1) - centre) ** 2).sum(-1)
    h = np.array([scale * np.maximum(depth, 0) ** 2 for scale in (1, 2, 4)], np.float32)
    e = np.zeros_like(h)
    for _ in range(STEPS):
        h -= curl(e, ahead) / 2
        e += curl(h, behind) / 2
        e[[1, 2], 0] = e[[0, 2], :, 0] = e[[0, 1], :, :, 0] = 0
    return np.array([e, h])


def checksum_of(fields):
    def scramble(bits):
        bits = bits * np.uint64(0x9E3779B97F4A7C15)
        return (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)

    bits = fields.ravel().view(np.uint32)
    return int(scramble(scramble(np.arange(bits.size, dtype=np.uint64)) + bits).sum())


@pytest.fixture(scope="module")
def fdtd(tmp_path_factory):
    return build(ROOT / "examples/fdtd.c", tmp_path_factory.mktemp("fdtd"), with_mpi=True)


@pytest.mark.parametrize(
    ("ranks", "split", "device"),
    [
        (1, (), None),
        (2, (), None),
        (3, (1, 1, 3), None),
        (4, (), None),
        pytest.param(2, (1, 1, 2), "opencl", marks=pytest.mark.opencl),
    ],
)
def test_every_split_gives_numpys_bits(fdtd, ranks, split, device, tmp_path):
    picture, device = tmp_path / "fdtd.png", device or wherry.find_device().backend
    done = mpirun(ranks, fdtd, SIZE, picture, *split, WHERRY_DEVICE=device)
    assert done.returncode == 0, done.stdout + done.stderr
    fields = fields_by_numpy()
    assert f"checksum {checksum_of(fields):016x}" in done.stdout

    resonance = float(re.search(r"lowest resonance ([\d.]+)", done.stdout)[1])
    assert resonance == pytest.approx(np.sqrt(2) / SIZE / 2, rel=0.005)

    zoom = -(-512 // SIZE)
    strength = np.linalg.norm(fields[0, :, GRID[0] // 2], axis=0)
    levels, _ = read_png(picture, zoom * SIZE)
    expected = np.kron(255 * strength / strength.max(), np.ones((zoom, zoom)))
    np.testing.assert_allclose(levels + 0.5, expected, rtol=0, atol=0.501)


def test_bad_arguments_are_explained(fdtd):
    done = mpirun(1, fdtd, SIZE, "unused.png", 1, 2, 1)
    assert done.returncode == 2
    assert "must multiply to the number of ranks" in done.stderr


def test_the_manuals_c_prints_what_it_says(tmp_path):
    code = blocks_of("mpi.md", "c")
    (tmp_path / "page.c").write_text(code)
    done = mpirun(3, build(tmp_path / "page.c", tmp_path, with_mpi=True))
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == re.findall(r"/\* prints: (.*) \*/", code) != []
