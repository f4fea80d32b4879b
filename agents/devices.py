"""Chooses where torch computes, and sets the process up for it."""

import ctypes
import platform

import torch

from verbgym.envs.errors import InputError

_AUTO_KINDS = ("cuda", "xpu")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str, *, cpu_is_faster: bool = False) -> str:
    """Return the name of a device on which torch has just been seen to compute.

    Args:
        name: Any device that torch knows, such as `cpu`, `cuda:1`, `mps` or a registered backend; or `auto`,
            which takes a `cuda` or `xpu` GPU if the installed torch can run on it, and else the CPU.
        cpu_is_faster: The caller expects this run to be faster on the CPU, so `auto` takes the CPU.

    Raises:
        InputError: The named device is unknown, absent, or of no use to the installed torch.
    """
    if name == "auto":
        return next((kind for kind in _AUTO_KINDS if not cpu_is_faster and not _fault(kind)), "cpu")
    if fault := _fault(name):
        raise InputError(f"there is no device {name!r} here that torch can use ({fault}); use auto or cpu")
    return name


def list_cards(device: str) -> list[str]:
    """Return each usable card that a result of `choose_device` stands for: for `cuda`, `cuda:0` and so on."""
    if device == "cpu" or torch.device(device).index is not None:
        return [device]
    cards = [f"{device}:{index}" for index in range(torch.get_device_module(device).device_count())]
    return [card for card in cards if not _fault(card)]


def _fault(name: str) -> str | None:
    """Why torch cannot compute on a device. A driver may list a card for which this torch has no kernels."""
    try:
        device = torch.device(name)
        if (device.index or 0) >= (count := torch.get_device_module(device).device_count()):
            return f"it sees {count} of that kind"
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except Exception as error:  # each backend has its own
        return str(error).strip().partition("\n")[0]
    return None


def set_up_cpu(threads: int) -> None:
    """Set up torch on the CPU. This changes the whole process, so commands call it and agents do not."""
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # glibc gives each freed activation back to the kernel, and faults it in again on the next update.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
