"""Gives a text domain its Gymnasium ids, without importing it."""

from collections.abc import Iterable

import gymnasium as gym

HORIZON = 50
TEXT_ENV = "verbgym.envs.text.env:TextEnv"


def register_domain(name: str, levels: Iterable[str], domain: str) -> None:
    """Register `{name}-{level}-v0` for each level of the `Domain` found at `module:attribute`."""
    for level in levels:
        gym.register(
            f"{name}-{level}-v0",
            entry_point=TEXT_ENV,
            vector_entry_point="verbgym.envs.text.vector:TextVectorEnv",
            max_episode_steps=HORIZON,
            kwargs={"domain": domain, "level": level},
        )


def text_env_ids() -> list[str]:
    """Every registered id that follows the text contract."""
    return [env_id for env_id, spec in gym.registry.items() if spec.entry_point == TEXT_ENV]
