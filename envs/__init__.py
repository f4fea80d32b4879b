"""Importing this package registers every environment id with Gymnasium."""

from pathlib import Path
from typing import Literal

from verbgym.envs.families import Option
from verbgym.envs.montezuma import register_montezuma
from verbgym.envs.registration import register_domain

_TRAIN_GAMES = Option(
    int,
    "How many tasks the train split has. Beyond the level's usual number, new ones are generated.",
    tasks=True,
    training_only=True,
)
_EXTRA_LEVELS = Option(list[str], "More levels, such as D1 D3, whose tasks join each split.", tasks=True)
_GAMES = Option(
    list[Path],
    "Your own cooking games (folders or files) in place of the level's.",
    suffixes=(".z8", ".json", ".json.gz"),
    tasks=True,
    by_split=True,
)
_WORDING = Option(
    Literal["plain", "varied"],
    "`varied` words each cooking recipe as a person might, with other phrasings in each split.",
)
_SCENES = Option(
    list[Path],
    "Your own VirtualHome scene graphs (folders or files) in place of the generated ones.",
    suffixes=(".json",),
    tasks=True,
    by_split=True,
)
_SCENARIOS = Option(
    list[Path],
    "Your own sorting tasks in TidyBot's layout (YAML files or folders) in place of the Sort level's.",
    suffixes=(".yml", ".yaml"),
    tasks=True,
)

register_domain(
    "TextWorldCooking",
    ["D1", "D2", "D3", "D4", "Reworded", "Explore"],
    "verbgym.envs.cooking.domain:COOKING",
    {"games": _GAMES, "wording": _WORDING, "train_games": _TRAIN_GAMES, "extra_levels": _EXTRA_LEVELS},
    horizons={"Explore": (200, 200)},
    variants={"Explore": "verbgym.envs.cooking.domain:EXPLORING"},
)
register_domain(
    "VirtualHomeTidy",
    ["D1", "D2", "Sort"],
    "verbgym.envs.tidying.domain:TIDYING",
    {"scenes": _SCENES, "scenarios": _SCENARIOS, "train_games": _TRAIN_GAMES, "extra_levels": _EXTRA_LEVELS},
    horizons={"Sort": (112, 112)},  # twice the four steps that each of 14 items takes
)
register_montezuma()
