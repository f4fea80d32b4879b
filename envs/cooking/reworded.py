"""The games of the Reworded level, and the file in which they ship.

They have D2's settings, and are many, so that an agent cannot learn each recipe from its kitchen.
`python -m verbgym.envs.cooking.reworded` writes the file again.
"""

from itertools import cycle, islice
from pathlib import Path

from verbgym.envs.cooking.game import Game
from verbgym.envs.cooking.game_files import MAX_BYTES, write_games
from verbgym.envs.cooking.levels import level_settings
from verbgym.envs.cooking.tasks import game_key
from verbgym.envs.files import read_json

REWORDED = "Reworded"
COUNTS = {"train": 2000, "valid": 100, "test": 100, "unseen": 100}
FILE = Path(__file__).with_name("reworded.json.gz")
_FIRST_SEED = 1_000_000  # above those of the other levels


def reworded_games(train_games: int | None) -> dict[str, list[Game]]:
    """Read each split's games, with TextWorld's recipes. More training games than there are repeat them."""
    records = iter(read_json(FILE, MAX_BYTES)["games"])
    splits = {split: [Game(**own) for own in islice(records, count)] for split, count in COUNTS.items()}
    return splits | {"train": list(islice(cycle(splits["train"]), train_games or COUNTS["train"]))}


def write_reworded() -> None:
    """Generate games that all differ. Each of `unseen` is about a food that no training kitchen has."""
    from verbgym.envs.cooking.generator import generate_many

    games: dict[str, Game] = {}
    for i, (split, count) in enumerate(COUNTS.items(), 1):
        known = {name for game in games.values() for name in game.traits} if split == "unseen" else set()
        made = generate_many(level_settings("D2", split), i * _FIRST_SEED)
        total = len(games) + count
        while len(games) < total:
            if (game := next(made)).ingredients[0][0] not in known:
                games.setdefault(game_key(game), game)
    write_games(FILE, list(games.values()))


if __name__ == "__main__":
    write_reworded()
