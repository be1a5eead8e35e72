#!/usr/bin/env python3
"""CLBlast's row-major SGEMM on the first OpenCL device. usage: run_clblast.py MxNxK...

One line a shape, for the best of the default routing and the forced direct and indirect kernels. `device_ms` is one
call of a batch of 20 on data that is already there; `median_ms` uploads A, multiplies, and reads C back.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_float, c_size_t

import common
import numpy as np
import opencl
from opencl import check, cl, queue

BATCH = 20
blast = ctypes.CDLL("libclblast.so.1")


def measure(m: int, n: int, k: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    a, b, c = (random.standard_normal(shape, np.float32) for shape in ((m, k), (k, n), (m, n)))
    buffers = [opencl.upload(matrix) for matrix in (a, b, c)]
    left, right, result = ((on, c_size_t(0), c_size_t(pitch)) for on, pitch in zip(buffers, (k, n, n), strict=True))
    arguments = (101, 111, 111, *map(c_size_t, (m, n, k)), c_float(1), *left, *right, c_float(0), *result)

    def batch() -> None:
        for _ in range(BATCH):
            check(blast.CLBlastSgemm(*arguments, byref(queue), None))
        check(cl.clFinish(queue))

    def round_trip() -> None:
        opencl.transfer("Write", buffers[0], a)
        check(blast.CLBlastSgemm(*arguments, byref(queue), None))
        opencl.transfer("Read", buffers[2], c)

    times = {"device_ms": common.time_calls(batch)["median_ms"] / BATCH, **common.time_calls(round_trip)}
    for buffer in buffers:
        cl.clReleaseMemObject(buffer)
    rows = random.choice(m, min(m, 128), replace=False)
    return times | common.errors(c[rows], a[rows].astype(np.float64) @ b)


if __name__ == "__main__":
    results: dict[str, list[dict[str, float]]] = {shape: [] for shape in sys.argv[1:]}
    for threshold in (None, 1 << 20, 1):
        if threshold:
            names, values = (c_char_p * 1)(b"XGEMM_MIN_INDIRECT_SIZE"), (c_size_t * 1)(threshold)
            check(blast.CLBlastOverrideParameters(opencl.device, b"GemmRoutine", 32, c_size_t(1), names, values))
        for shape, tries in results.items():
            tries.append(measure(*map(int, shape.split("x"))))
    for shape, tries in results.items():
        common.report(model=shape, device=opencl.name, **min(tries, key=lambda found: found["device_ms"]))
