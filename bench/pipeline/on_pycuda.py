"""Upload, launch and download in PyCUDA. All memory is allocated beforehand, the result's too."""

import sys

import jobs
import numpy as np
from worker import Rounds, serve

import pycuda.autoinit
import pycuda.driver as cuda
from pycuda.compiler import SourceModule

WORDS = int(sys.argv[1]) // 4


def ordinary() -> Rounds:
    mix = SourceModule(jobs.SOURCE, no_extern_c=True).get_function("mix")
    x, y = jobs.filled(np.empty(WORDS, np.uint32)), np.empty(WORDS, np.uint32)
    x_there, y_there = cuda.mem_alloc(x.nbytes), cuda.mem_alloc(y.nbytes)

    def run(salt: np.uint32) -> None:
        cuda.memcpy_htod(x_there, x)
        mix(y_there, x_there, salt, np.uint32(WORDS), block=(256, 1, 1), grid=(WORDS // 256, 1))
        cuda.memcpy_dtoh(y, y_there)

    yield from jobs.timed(x, y, run)


if __name__ == "__main__":
    serve(pycuda.autoinit.device.name(), {"pipeline-ordinary": ordinary})
