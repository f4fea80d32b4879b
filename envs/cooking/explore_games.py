"""The games of the Explore level: their generator settings and seeds, and the file in which they ship.

`python -m verbgym.envs.cooking.explore_games` writes that file again.
"""

from itertools import islice
from pathlib import Path

from verbgym.envs.cooking.game import Game
from verbgym.envs.cooking.game_files import MAX_BYTES, write_games
from verbgym.envs.files import read_json

EXPLORE = "Explore"
SETTINGS = {"recipe": 5, "take": 5, "go": 12, "open": True, "cut": True, "cook": True, "drop": True}
SIZES = {"train": 1000, "valid": 20, "test": 20, "unseen": 20}
_FIRST_SEEDS = {"train": 3_000_000, "valid": 3_100_000, "test": 3_200_000, "unseen": 3_300_000}
_FILE = Path(__file__).with_name("explore.json.gz")


def explore_games(train_games: int | None = None) -> dict[str, list[Game]]:
    """Give the games of each split. Training games beyond those that ship are generated."""
    records = iter(read_json(_FILE, MAX_BYTES)["games"])
    splits = {split: [Game(**game) for game in islice(records, size)] for split, size in SIZES.items()}
    if (missing := (train_games or 0) - SIZES["train"]) > 0:
        splits["train"] += generate_split("train", missing, splits["train"][-1].origin["seed"] + 1)
    return splits | {"train": splits["train"][:train_games]}


def generate_split(split: str, count: int, first_seed: int | None = None) -> list[Game]:
    """Generate games of a split with TextWorld, by default from the split's first seed on."""
    from verbgym.envs.cooking.generator import generate_many

    settings = {**SETTINGS, "split": "test" if split == "unseen" else "train"}
    return list(islice(generate_many(settings, first_seed or _FIRST_SEEDS[split]), count))


if __name__ == "__main__":
    write_games(_FILE, [game for split, size in SIZES.items() for game in generate_split(split, size)])
