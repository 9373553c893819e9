"""Shares tensors of PyTorch and CuPy with the library of 07_dlpack.cpp. Usage: 07_dlpack.py LIBRARY"""

import ctypes
import importlib.util
import sys
from ctypes import c_bool, c_char_p, c_size_t, c_void_p, py_object, pythonapi

library = ctypes.CDLL(sys.argv[1])
library.capsule_name.restype = c_char_p
library.bytes_in_use.restype = c_size_t
library.square.restype = c_void_p
library.square.argtypes = [c_void_p, c_void_p, ctypes.POINTER(c_bool)]
pythonapi.PyCapsule_New.restype = py_object
pythonapi.PyCapsule_New.argtypes = [c_void_p, c_char_p, c_void_p]
pythonapi.PyCapsule_GetPointer.restype = c_void_p
pythonapi.PyCapsule_GetPointer.argtypes = [py_object, c_char_p]
pythonapi.PyCapsule_SetName.argtypes = [py_object, c_char_p]

NAME = library.capsule_name()
USED_NAME = b"used_" + NAME
VERSION = {"max_version": (1, 0)} if b"versioned" in NAME else {}


class Result:
    """A tensor that is already ordered on the caller's stream. It must be given to `from_dlpack` once."""

    def __init__(self, pointer):
        self.pointer = pointer

    def __dlpack__(self, **_):
        return pythonapi.PyCapsule_New(self.pointer, NAME, None)

    def __dlpack_device__(self):
        return (2, 0)


def square(tensor, stream):
    capsule = tensor.__dlpack__(stream=stream, **VERSION)
    taken = c_bool(False)
    result = library.square(pythonapi.PyCapsule_GetPointer(capsule, NAME), stream, taken)
    if taken:
        pythonapi.PyCapsule_SetName(capsule, USED_NAME)
    return result and Result(result)


def with_torch():
    import torch

    with torch.cuda.stream(torch.cuda.Stream()):
        stream = torch.cuda.current_stream().cuda_stream
        square_of = lambda x: torch.from_dlpack(square(x, stream))
        square_of(torch.zeros(1024, device="cuda").add_(3))  # loads the kernels, which waits for the device
        x = torch.zeros(1024, 1024, device="cuda")
        torch.cuda._sleep(200_000_000)  # a kernel that ran ahead of PyTorch would see the zeros
        x += 3
        y = square_of(x)
        assert library.bytes_in_use() == y.nbytes, "the result is in Culvert's memory, and nothing else is"
        assert y.shape == x.shape and bool((y == 4).all()) and bool((x == 9).all())
        assert square(x.T, stream) is None and square(x.double(), stream) is None
    del x, y
    library.synchronize()
    assert torch.cuda.memory_allocated() == 0


def with_cupy():
    import cupy

    x = cupy.full((256, 256), 3, dtype="float32")
    y = cupy.from_dlpack(square(x, 1))  # 1 is the legacy default stream, to DLPack as to CUDA
    assert library.bytes_in_use() == y.nbytes
    assert bool((y == 4).all()) and bool((x == 9).all())
    del x, y
    library.synchronize()
    assert cupy.get_default_memory_pool().used_bytes() == 0


found = [(name, run) for name, run in [("torch", with_torch), ("cupy", with_cupy)] if importlib.util.find_spec(name)]
for name, run in found:
    run()
    assert library.bytes_in_use() == 0
    print(f"{name}: a {NAME.decode()} went each way with no copy, and both were given back")
sys.exit(0 if found else 77)
