"""What each script should give, worked out by NumPy from the script's own variables."""

from types import SimpleNamespace as Script

import numpy as np


def time_stepping(s: Script) -> np.ndarray:
    u, v = s.u0.astype(float), np.zeros(s.n)
    for _ in range(s.steps):
        v[1:-1] += s.dt * s.c2 * np.diff(u, 2)
        u += s.dt * v
    return u


def small_arrays(s: Script) -> np.ndarray:
    return np.array([np.convolve(trace, s.taps)[: trace.size] for trace in s.traces])


def large_arrays(s: Script) -> np.ndarray:
    return np.multiply.outer(s.gains, np.maximum(s.image[::127, ::127] - s.dark[::127, ::127], 0))


def video_frames(s: Script) -> np.ndarray:
    samples = np.array([s.scene[top : top + 2160 : 40, ::40] for top in range(s.count)])
    return samples @ np.array([77, 150, 29]) >> 8


def array_arithmetic(s: Script) -> np.ndarray:
    """The first few steps: all of them would take NumPy longer than the whole suite."""
    k, x, v, energies = s.stiffness, s.x0, 0, []
    for _ in range(min(s.steps, 10)):
        v = v - s.dt * (k * x + s.damping * v)
        x = x + s.dt * v
        energies.append(np.sum(v * v + k * x * x, dtype=float) / 2)
    return np.array(energies)


def generated_kernels(s: Script) -> np.ndarray:
    return np.array([np.polyval(coefficients, s.xs) for coefficients in s.candidates])
