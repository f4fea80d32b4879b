"""PPO on our networks, and a policy with which Stable-Baselines3 can use them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verbgym.agents.ppo.policy import CandidatePolicy

__all__ = ["CandidatePolicy"]


def __getattr__(name: str) -> Any:
    """Import the policy on first use, so that the settings beside it need no torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.policy"), name)
