"""A kernel over host data, beside the bus's own speed and PyCUDA. Rates count one direction."""

import dataclasses
from pathlib import Path

from harness import Row, Setup, Suite, at_most, faster

HERE = Path(__file__).parent
MIB = 1 << 20
OURS, BUS, PEER = "wherry", "wherry/both-ways", "pycuda"


def suite(setup: Setup) -> Suite:
    size = (4096 if setup.on_gpu else 64) * MIB
    peer = setup.peer(HERE / "on_pycuda.py", str(size))
    contenders = {
        OURS: setup.python(HERE / "on_wherry.py", str(size), ours=True),
        PEER: peer if setup.on_gpu else dataclasses.replace(peer, absent="it needs a GPU"),
    }
    rows = [
        Row(
            "pipeline-pinned",
            f"{size // MIB} MiB in and out, and a simultaneous upload and download of as much",
            [OURS, BUS],
            [at_most(OURS, 1.15, BUS)] if setup.on_gpu else [],
            rounds=5,
            moved_bytes=size,
        ),
        Row(
            "pipeline-ordinary",
            f"{size // MIB} MiB of ordinary memory in and out, and upload-launch-download",
            [OURS, PEER],
            [faster(OURS, 5, PEER)],
            rounds=3,
            moved_bytes=size,
        ),
    ]
    return Suite(contenders, rows)
