"""Gives a text domain its family and its Gymnasium ids, without importing it."""

from collections.abc import Iterable, Mapping
from typing import Literal

import gymnasium as gym

from verbgym.envs.families import Family, Option, register_level

HORIZON = 50
EVALUATION_HORIZON = 100
"""Twice that of training, as in the MIPO paper."""
SPLITS = ("train", "valid", "test", "unseen")
TEXT_ENV = "verbgym.envs.text.env:TextEnv"
TEXT_OPTIONS = {
    "reward": Option(
        Literal["dense", "sparse"],
        "`sparse` pays 1 on success and nothing else. Scores are always in points.",
        "dense",
    ),
    "observability": Option(
        Literal["full", "partial"], "`partial` shows only what the player has seen.", "full"
    ),
    "on_invalid": Option(
        Literal["noop", "raise"],
        "Whether an action that is not available costs a step, or is an error.",
        "noop",
    ),
    "backend": Option(str, "`fast`, or the name of the domain's original engine.", "fast"),
}
"""The arguments that every text env has."""


def register_domain(
    name: str,
    levels: Iterable[str],
    domain: str,
    options: Mapping[str, Option] | None = None,
    horizons: Mapping[str, tuple[int, int]] | None = None,
    variants: Mapping[str, str] | None = None,
) -> None:
    """Register `{name}-{level}-v0` for each level of the `Domain` found at `module:attribute`.

    Args:
        options: The keyword arguments of the domain's `load_tasks`, which then become flags.
        horizons: For a level, the steps of an episode in training and in evaluation, if not 50 and 100.
        variants: For a level with rules of its own, where its `Domain` is.
    """
    limits = dict.fromkeys(levels, (HORIZON, EVALUATION_HORIZON)) | dict(horizons or {})
    family = Family(
        name,
        domain.partition(":")[0],
        text=True,
        splits=SPLITS,
        options={**(options or {}), **TEXT_OPTIONS},
        horizons={level: evaluation for level, (_, evaluation) in limits.items()},
    )
    for level, (training, _) in limits.items():
        register_level(
            family,
            level,
            entry_point=TEXT_ENV,
            vector_entry_point="verbgym.envs.text.vector:TextVectorEnv",
            max_episode_steps=training,
            kwargs={"domain": (variants or {}).get(level, domain), "level": level},
        )


def horizon_of(domain: str, level: str) -> int:
    """Give the step limit that a level was registered with."""
    specs = (gym.registry[env_id] for env_id in text_env_ids())
    own = (spec for spec in specs if spec.kwargs == {"domain": domain, "level": level})
    return next((spec.max_episode_steps for spec in own), None) or HORIZON


def text_env_ids() -> list[str]:
    """List every registered id that follows the text contract."""
    return [env_id for env_id, spec in gym.registry.items() if spec.entry_point == TEXT_ENV]
