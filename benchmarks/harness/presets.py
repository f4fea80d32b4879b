"""The two presets, which give every agent on an env the same network and budget.

A preset is a stack of tables of settings, and an agent takes from them those that it has. The common tables
are here. The `defaults.toml` of the env's family adds `[PRESET.learners]` and `[PRESET.METHOD]`.

With the linking network, more tables go on top of those of `fast`: `fast-dense` or `fast-sparse` by the
reward, `fast-varied` where the wording is varied, and then `fast-linking`. `fast-dense` looks less far ahead,
which needs frequent rewards.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from verbgym.agents.settings import Settings
from verbgym.envs.families import family_of

Table = dict[str, Any]
Preset = Callable[[str, Mapping[str, Any]], Settings]
"""Gives the settings from an env's id, and from the env options and settings that the user has chosen."""

DECISIVE = ("reward", "wording", "network", "method")
"""The choices on which a preset's other settings depend."""

_ON_ANY_ENV: dict[str, Table] = {
    "fast": {
        "calibrate": True,
        "method": "guidance",
        "scale": 0.03,
        "lm": "sentence-transformers/all-MiniLM-L6-v2",
        "temperature": 0.1,
    },
    "fast-potential": {"scale": 0.3},
    # LEARN chooses its λ from 1, 0.1 and 0.01 on the other tasks; this is the middle one.
    "paper": {"calibrate": True, "scale": 0.1, "mixup": 0.0},
}
FOR_TRUNCATION = {"lm": "distilbert/distilbert-base-uncased", "temperature": 0.04, "prior_updates": 0.25}
"""λ is on DistilBERT's scale. With the smaller model, the mask hides more of the actions that are needed."""
_PAPER_NETWORK = {
    "steps": None,
    "episodes": 60_000,
    "validations": 60,
    "network": "gata",
    "width": 64,
    "rounds": 6,
}
_ON_TEXT_ENVS: dict[tuple[str, str], Table] = {
    ("fast-dense", "off-policy"): {
        **{"optimizer": "soap", "learning_rate": 1e-2, "final_learning_rate": 1e-3, "gamma": 0.7},
        **{"double": False, "updates": 1.0, "target_updates": 2, "anneal": 0.3},
        **{"actor_period": 4, "prior_updates": 0.05, "validations": 10},
    },
    ("fast-dense", "ppo"): {
        **{"optimizer": "soap", "learning_rate": 6e-3, "final_learning_rate": 5e-4, "gamma": 0.8},
        **{"epochs": 1, "rollout_steps": 4, "validations": 10},
    },
    ("fast-sparse", "ppo"): {
        **{"optimizer": "soap", "learning_rate": 6e-3, "final_learning_rate": 2e-3},
        **{"epochs": 1, "rollout_steps": 8, "prior_weight": 0.3},
    },
    ("fast", "ppo"): {"encoder": "scratch"},
    ("paper", "off-policy"): {
        **_PAPER_NETWORK,
        **{"patience": 3, "envs": 25, "updates": 0.5, "warmup": 100 / 60_000, "target_copies": 120},
        **{"optimizer": "radam", "learning_rate": 1e-3, "final_learning_rate": 1e-3},
        **{"cut_returns": False, "receipts": False, "replay_size": 500_000, "episode_filter": 0.1},
        **{"epsilon_end": 0.1, "explore_by_kind": False, "anneal": 1 / 3},
        **{"alpha_start": 0.5, "alpha_end": 0.1, "actor_reads_q": False, "actor_learning_rate": 5e-4},
        **{"policy_uniform": 0.05, "adapt": "last-block", "prior_updates": 1.0},
    },
    # The MIPO paper has no PPO, which gets its network, its budget and its actor's rate.
    ("paper", "ppo"): {**_PAPER_NETWORK, "learning_rate": 5e-4, "final_learning_rate": 5e-4},
}


def presets(defaults: Settings, method: str, fast: Table | None = None) -> dict[str, Preset]:
    """Return the presets of an agent with these settings, whose method is `off-policy`, `ppo` or `prior`.

    Args:
        fast: A table of this agent's own, which goes on top of all those of `fast`.
    """
    own = {"fast": fast or {}, "paper": {}}
    return {preset: partial(_apply, defaults, method, preset, table) for preset, table in own.items()}


def env_options(env: str, preset: str) -> Table:
    """Return the arguments of the env that a preset sets: the family's table `[PRESET.env]`."""
    return family_of(env).defaults(env, preset, "env")


def _apply(
    defaults: Settings, method: str, preset: str, own: Table, env: str, chosen: Mapping[str, Any]
) -> Settings:
    family, values = family_of(env), dict(_ON_ANY_ENV[preset])
    choices = {"reward": "dense", "network": "linking", **chosen}
    more = [f"{preset}-{choices[name]}" for name in DECISIVE if name in choices]
    for layer in [preset, *more] if choices["network"] == "linking" else [preset]:
        values |= _ON_TEXT_ENVS.get((layer, method), {}) if family.text else {}
        for part in [method] if method == "prior" else ["learners", method]:
            values |= family.defaults(env, layer, part)
    values |= _ON_ANY_ENV.get(f"{preset}-{chosen.get('method')}", {}) | own
    return defaults.changed(**{name: values[name] for name in values.keys() & defaults.flat().keys()})
