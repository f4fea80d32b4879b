"""Chooses where torch computes, and sets the process up for it."""

import ctypes
import platform

import torch

from verbgym.envs.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    gpus = torch.cuda.device_count()
    if name not in ["cpu", *(["cuda"] if gpus else []), *(f"cuda:{i}" for i in range(gpus))]:
        raise InputError(f"there is no device {name!r} here, where torch sees {gpus} GPUs; use auto or cpu")
    return name


def set_up_cpu(threads: int) -> None:
    """This changes the whole process, so commands call it and agents do not."""
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # glibc gives each freed activation back to the kernel, and faults it in again on the next update.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
