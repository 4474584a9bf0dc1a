"""Waiting for a CUDA stream, on behalf of a framework that cannot."""

import contextlib
import ctypes
import functools

_RELAXED_CAPTURE_MODE = 2


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _cuda(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        raise RuntimeError(f"samebits: waiting for the GPU failed with CUDA error {status}")


def wait_for(stream: int, gpu: int) -> None:
    """Returns once the stream has run what the library put on it for that GPU.

    A stream that is capturing a graph runs nothing yet, and a wait would ruin the capture.
    """
    device, current, context = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    mode, capturing = ctypes.c_int(_RELAXED_CAPTURE_MODE), ctypes.c_int()
    _cuda("cuDeviceGet", ctypes.byref(device), gpu)
    with contextlib.ExitStack() as undo:
        # A default stream belongs to a context, which is chosen here as the library chose it.
        if _driver().cuCtxGetDevice(ctypes.byref(current)) or current.value != device.value:
            _cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
            undo.callback(_cuda, "cuDevicePrimaryCtxRelease_v2", device)
            _cuda("cuCtxPushCurrent_v2", context)
            undo.callback(_cuda, "cuCtxPopCurrent_v2", ctypes.byref(context))
        # In the default mode, a wait would ruin a graph that another thread is capturing.
        _cuda("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
        undo.callback(_cuda, "cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
        _cuda("cuStreamIsCapturing", ctypes.c_void_p(stream), ctypes.byref(capturing))
        if not capturing.value:
            _cuda("cuStreamSynchronize", ctypes.c_void_p(stream))
