"""How a run uses the machine. None of it is part of a run's config, so a run may resume with others."""

import logging
from dataclasses import dataclass, replace
from typing import Self

from verbgym.envs.errors import InputError, require_extra


@dataclass(frozen=True)
class Resources:
    device: str = "auto"
    """Any device that torch knows, or `auto` for a GPU if there is one that it can use."""
    threads: int = 1
    """Torch's CPU threads. The same seed gives the same run only with the same number."""
    checkpoint_seconds: float = 30.0
    """How often the state that a run resumes from is saved."""
    tensorboard: bool = False
    """Also log the metrics for TensorBoard, in the run folder."""

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}")
        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")

    def on_a_device(self) -> Self:
        """Return a copy whose device has been checked, and log which one `auto` took."""
        from verbgym.agents.devices import choose_device

        device = choose_device(self.device)
        if self.device == "auto":
            logging.getLogger("verbgym").info("The device is %s.", device)
        return replace(self, device=device)
