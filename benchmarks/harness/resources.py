"""How a run uses the machine. None of it is part of a run's config, so a run may resume with others."""

import logging
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Self

from verbgym.agents.runs.config import RunConfig
from verbgym.agents.settings import Settings
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError, require_extra

_MOST_FOR_A_CPU = 1 << 14  # states in a batch, times the width


@dataclass(frozen=True)
class Resources:
    """These say how a run uses the machine, and may change when it resumes."""

    device: str = "auto"
    """Any device that torch knows, or `auto` for a usable GPU unless the CPU is expected to be faster."""
    threads: int = 1
    """CPU threads. The same seed gives the same run only with the same number."""
    checkpoint_seconds: float = 30.0
    """How often the state that a run resumes from is saved."""
    tensorboard: bool = False
    """Also log the metrics for TensorBoard, in the run folder."""

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise InputError(f"threads must be at least 1, not {self.threads}")
        if self.tensorboard:
            require_extra("tensorboard", "tensorboard")

    def on_a_device(self, config: RunConfig | None) -> Self:
        """Return a copy whose device has been checked, and log which one `auto` took."""
        from verbgym.agents.devices import choose_device

        is_small = self.device == "auto" and config is not None and suits_a_cpu(config)
        device = choose_device(self.device, cpu_is_faster=is_small)
        if self.device == "auto":
            logging.getLogger("verbgym").info("The device is %s.", device)
        return replace(self, device=device)


def suits_a_cpu(config: RunConfig) -> bool:
    """Check a built-in agent's settings, and say whether `auto` should leave its run on the CPU."""
    if ":" in config.agent:
        return False
    kind = type(find_benchmark(config.agent).presets["fast"](config.env, {}))  # this imports no torch
    return cpu_is_faster(config.make_settings(kind), config.description)


def cpu_is_faster(settings: Settings, description: EnvDescription) -> bool:
    """Say whether a built-in agent's operations are so small that a GPU would only slow them."""
    values = settings.flat()
    if "batch_size" not in values or values.get("adapt") == "last-block":
        return False
    if not description.family.text:  # only pictures get a large network
        with closing(description.make()) as env:
            return len(env.observation_space.shape or ()) < 3
    return values["network"] == "linking" and values["batch_size"] * values["width"] <= _MOST_FOR_A_CPU
