import os
import random
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

import pytest

from verbgym.envs.cooking.game_files import write_games

VERB_WEIGHTS = defaultdict(
    lambda: 2, take=6, drink=8, cook=4, prepare=4, examine=0.3, look=0.1, inventory=0.1
)


@pytest.fixture(scope="module", autouse=True)
def empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERBGYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def full_size():
    """`VERBGYM_FULL=1` runs the sampled tests at the size that the docs report."""
    return os.environ.get("VERBGYM_FULL") == "1"


@pytest.fixture(scope="session")
def tw_make_game(tmp_path_factory):
    """The `.z8` file of one run of the real `tw-make`, with its `.json` and `.ni` beside it."""
    pytest.importorskip("textworld")
    path = tmp_path_factory.mktemp("tw-make") / "game.z8"
    settings = "--recipe 3 --take 2 --go 12 --open --cook --cut --drop --recipe-seed 4 --split valid --seed 7"
    script = Path(sysconfig.get_path("scripts"), "tw-make")
    subprocess.run([sys.executable, script, "tw-cooking", *settings.split(), "--output", path], check=True)
    return path


@pytest.fixture(scope="session")
def draw_settings():
    """Draws from all the settings of `tw-make tw-cooking`."""

    def draw(rng):
        recipe = rng.randint(1, 5)
        take = rng.randint(0, recipe)
        return {
            "recipe": recipe,
            "take": take,
            "go": rng.choice([1, 6, 9, 12]),
            "split": rng.choice([None, "train", "valid", "test"]),
            "recipe_seed": rng.choice([0, 0, rng.randint(1, 99)]) if take else 0,
            **{skill: rng.random() < 0.6 for skill in ["open", "cook", "cut", "drop"]},
        }

    return draw


@pytest.fixture(scope="session")
def mixed_games(tmp_path_factory, draw_settings, full_size):
    """A game set in which each game has settings of its own."""
    pytest.importorskip("textworld")
    from verbgym.envs.cooking.generator import generate_many

    rng, path = random.Random(0), tmp_path_factory.mktemp("mixed") / "games.json"
    games = [next(generate_many(draw_settings(rng), 1000 * i)) for i in range(2000 if full_size else 150)]
    write_games(path, games)
    return path


@pytest.fixture(scope="session")
def wander():
    """Picks a verb and then one of its commands, so that rare verbs come up. Taking care avoids losing."""

    def pick(rng, info, careful):
        by_verb = defaultdict(list)
        for command in info["actions"]:
            verb, _, rest = command.partition(" ")
            food = rest.partition(" with ")[0]
            spoils = verb in ("eat", "drink", "cook", "slice", "dice", "chop") and food in info["instruction"]
            if not (careful and spoils):
                by_verb[verb].append(command)
        [verb] = rng.choices(list(by_verb), [VERB_WEIGHTS[verb] for verb in by_verb])
        return rng.choice(by_verb[verb])

    return pick
