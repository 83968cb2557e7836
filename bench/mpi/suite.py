"""The FDTD example's step beside a copy of as many bytes, and what its halo exchange adds."""

from harness import Row, Setup, Suite, at_most, share

C = "wherry-mpi"
BYTES_A_CELL = 2 * (6 + 3) * 4  # two passes, each of which reads six floats and writes three


def suite(setup: Setup) -> Suite:
    size = 512 if setup.on_gpu else 96
    copy, closed = f"{C}/device-copy", f"{C}/fdtd"
    rows = [
        Row(
            "fdtd",
            f"a step on {size}^3 cells, and a copy of the least bytes that it must move",
            [C, copy],
            [share(C, 0.8, copy)] if setup.on_gpu else [],
            moved_bytes=BYTES_A_CELL * size**3,
        ),
        Row(
            "fdtd-halos",
            "the step with all six faces sent through pinned memory and MPI, and without",
            [C, closed],
            [at_most(C, 1.1, closed)] if setup.on_gpu else [],
        ),
        Row(
            "halos-alone",
            f"a step's exchanges with no work beside them, on {size}^3 cells and on 16^3",
            [C, f"{C}/tiny-halos-alone"],
            rounds=5,
        ),
    ]
    return Suite({C: setup.program("bench_mpi", str(size))}, rows)
