#!/usr/bin/env python3
"""The first OpenCL device's fp32 arithmetic, copy bandwidth and back-to-back launch cost. usage: run_ceilings.py"""

from ctypes import byref, c_char_p, c_size_t, c_void_p, sizeof

import common
import numpy as np
import opencl
from opencl import check, cl, queue

SOURCE = b"""
kernel void arithmetic(global float4 *data) {
    float16 x = get_global_id(0), y = data[0].x;
    #pragma unroll 16
    for (int i = 0; i < 256; i++) { x = mad(x, y, y); y = mad(y, x, x); }
    float8 sum = y.lo + y.hi;
    data[get_global_id(0) + 1] = sum.lo + sum.hi;
}
kernel void copy(global float4 *data) { data[get_global_size(0) + get_global_id(0)] = data[get_global_id(0)]; }
"""
OPERATIONS_PER_ITEM = 256 * 2 * 16 * 2
BYTES = 512 << 20


def queue_ms(*batches: tuple[bytes, int, int]) -> float:
    """The time of some batches of (kernel, work-items, launches), queued one behind the other."""
    kernels = [c_void_p(cl.clCreateKernel(program, name, None)) for name, _, _ in batches]
    for kernel in kernels:
        check(cl.clSetKernelArg(kernel, 0, c_size_t(sizeof(data)), byref(data)))

    def launches() -> None:
        for kernel, (_, items, count) in zip(kernels, batches, strict=True):
            for _ in range(count):
                check(cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, byref(c_size_t(items)), None, 0, None, None))
        check(cl.clFinish(queue))

    return common.time_calls(launches)["p10_ms"]


if __name__ == "__main__":
    data = opencl.upload(np.zeros(BYTES, np.uint8))
    program = c_void_p(cl.clCreateProgramWithSource(opencl.context, 1, byref(c_char_p(SOURCE)), None, None))
    check(cl.clBuildProgram(program, 0, None, b"-cl-mad-enable", None, None))
    items = 1 << 14
    while (ms := queue_ms((b"arithmetic", items, 4)) / 4) < 1 and items < 1 << 23:
        items *= 8
    common.report(
        device=opencl.name,
        gflops=items * OPERATIONS_PER_ITEM / ms / 1e6,
        gbps=BYTES / (queue_ms((b"copy", BYTES // 32, 4)) / 4) / 1e6,
        # Queued behind other work, the launches cost what the device needs, and not what Python does.
        launch_ms=max(queue_ms((b"arithmetic", items, 4), (b"copy", 1, 200)) - 4 * ms, 0) / 200,
    )
