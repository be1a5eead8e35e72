"""The first OpenCL device, through ctypes."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

from common import Array

cl = ctypes.CDLL("libOpenCL.so.1")
for maker in ("Context", "CommandQueue", "Buffer", "ProgramWithSource", "Kernel"):
    getattr(cl, f"clCreate{maker}").restype = c_void_p


def check(status: int) -> None:
    if status:
        sys.exit(f"OpenCL or CLBlast error {status}")


platform, device, text = c_void_p(), c_void_p(), ctypes.create_string_buffer(256)
check(cl.clGetPlatformIDs(1, byref(platform), None))
check(cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None))
check(cl.clGetDeviceInfo(device, 0x102B, c_size_t(256), text, None))
name = text.value.decode()
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))


def upload(array: Array) -> c_void_p:
    flags = c_uint64(1 | 32)  # READ_WRITE and COPY_HOST_PTR
    return c_void_p(cl.clCreateBuffer(context, flags, c_size_t(array.nbytes), c_void_p(array.ctypes.data), None))


def transfer(direction: str, buffer: c_void_p, array: Array) -> None:
    """A blocking Read or Write."""
    call = getattr(cl, f"clEnqueue{direction}Buffer")
    check(call(queue, buffer, 1, c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data), 0, None, None))
