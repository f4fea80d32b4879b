"""Games on disk: what `tw-make` writes, and our own game sets."""

import gzip
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from verbgym.envs.cooking.checks import check_game
from verbgym.envs.cooking.game import Game, from_textworld
from verbgym.envs.cooking.story import MAX_STORY_BYTES, check_story
from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming, read_bytes, read_json, replacing

FORMAT, VERSION = "verbgym-cooking-games", 1
SET_SUFFIXES = (".json", ".json.gz")
MAX_GAMES = 20_000
MAX_BYTES = 128 * 2**20  # of one JSON file, unzipped


def read_games(paths: Any) -> list[Game]:
    """The games of a path or of a list of paths, in that order. A folder gives its files, sorted by name."""
    games: list[Game] = []
    spellings: dict[str, str] = {}
    for path in _game_files(paths):
        with blaming(path):
            new = _read_story(path) if _is_story(path) else _read_json_games(path)
            games += new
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


def json_file(path: Path) -> Path:
    """The `.json` file of a `.z8` or `.json` game."""
    if not _is_story(path):
        return path
    for suffix in (".json", ".JSON"):
        if path.with_suffix(suffix).is_file():
            return path.with_suffix(suffix)
    raise ValueError(f"{path.stem}.json, which tw-make writes beside it, is missing")


def _is_story(path: Path) -> bool:
    return path.suffix.lower() == ".z8"


def _game_files(paths: Any) -> list[Path]:
    """One file for each game or set: the `.z8` where its `.json` is named too."""
    given = [paths] if isinstance(paths, str | bytes) or not isinstance(paths, Iterable) else paths
    given = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
    if not given:
        raise InputError("games is an empty list")
    files: dict[Path, Path] = {}
    for path in (file for one in given for file in _expand(one)):
        key = path.with_suffix("")
        if key not in files or _is_story(path):
            files[key] = path
    return list(files.values())


def _expand(given: Any) -> list[Path]:
    if not isinstance(given, str | os.PathLike) or given == "":
        raise InputError(f"games takes a path or a list of paths, not {given!r:.80}")
    with blaming(Path(given)):
        path, suffixes = Path(given).expanduser().absolute(), (".z8", *SET_SUFFIXES)
    with blaming(path):
        if path.is_dir():
            names = sorted(file.name for file in path.iterdir() if file.name[0] != "." and not file.is_dir())
            if files := [path / name for name in names if name.lower().endswith(suffixes)]:
                return files
            raise ValueError("the folder has no .z8, .json or .json.gz file")
        if not path.is_file():
            raise ValueError("no such file or folder")
        if not path.name.lower().endswith(suffixes):
            raise ValueError("it is not a .z8, .json or .json.gz file")
    return [path]


def _read_story(path: Path) -> list[Game]:
    story, partner = read_bytes(path, MAX_STORY_BYTES), json_file(path)
    with blaming(partner):
        game = _textworld_game(read_json(partner, MAX_BYTES), partner)
    check_story(story, game)
    return [replace(game, origin={"path": str(path)})]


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
    if not {"recipe", "ingredients"} <= data.get("metadata", {}).keys():
        raise ValueError("it is not a cooking game; make one with `tw-make tw-cooking`")
    game = from_textworld(data, {"path": str(path)})
    check_game(game)
    if (paid := sum(quest["reward"] for quest in data["quests"])) != game.max_score:
        raise ValueError(f"its max_score is {game.max_score}, but its quests pay {paid}")
    return game
