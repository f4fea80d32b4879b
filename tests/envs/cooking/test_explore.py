"""The Explore level. The contract of all text envs is tested on it in `tests/envs/text`."""

import random
import re
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from verbgym.envs.cooking.domain import EXPLORING
from verbgym.envs.cooking.explore_games import SIZES, explore_games, generate_split
from verbgym.envs.cooking.game_files import write_games
from verbgym.envs.cooking.rules import CLOSED, OPENED, PORTABLE
from verbgym.envs.cooking.tasks import game_key, thing_order
from verbgym.envs.errors import InputError
from verbgym.envs.text.engine import FastEngine
from verbgym.envs.text.kernels import LOOK

ID = "TextWorldCooking-Explore-v0"
same = partial(data_equivalence, exact=True)


@pytest.fixture(scope="module")
def games():
    return explore_games()


def test_the_games_are_as_the_docs_say(games):
    everything = [game for split in games.values() for game in split]
    sizes = {(len(g.having("room")), len(g.ingredients), g.capacity, g.max_score) for g in everything}
    assert sizes == {(12, 5, 5, 17)} and len(set(map(game_key, everything))) == sum(SIZES.values())
    assert gym.spec(ID).max_episode_steps == 200


@pytest.mark.slow
def test_textworld_makes_the_shipped_games(games):
    pytest.importorskip("textworld")
    assert all(generate_split(split, 1) == games[split][:1] for split in SIZES)
    assert explore_games(1001)["train"][-1].origin["seed"] > games["train"][-1].origin["seed"]


def test_the_recipe_must_be_read_and_full_hands_show(games):
    env = gym.make(ID, split="test")
    for task, game in enumerate(games["test"][:5]):
        _, info = env.reset(options={"task": task})
        is_read = was_full = False
        while not info["is_success"]:
            assert (game.recipe in info["instruction"]) == is_read
            assert (("cookbook", "read", "is") in info["triplets"]) == is_read
            is_full = sum(holder == "player" for _, holder, _ in info["triplets"]) == 5
            assert (("player", "full", "is") in info["triplets"]) == is_full
            assert not (is_full and any(command.startswith("take") for command in info["actions"]))
            command = info["actions"][env.unwrapped.expert_action()]
            is_read, was_full = is_read or command == "examine cookbook", was_full or is_full
            *_, info = env.step(command)
        assert is_read and was_full
    _, info = gym.make(ID, split="test", observability="full").reset(options={"task": 0})
    assert games["test"][0].recipe in info["instruction"]


def test_the_expert_wins_after_any_moves_that_do_not_lose():
    env, rng = gym.make(ID, max_episode_steps=-1), random.Random(0)
    for task in range(10):
        _, info = env.reset(options={"task": task})
        for _ in range(300):
            harmless = [
                c for c in info["actions"] if c.startswith(("go", "open", "close", "take", "put", "ins"))
            ]
            *_, info = env.step(rng.choice([c for c in harmless if "cookbook" in c] * 5 + harmless))
        assert any(env.step(env.unwrapped.expert_action())[-1]["is_success"] for _ in range(150))


def test_the_spaces_hold_the_fullest_hands_in_the_fullest_kitchen():
    """The kernels check no bounds, so this plays with room to spare and compares the counts."""
    env = gym.make(ID, split="test", observability="full").unwrapped
    tasks, rng, most = env._tasks, random.Random(0), np.zeros(2)
    engine = FastEngine(EXPLORING, replace(tasks, max_actions=999, max_triplets=999), 1)
    for number, task in enumerate(tasks.tasks):
        engine.start(np.array([number]))
        world, order = engine.worlds[0], thing_order(task.source)
        foods = [order.index(name) for name in task.source.having("uncut")]
        world["traits"][world["traits"] & CLOSED != 0] ^= CLOSED | OPENED
        world["place"][world["traits"] & PORTABLE != 0] = world["place"][0] = order.index("kitchen")
        world["place"][[order.index("knife"), *rng.sample(foods, 4)]], world["slots"][0] = 0, 5
        engine.step(np.array([LOOK]))
        assert engine.episodes["actions"][0] <= task.max_actions
        most = np.maximum(most, [engine.episodes["actions"][0], engine.episodes["triplets"][0]])
    assert tasks.max_actions / 2 < most[0] <= tasks.max_actions and most[1] <= tasks.max_triplets


