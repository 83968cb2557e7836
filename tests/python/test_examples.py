"""The examples, built and run as their readers would."""

import re
import sys

import numpy as np
import pytest
from programs import ROOT, build, read_png, run

SIZE, STEPS = 150, 301


def plate_by_numpy():
    along = np.arange(SIZE) * 1000 // SIZE - 500
    place = along + 1j * along[:, None]
    in_ring = (abs(place) > 340.001) & (abs(place) < 351.999) & (place.real + place.imag < 380)
    heaters = 0.6 * in_ring
    for centre, radius, warmth in [
        (-110 - 70j, 55, 1),
        (120 - 90j, 35, 0.85),
        (20 + 130j, 25, 0.7),
    ]:
        heaters[abs(place - centre) < radius - 0.001] = warmth
    plate = np.zeros((SIZE, SIZE))
    for _ in range(STEPS):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] = np.maximum((plate[1:-1, 1:-1] + around) / 5, heaters[1:-1, 1:-1])
    return plate


@pytest.fixture(scope="module")
def heat(tmp_path_factory):
    return {
        "c": [build(ROOT / "examples/heat.c", tmp_path_factory.mktemp("heat"))],
        "python": [sys.executable, "-m", "wherry", "run", ROOT / "examples/heat.py"],
    }


def test_heat_in_both_languages_agrees_with_numpy(heat, tmp_path):
    pictures = []
    for language, command in heat.items():
        path = tmp_path / f"{language}.png"
        done = run(*command, str(SIZE), str(STEPS), path)
        assert f"[{'#' * 40}] 100%" in done.stderr
        assert float(re.search(r"(\S+) billion cell updates a second", done.stdout)[1]) > 0
        pictures.append(read_png(path, SIZE))

    (levels, palette), (twin_levels, twin_palette) = pictures
    np.testing.assert_array_equal(levels, twin_levels)
    assert palette == twin_palette
    np.testing.assert_allclose(levels + 0.5, 255 * plate_by_numpy(), rtol=0, atol=0.501)


@pytest.mark.parametrize("language", ["c", "python"])
def test_heat_explains_bad_arguments(heat, language, tmp_path):
    assert "16384" in run(*heat[language], "2", status=2).stderr
    nowhere = tmp_path / "missing" / "heat.png"
    assert f"{nowhere}: No such file" in run(*heat[language], "8", "1", nowhere, status=1).stderr


def test_rgb_to_yuv_agrees_with_numpy(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (71, 90, 162, 3), np.uint8)
    rgb.tofile(tmp_path / "clip.rgb")
    script = sys.executable, ROOT / "examples/rgb_to_yuv.py"
    files = "--rgb", tmp_path / "clip.rgb", tmp_path / "clip.yuv"
    assert "71 of 71" in run(*script, *files, "--size", "162", "90").stderr

    yuv = np.fromfile(tmp_path / "clip.yuv", np.uint8).reshape(71, -1)
    means = rgb.reshape(71, 45, 2, 81, 2, 3).mean((2, 4))
    planes = [
        16 + rgb @ [65.481, 128.553, 24.966] / 255,
        128 + means @ [-37.797, -74.203, 112] / 255,
        128 + means @ [112, -93.786, -18.214] / 255,
    ]
    expected = np.hstack([plane.reshape(71, -1) for plane in planes])
    np.testing.assert_allclose(yuv, expected, rtol=0, atol=1.2)
    assert "no whole number" in run(*script, *files, status=1).stderr
    assert "60 of 60" in run(*script, files[-1], "--size", "8", "6").stderr
