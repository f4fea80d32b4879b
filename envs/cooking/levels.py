"""The four levels: their generator settings and seeds, and the file in which their games ship.

`python -m verbgym.envs.cooking.levels` writes that file again.
"""

from itertools import islice, starmap
from pathlib import Path
from typing import Any

from verbgym.envs.cooking.game import Game
from verbgym.envs.cooking.game_files import MAX_BYTES, write_games
from verbgym.envs.files import read_json

LEVELS: dict[str, dict[str, Any]] = {
    "D1": {"recipe": 1, "take": 1, "go": 1, "open": True, "cut": True},
    "D2": {"recipe": 1, "take": 1, "go": 1, "open": True, "cut": True, "cook": True},
    "D3": {"recipe": 1, "take": 1, "go": 9, "open": True},
    "D4": {"recipe": 3, "take": 3, "go": 6, "open": True, "cut": True, "cook": True},
}

# The generator seeds of GATA's games (Adhikari et al., 2020).
# fmt: off
_TRAIN_SEEDS = [
    6916, 3058, 8514, 3109, 1702, 5819, 9361, 7880, 2268, 3507, 8782, 1758, 6738, 8097, 8933, 8891, 2230,
    5767, 7527, 6973, 9160, 4942, 7073, 3222, 9779, 1871, 6648, 4603, 4158, 3782, 6564, 3385, 5830, 3985,
    3308, 5539, 2079, 9993, 6840, 6673, 5884, 8269, 1589, 9861, 6909, 5199, 2388, 5730, 6137, 7751, 8686,
    1410, 9746, 8087, 1872, 7841, 6588, 9601, 3675, 3404, 5955, 3203, 6693, 9251, 2346, 9078, 6050, 1025,
    2937, 5536, 9458, 4809, 7552, 9827, 3349, 2577, 4876, 3384, 8140, 5561, 2640, 9472, 5679, 9505, 9114,
    8241, 2536, 2518, 9674, 3989, 9921, 9846, 7129, 1934, 7465, 7733, 6012, 7348, 6699, 3081,
]
_VALID_SEEDS = [
    46985, 47290, 13592, 10533, 24155, 12376, 19320, 44885, 34524, 31293, 41116, 46884, 44155, 27933,
    27767, 41488, 13408, 12762, 45802, 18425,
]
_TEST_SEEDS = [
    56274, 59970, 84367, 84976, 78535, 53564, 81769, 74846, 89534, 97971, 91348, 73267, 85684, 86167,
    99909, 62563, 59836, 82968, 57663, 85952,
]
# fmt: on
SEEDS = {"train": _TRAIN_SEEDS, "valid": _VALID_SEEDS, "test": _TEST_SEEDS, "unseen": _TEST_SEEDS}
_FIRST_EXTRA_SEED = 100_000  # above all of GATA's

FILE = Path(__file__).with_name("levels.json.gz")


def shipped_games(level: str) -> dict[str, list[Game]]:
    """Read the games that ship with verbgym for each split of a level."""
    records = read_json(FILE, MAX_BYTES)["games"]
    splits = {}
    for split, seeds in SEEDS.items():
        settings = level_settings(level, split)
        by_seed = {game["origin"]["seed"]: game for game in records if game["origin"]["settings"] == settings}
        splits[split] = [Game(**by_seed[seed]) for seed in seeds]
    return splits


def level_settings(level: str, split: str) -> dict[str, Any]:
    """Return the `tw-cooking` settings of one split of a level."""
    return {**LEVELS[level], "split": "test" if split == "unseen" else "train"}


def extra_training_games(level: str, count: int) -> list[Game]:
    """Generate more training games for a level, from seeds that no split uses."""
    from verbgym.envs.cooking.generator import generate_many

    return list(islice(generate_many(level_settings(level, "train"), _FIRST_EXTRA_SEED), count))


def write_levels() -> None:
    """Generate the games of D1 to D4 again, and rewrite the file in which they ship."""
    from verbgym.envs.cooking.generator import generate

    origins = [
        (level_settings(level, split), seed) for level in LEVELS for split in SEEDS for seed in SEEDS[split]
    ]
    write_games(FILE, list(starmap(generate, origins)))


if __name__ == "__main__":
    write_levels()
