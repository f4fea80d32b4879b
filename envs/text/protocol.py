"""Tells a text env from any other, without importing one."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class TextEnvironment(Protocol):
    """This is what `env.unwrapped` offers on a single or a vector env with text actions."""

    vocabulary: Any

    def decode(self, obs: Any) -> Any:
        """Return the strings of an observation."""

    def expert_action(self) -> Any:
        """Return the index of an action on the way to a win."""
