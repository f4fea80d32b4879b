"""Games on disk: what `tw-make` writes, and our own game sets."""

import gzip
import json
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from verbgym.envs.cooking.checks import check_game
from verbgym.envs.cooking.game import Game, from_textworld
from verbgym.envs.cooking.paths import game_files, is_story, json_file
from verbgym.envs.cooking.story import MAX_STORY_BYTES, check_story
from verbgym.envs.cooking.tasks import game_key
from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming, printable, read_bytes, read_json, replacing
from verbgym.envs.task_files import by_split

FORMAT, VERSION = "verbgym-cooking-games", 1
MAX_GAMES = 20_000
MAX_BYTES = 128 * 2**20  # of one JSON file, unzipped

_Found = list[tuple[Game, Path]]


def read_games(paths: Any) -> list[Game]:
    """Read the games of a path or of a list of paths, in that order."""
    return [game for game, _ in _read_files(paths, {})]


def read_splits(games: Any) -> dict[str, list[Game]]:
    """Read a value of `games=`, so that no training game is in another split.

    Raises:
        InputError: A held-out set has a training game. Small games from different seeds can be equal by
            chance, and those are only left out, with a warning.
    """
    spellings: dict[str, str] = {}
    splits = by_split("games", games, lambda paths: _read_files(paths, spellings))
    train = splits.pop("train")
    trained = defaultdict(list)
    for game, path in train if splits else ():
        trained[game_key(game)].append((game, path))
    held_out = {split: _hold_out(split, own, trained) for split, own in splits.items()}
    return {"train": [game for game, _ in train], **held_out}


def _hold_out(split: str, games: _Found, trained: Mapping[str, _Found]) -> list[Game]:
    twins = [trained.get(game_key(game), []) for game, _ in games]
    kept = [game for (game, _), own in zip(games, twins, strict=True) if not own]
    for (game, path), own in zip(games, twins, strict=True):
        for twin, trained_path in own:
            seeds = game.origin.get("seed"), twin.origin.get("seed")
            if not kept or type(seeds[0]) is not type(seeds[1]) or seeds[0] == seeds[1]:
                raise InputError(
                    printable(f"the {split} game in {path} is also a training game in {trained_path}. ")
                    + "`verbgym make-games` always begins at seed 0: give each set its own --first-seed"
                )
    if len(kept) < len(games):
        left_out = f"{len(games) - len(kept):,} of the {len(games):,} {split} games are left out"
        warnings.warn(f"{left_out}: other seeds made the same games for train", stacklevel=1)
    return kept


def _read_files(paths: Any, spellings: dict[str, str]) -> _Found:
    games: _Found = []
    for path in game_files(paths):
        with blaming(path):
            new = _read_story(path) if is_story(path) else _read_json_games(path)
            games += [(game, path) for game in new]
            if len(games) > MAX_GAMES:
                raise ValueError(f"it takes the list over the limit of {MAX_GAMES:,} games")
            for name in (name for game in new for name in game.traits):
                if spellings.setdefault(name.lower(), name) != name:
                    raise ValueError(f"{name!r} is spelt {spellings[name.lower()]!r} in an earlier game")
    return games


def write_games(path: Path, games: Sequence[Game]) -> None:
    """Write a game set, zipped if the name ends in `.gz`."""
    data = json.dumps({"format": FORMAT, "version": VERSION, "games": list(map(vars, games))}).encode()
    with replacing(path) as partial:
        partial.write_bytes(gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def _read_story(path: Path) -> list[Game]:
    story, partner = read_bytes(path, MAX_STORY_BYTES), json_file(path)
    with blaming(partner):
        game = _textworld_game(read_json(partner, MAX_BYTES), partner)
    check_story(story, game)
    return [replace(game, origin=game.origin | {"path": str(path)})]


def _read_json_games(path: Path) -> list[Game]:
    data = read_json(path, MAX_BYTES)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        return [_textworld_game(data, path)]
    if data["version"] != VERSION:
        raise ValueError(f"it is a game set of version {data['version']!r}; this verbgym reads {VERSION}")
    if not 1 <= len(data["games"]) <= MAX_GAMES:
        raise ValueError(f"a game set has 1 to {MAX_GAMES:,} games, and this has {len(data['games']):,}")
    games = [Game(**fields) for fields in data["games"]]
    for i, game in enumerate(games):
        try:
            check_game(game)
            if game.origin.keys() != {"settings", "seed"}:
                raise ValueError("its origin is not the generator's settings and a seed")
        except ValueError as error:
            raise ValueError(f"game {i}: {error}") from None
    return games


def _textworld_game(data: Any, path: Path) -> Game:
    if not isinstance(data, dict) or not {"world", "infos"} <= data.keys():
        raise ValueError("it is neither a TextWorld game nor a game set")
    if "ingredients" not in data.get("metadata", {}):
        raise ValueError("it is not a cooking game; make one with `tw-make tw-cooking`")
    game = from_textworld(data, {"path": str(path), "seed": data["metadata"].get("seeds")})
    check_game(game)
    if (paid := sum(quest["reward"] for quest in data["quests"])) != game.max_score:
        raise ValueError(f"its max_score is {game.max_score}, but its quests pay {paid}")
    return game