def twins(game):
    """Games that differ from `game` in one thing, each with the commands that would show it."""
    (first, _, cut), *rest = game.ingredients
    recipe = game.recipe.replace("Gather", "Collect")
    yield replace(game, ingredients=[*rest, game.ingredients[0]], recipe=recipe), ["examine cookbook"]
    other_cut = [first, game.ingredients[0][1], "diced" if cut == "sliced" else "sliced"]
    yield replace(game, ingredients=[other_cut, *rest], recipe=recipe), ["examine cookbook"]

    more = {"aardvark": ["portable"], "zither": ["portable"]}
    places = game.places | dict.fromkeys(more, "fridge")
    yield replace(game, traits=game.traits | more, places=places), ["open fridge"]

    def rename(name):
        return "attic" if name == "pantry" else name

    traits = {rename(name): own for name, own in game.traits.items()}
    exits = {rename(a): {way: rename(b) for way, b in ways.items()} for a, ways in game.exits.items()}
    places = {thing: rename(place) for thing, place in game.places.items()}
    [door] = game.exits["pantry"].values()
    if game.places["player"] != "pantry":
        yield replace(game, traits=traits, exits=exits, places=places), [f"open {door}"]


@pytest.mark.slow
def test_worlds_that_differ_only_in_what_is_unseen_look_alike(games, tmp_path):
    rng, held_the_first_ingredient = random.Random(0), False
    for game in games["valid"][:4]:
        others, telling = zip(*twins(game), strict=True)
        write_games(tmp_path / "twins.json", [game, *others])
        make = partial(gym.make, ID, games=tmp_path / "twins.json", render_mode="ansi", max_episode_steps=-1)
        env, twin = make(), make()
        for task, avoided in enumerate(telling, 1):
            ours, theirs = env.reset(options={"task": 0}), twin.reset(options={"task": task})
            for _ in range(400):
                assert same(ours, (*theirs[:-1], theirs[-1] | {"task": 0})) and env.render() == twin.render()
                info, first = ours[-1], game.ingredients[0][0]
                if task == 1 and {(first, "player", "in"), ("player", "kitchen", "at")} <= {
                    *info["triplets"]
                }:
                    held_the_first_ingredient = True
                safe = [c for c in info["actions"] if c.startswith(("go", "open", "take", "drop", "exam"))]
                command = rng.choice([c for c in safe if c not in avoided])
                ours, theirs = env.step(command), twin.step(command)
    assert held_the_first_ingredient, "which is when TextWorld offers `prepare meal`"


def test_a_game_without_a_cookbook_is_refused(games, tmp_path):
    game = games["test"][0]
    traits, places = ({k: v for k, v in own.items() if k != "cookbook"} for own in (game.traits, game.places))
    write_games(tmp_path / "game.json", [replace(game, traits=traits, places=places)])
    with pytest.raises(InputError, match="no cookbook"):
        gym.make(ID, games=tmp_path / "game.json")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Game .* is not fully supported")
def test_the_graph_names_what_the_compiled_games_prose_has_mentioned(games, full_size):
    textworld = pytest.importorskip("textworld")
    from verbgym.envs.cooking.compiler import story_file

    for task, game in enumerate(games["train"][: 10 if full_size else 1]):
        env, story, rng = gym.make(ID), textworld.start(str(story_file(game))), random.Random(task)
        names = sorted((name.lower() for name in game.traits if name != "player"), key=len, reverse=True)
        a_name = re.compile(rf"\b({'|'.join(map(re.escape, names))})\b")
        story.reset()
        prose, mentioned, ways = story.step("look")[0].feedback, set(), {}
        (_, info), ended = env.reset(options={"task": task}), False
        while not ended:
            prose = prose.rpartition(">")[0].lower()  # the status line follows the prompt
            if title := re.search("-= (.*) =-", prose):
                ways[title[1]] = set(re.findall(r"\b(?:north|south|east|west)\b", prose))
            if "recipe #1" in prose:
                assert " ".join(game.recipe.lower().split()) in " ".join(prose.split())
                assert game.recipe in info["instruction"]
            else:
                mentioned |= set(a_name.findall(prose))
            assert {name for fact in info["triplets"] for name in fact[:2]} & set(names) == mentioned
            bearings = {(room, way.removesuffix("_of")) for _, room, way in info["triplets"] if "_of" in way}
            assert bearings == {(room, way) for room in ways for way in ways[room]}

            roaming = [c for c in info["actions"] if c.startswith(("go", "open", "close"))]
            expert = info["actions"][env.unwrapped.expert_action()]
            command = rng.choice(roaming) if rng.random() < 0.3 else expert
            state, score, _ = story.step(command)
            prose, (*_, terminated, truncated, info) = state.feedback, env.step(command)
            ended = terminated or truncated
            assert (info["score"], info["is_success"]) == (score, state["won"])
        assert len(ways) > 3 and info["score"] > 5
