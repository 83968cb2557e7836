"""The pipeline with its default settings, and the bare copies that it is held against."""

import functools
import itertools
import sys
import time
from typing import Any

import jobs
import numpy as np
from numpy.typing import NDArray
from worker import Rounds, check, serve

import wherry

WORDS = int(sys.argv[1]) // 4


@functools.cache
def pinned_arrays() -> tuple[NDArray[Any], NDArray[Any]]:
    """Pinning takes seconds, so both sides of the comparison use the same arrays."""
    return jobs.filled(wherry.pinned_empty(WORDS, np.uint32)), wherry.pinned_empty(WORDS, np.uint32)


def through_pipeline(x: NDArray[Any], y: NDArray[Any]) -> Rounds:
    mix, pipeline = wherry.Module(jobs.SOURCE).kernel("mix"), wherry.Pipeline()
    yield from jobs.timed(
        x, y, lambda salt: pipeline.run(mix, wherry.Out(y), wherry.In(x), salt, pipeline.COUNT)
    )


def both_ways() -> Rounds:
    """One whole upload and one whole download, on two streams, with no kernel."""
    x, y = pinned_arrays()
    up, down = wherry.Stream(), wherry.Stream()
    x_there, y_there = (
        wherry.empty(WORDS, np.uint32, stream=up),
        wherry.empty(WORDS, np.uint32, stream=down),
    )
    for salt in itertools.count(1):
        x_there[...], y_there[...] = 0, salt
        up.synchronize()
        down.synchronize()
        start = time.perf_counter()
        up.upload(x_there, x)
        down.download(y, y_there)
        up.synchronize()
        down.synchronize()
        seconds = time.perf_counter() - start
        check((y[:: jobs.STRIDE] == salt).all(), "the download")
        check((x_there[-1000:].get() == x[-1000:]).all(), "the upload")
        yield seconds


if __name__ == "__main__":
    serve(
        wherry.find_device().name,
        {
            "pipeline-pinned": lambda: through_pipeline(*pinned_arrays()),
            "pipeline-ordinary": lambda: through_pipeline(
                jobs.filled(np.empty(WORDS, np.uint32)), np.empty(WORDS, np.uint32)
            ),
            "both-ways": both_ways,
        },
    )
