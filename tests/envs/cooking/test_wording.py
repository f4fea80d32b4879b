import re
from dataclasses import replace
from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest

from verbgym.envs.cooking import reworded
from verbgym.envs.cooking.game_files import read_games, write_games
from verbgym.envs.cooking.levels import FILE as LEVELS_FILE
from verbgym.envs.cooking.levels import shipped_games
from verbgym.envs.cooking.tasks import game_key
from verbgym.envs.cooking.wording import FILE, plain_recipe, reword
from verbgym.envs.errors import InputError
from verbgym.envs.phrasebook import read_phrasebook
from verbgym.envs.text.vocabulary import split_symbols

ID = "TextWorldCooking-Reworded-v0"
BOOK = read_phrasebook(FILE)
LISTS = [lists for table in BOOK.values() for lists in table.values()]


def games_of(split, env_id=ID, **options):
    return [task.source for task in gym.make(env_id, split=split, **options).unwrapped._tasks.tasks]


def words(text):
    return f" {' '.join(re.findall(r'[^ .,;:!?()]+', text.lower()))} "


def test_the_plain_recipe_is_textworlds():
    assert all(plain_recipe(game) == game.recipe for game in read_games(LEVELS_FILE))


@pytest.mark.parametrize(("split", "other"), [("valid", "train"), ("test", "train"), ("test", "valid")])
def test_no_held_out_phrasing_occurs_in_another_split(split, other):
    """A phrasing with slots is absent if one of its fixed parts is, in recipes that use every list."""
    games = games_of(other) + reword(read_games(LEVELS_FILE), other)
    text = "\n".join(words(game.recipe) for game in games)
    phrasings = [phrasing for lists in LISTS for phrasing in lists.get(split, [])]
    parts = {
        one: [words(part) for part in re.split(r"\{\w*\}", one) if words(part).strip()] for one in phrasings
    }
    suspects = [one for one in phrasings if all(part in text for part in parts[one])]
    patterns = {one: r"(?:\S+ ){1,14}".join(re.escape(part[1:]) for part in parts[one]) for one in suspects}
    assert [one for one in suspects if re.search(f" {patterns[one]}", text)] == []


def test_held_out_games_are_not_trained_on_and_unseen_has_new_foods():
    splits = {split: games_of(split, wording="plain") for split in reworded.COUNTS}
    assert len({game_key(game) for games in splits.values() for game in games}) == 2300
    known = {name for game in splits["train"] for name in game.traits}
    assert known.isdisjoint(game.ingredients[0][0] for game in splits["unseen"])


def test_each_verb_has_many_phrasings_and_none_has_a_word_of_another():
    cues = {
        "sliced": "slic|sliver|thin|rounds",
        "diced": "dice|cube|square|block",
        "chopped": "chop|rough|chunk|coarse",
        "fried": r"fry|pan\b|skillet|stove|saut",
        "roasted": "roast|oven|bak",
        "grilled": "grill|barbe|bbq|coal",
    }
    for state, other in permutations(cues, 2):
        steps = BOOK["steps"][state]
        assert len(set(steps["train"])) >= 40
        assert not [
            one for own in steps.values() for one in own if re.search(rf"\b({cues[other]})", one.lower())
        ]


@pytest.mark.parametrize("split", ["train", "valid", "unseen"])
def test_a_recipe_names_no_other_food_and_keeps_a_colour_that_is_needed(split):
    for game in games_of(split) + games_of(split, "TextWorldCooking-D4-v0", wording="varied"):
        foods, text = [name for name, _, _ in game.ingredients], words(game.recipe)
        named = set(split_symbols(game.recipe, game.having("portable"))) & set(game.having("portable"))
        assert named <= {*foods, "knife", "meal"}, game.recipe
        for colour, _, kind in (name.partition(" ") for name in foods):
            if colour in BOOK["colours"] and sum(name.endswith(kind) for name in game.traits) > 1:
                shades = [colour, *(one for own in BOOK["colours"][colour].values() for one in own)]
                assert any(f" the {shade} " in text for shade in shades), game.recipe


def test_only_the_instruction_changes():
    plain, varied = (gym.make("TextWorldCooking-D4-v0", wording=wording) for wording in ("plain", "varied"))
    first, second = (env.reset(options={"task": 0})[1] for env in (plain, varied))
    assert first["instruction"] != second["instruction"]
    while not first["is_success"]:
        action = plain.unwrapped.expert_action()
        first, second = (env.step(action)[-1] for env in (plain, varied))
        np.testing.assert_equal(first, second | {"instruction": first["instruction"]})
    with pytest.raises(InputError, match="unknown wording 'loose'"):
        gym.make(ID, wording="loose")


def test_a_users_own_text_is_never_reworded(tmp_path):
    plain, own = shipped_games("D2")["train"][:2]
    write_games(tmp_path / "games.json", [plain, replace(own, recipe="Cube the spud.")])
    kept, varied = (games_of("train", games=tmp_path, wording=wording) for wording in (None, "varied"))
    assert kept[0].recipe == plain.recipe != varied[0].recipe
    assert kept[1].recipe == varied[1].recipe == "Cube the spud."


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_it_plays_as_the_compiled_game(full_size):
    pytest.importorskip("textworld")
    envs = [gym.make(ID, split="unseen", backend=backend).unwrapped for backend in ("fast", "textworld")]
    envs[0].action_space.seed(0)
    for task in range(20 if full_size else 1):
        results = [env.reset(options={"task": task}) for env in envs]
        for step in range(30):
            np.testing.assert_equal(*results)
            action = envs[0].expert_action() if step % 3 else envs[0].action_space.sample()
            results = [env.step(action) for env in envs]
