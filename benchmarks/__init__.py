"""Training and evaluation from Python, the command line, and one script for each agent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verbgym.benchmarks.harness.api import evaluate, train

__all__ = ["evaluate", "train"]


def __getattr__(name: str) -> Any:
    """Import the functions on first use, so that the `verbgym` command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.harness.api"), name)
