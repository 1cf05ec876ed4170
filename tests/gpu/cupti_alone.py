"""The benchmark's control: PyTorch's libcupti, used for a moment with none of Bankwatch's code."""

import ctypes
import pathlib
import re

CONCURRENT_KERNEL_ACTIVITY = 10
FORCED = 1
BUFFER_BYTES = 1 << 20

_buffers = []


@ctypes.CFUNCTYPE(None)
def _ignore():
    pass


@ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_size_t),
                  ctypes.POINTER(ctypes.c_size_t))
def _give_buffer(address, size, most_records):
    _buffers.append(ctypes.create_string_buffer(BUFFER_BYTES))
    address[0], size[0], most_records[0] = ctypes.addressof(_buffers[-1]), BUFFER_BYTES, 0


def _call(name, *arguments):
    path = re.search(r"/.*libcupti\.so.*", pathlib.Path("/proc/self/maps").read_text())[0]
    if status := ctypes.CDLL(path)[name](*arguments):
        raise RuntimeError(f"{name} failed with {status}")


def attach():
    """Subscribes and unsubscribes, as the library does before the job has a context."""
    subscriber = ctypes.c_void_p()
    _call("cuptiSubscribe", ctypes.byref(subscriber), _ignore, None)
    _call("cuptiUnsubscribe", subscriber)


def trace(step):
    """Traces one step. Afterwards nothing is enabled."""
    _call("cuptiActivityRegisterCallbacks", _give_buffer, _ignore)
    _call("cuptiActivityEnable", CONCURRENT_KERNEL_ACTIVITY)
    step()
    _call("cuptiActivityDisable", CONCURRENT_KERNEL_ACTIVITY)
    _call("cuptiActivityFlushAll", FORCED)
