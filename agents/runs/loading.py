"""From a run folder to an agent that acts."""

import os
from typing import Any

from verbgym.agents.protocol import Agent
from verbgym.agents.runs.folder import RunFolder
from verbgym.envs.errors import InputError, require_extra


def load(run_dir: str | os.PathLike[str], env: Any, *, device: str = "cpu", seed: int | None = None) -> Agent:
    """The best weights of a run, ready to act in `env`: any split or level, or a user's own games.

    Args:
        device: `cpu`, `cuda` or `auto`, wherever the run was trained.
        seed: Of the agent's sampling. The default is the run's.
    """
    require_extra("agents", "torch", "safetensors")
    from verbgym.agents.devices import choose_device

    folder = RunFolder(run_dir)
    config, weights = folder.read_config(), folder.read_weights()
    device = choose_device(device)
    try:
        agent = config.make_agent(env, device, seed)
    except InputError as error:
        raise InputError(f"cannot make the agent of {folder.config}: {error}") from error
    try:
        agent.set_weights(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{folder.weights} does not fit its {folder.config.name} and this env: {cause}"
        ) from error
    return agent
