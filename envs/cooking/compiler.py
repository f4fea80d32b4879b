"""Puts a game in the cache as the pair of files that TextWorld plays."""

import hashlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from verbgym.envs.cooking.game import Game, from_textworld
from verbgym.envs.cooking.game_files import MAX_BYTES
from verbgym.envs.cooking.generator import TEXTWORLD_LOCK, make_textworld_game, textworld
from verbgym.envs.cooking.paths import json_file
from verbgym.envs.cooking.story import MAX_STORY_BYTES, check_story
from verbgym.envs.cooking.wording import plain_recipe
from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming, cache_dir, read_bytes, read_json, replacing


def story_file(game: Game) -> Path:
    """Return the game's `.z8` file, with its `.json` beside it. A user's own `.z8` is copied as it is."""
    if "path" not in game.origin:
        path = _cache_path(json.dumps(vars(game) | {"recipe": plain_recipe(game)}, sort_keys=True).encode())
        if not path.exists():
            data = make_textworld_game(game.origin["settings"], game.origin["seed"]).serialize()
            if not _plays_as(data, game):
                raise InputError(f"TextWorld {textworld.__version__} makes another game of {game.origin}")
            _store(path, data, _compile(data))
        return path

    given = Path(game.origin["path"])
    with blaming(given):
        data = read_json(json_file(given), MAX_BYTES)
        if not _plays_as(data, game):
            raise ValueError("it has changed since the env was made")
        story = b"" if given == json_file(given) else read_bytes(given, MAX_STORY_BYTES)
    path = _cache_path(json.dumps(data).encode() + story)
    if not path.exists():
        with blaming(given):
            story = story or _compile(data)
            check_story(story, game)
        _store(path, data, story)
    return path


def _plays_as(data: Any, game: Game) -> bool:
    """The recipe's text may have been reworded, which changes no rule."""
    return replace(from_textworld(data, {}), recipe=game.recipe) == game


def _cache_path(content: bytes) -> Path:
    digest = hashlib.sha256(content).hexdigest()[:32]
    return cache_dir() / f"textworld-{textworld.__version__}" / f"{digest}.z8"


def _compile(data: Any) -> bytes:
    inform7 = textworld.generator.inform7
    with tempfile.TemporaryDirectory() as folder:
        with TEXTWORLD_LOCK:
            source = inform7.generate_inform7_source(textworld.Game.deserialize(data))
        path = Path(folder, "game.z8")
        try:
            inform7.compile_inform7_game(source, str(path))
        except inform7.CouldNotCompileGameError as error:
            raise ValueError("Inform 7 cannot compile it") from error
        return path.read_bytes()


def _store(path: Path, data: Any, story: bytes) -> None:
    """The `.z8` comes last, so that whoever finds it finds both."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.with_suffix(".json")) as partial:
        partial.write_text(json.dumps(data))
    with replacing(path) as partial:
        partial.write_bytes(story)
