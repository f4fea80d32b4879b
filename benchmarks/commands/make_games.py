"""`verbgym make-games`"""

import sys
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from verbgym.envs.errors import InputError

_SEEDS = range(2**32)


def command(
    out: Path,
    count: int | None = None,
    first_seed: int | None = None,
    seeds: tuple[int, ...] = (),
    recipe: Literal[1, 2, 3, 4, 5] = 1,
    take: int = 0,
    go: Literal[1, 6, 9, 12] = 1,
    open: bool = False,
    cook: bool = False,
    cut: bool = False,
    drop: bool = False,
    recipe_seed: int = 0,
    split: Literal["train", "valid", "test"] | None = None,
    force: bool = False,
) -> None:
    """Write a set of cooking games for `games=`. The settings are those of `tw-make tw-cooking`.

    Args:
        out: The file to write, ending in .json.gz or .json.
        count: How many games to make from consecutive seeds; 100 unless --seeds is given.
        first_seed: Where those seeds begin; 0 if not given. Give each held-out set a range of its own.
        seeds: The seed of each game, in place of --count and --first-seed.
        recipe: How many ingredients the recipe has.
        take: How many of them must be found.
        go: How many rooms there are.
        open: Containers and doors start closed.
        cook: Ingredients must be cooked.
        cut: Ingredients must be cut.
        drop: The player can carry only a few things.
        recipe_seed: Above 0, draws another recipe in the same world.
        split: Which of TextWorld's foods to use; all if not given.
        force: Replace the file if it exists.
    """
    from rich.progress import track

    from verbgym.envs.cooking.game_files import MAX_GAMES, write_games

    if seeds and (count, first_seed) != (None, None):
        raise InputError("give --seeds, or --count and --first-seed, not both")
    count, first_seed = len(seeds) or (100 if count is None else count), first_seed or 0
    if not 1 <= count <= MAX_GAMES:
        raise InputError(f"a game set has 1 to {MAX_GAMES:,} games, not {count:,}")
    if not all(seed in _SEEDS for seed in (*seeds, first_seed, recipe_seed)):
        raise InputError(f"a seed is a whole number from 0 to {_SEEDS[-1]}")
    settings: dict[str, Any] = {"recipe": recipe, "take": take, "go": go, "open": open, "cook": cook}
    settings |= {"cut": cut, "drop": drop, "recipe_seed": recipe_seed, "split": split}
    _check_settings(settings)
    _check_out(out, force)
    out.parent.mkdir(parents=True, exist_ok=True)

    from verbgym.envs.cooking.generator import generate, generate_many

    made = (generate(settings, seed) for seed in seeds) if seeds else generate_many(settings, first_seed)
    games = list(track(islice(made, count), "making games", count, disable=not sys.stdout.isatty()))
    _check_out(out, force)  # another run may have written it meanwhile
    write_games(out, games)
    print(f"wrote {count:,} games to {out}")
    if not seeds and (skipped := games[-1].origin["seed"] + 1 - first_seed - count):
        print(f"skipped {skipped:,} seeds on which TextWorld's generator fails")


def _check_settings(settings: dict[str, Any]) -> None:
    if not 0 <= settings["take"] <= settings["recipe"]:
        raise InputError(f"--take must be from 0 to --recipe, which is {settings['recipe']}")
    if settings["recipe_seed"] and not settings["take"]:
        raise InputError("--recipe-seed needs --take of at least 1")


def _check_out(out: Path, force: bool) -> None:
    from verbgym.envs.cooking.paths import SET_SUFFIXES

    if not out.name.lower().endswith(SET_SUFFIXES) or out.is_dir():
        raise InputError(f"{out}: --out must name a file that ends in .json.gz or .json")
    if out.exists() and not force:
        raise InputError(f"{out}: the file exists; pass --force to replace it")
