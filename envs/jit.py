"""How verbgym compiles its kernels with Numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile like `numba.njit`, with its options, and keep the machine code on disk where that is possible.

    Use it as `@kernel` or as `@kernel(fastmath=True)`. In a read-only install whose user has no writable
    cache folder either, the function is compiled anew in each process.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder that it can write to
        return njit(**options)(function)
