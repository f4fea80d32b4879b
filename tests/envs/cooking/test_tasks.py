"""The bounds on triplets and actions, which the kernels trust."""

from dataclasses import replace

import numpy as np
import pytest

from verbgym.envs.cooking import rules
from verbgym.envs.cooking.domain import COOKING
from verbgym.envs.cooking.game_files import read_games
from verbgym.envs.cooking.levels import FILE
from verbgym.envs.cooking.tasks import pack_games
from verbgym.envs.text.engine import FastEngine
from verbgym.envs.text.kernels import LOOK, PLAYING

HOARDING = {rules.TAKE: 300, rules.OPEN: 300, rules.GO: 20, rules.COOK: 2, rules.PREPARE: 2, rules.SLICE: 0.2}


def roomy_engine(games):
    """Plays all the games at once, with room to spare, so that a bound that is too low shows."""
    tasks = pack_games({"train": games})["train"]
    roomy = replace(tasks, max_triplets=2 * tasks.max_triplets, max_actions=2 * tasks.max_actions)
    engine = FastEngine(COOKING, roomy, len(games))
    engine.start(np.arange(len(games)))
    return engine


def slack(engine):
    """For each game, how far its triplets and actions are below its own bounds."""
    bounds = np.array([(task.max_triplets, task.max_actions) for task in engine.tasks.tasks])
    return bounds - np.stack([engine.episodes["triplets"], engine.episodes["actions"]], axis=1)


@pytest.fixture(params=["shipped", "mixed"])
def games(request):
    return read_games(FILE if request.param == "shipped" else request.getfixturevalue("mixed_games"))


def test_hoarding_play_stays_within_each_games_bounds(games):
    engine, rng = roomy_engine(games), np.random.default_rng(0)
    weights = np.array([0, *(HOARDING.get(verb, 0.01) for verb in range(1, len(rules.SYMBOLS)))], np.float32)
    least = slack(engine)
    for _ in range(200):
        odds = weights[engine.actions[:, : engine.episodes["actions"].max(), 0]].cumsum(axis=1)
        engine.step((odds < odds[:, -1:] * rng.uniform(1e-6, 0.999, (len(games), 1))).sum(axis=1))
        engine.episodes["outcome"] = PLAYING  # to go on cooking and burning after a loss
        least = np.minimum(least, slack(engine))
    assert least.min() >= 0


def test_the_fullest_state_of_each_room_is_within_each_games_bounds(games):
    """Everything open, and everything in hand, the meal too: more than play can reach."""
    engine = roomy_engine(games)
    worlds, traits = engine.worlds, engine.worlds["traits"]
    worlds["place"][traits & rules.PORTABLE != 0] = rules.PLAYER
    worlds["slots"][:, rules.PLAYER] = 1
    traits[traits & rules.CLOSED != 0] ^= rules.CLOSED | rules.OPENED
    traits[worlds["name"] == rules.MEAL] |= rules.RAW
    traits[traits & rules.NEEDS_COOKING != 0] ^= (
        rules.NEEDS_COOKING | rules.COOKED | rules.EDIBLE | rules.FRIED
    )
    rooms = [np.flatnonzero(own & rules.ROOM) for own in traits]
    least = slack(engine)
    for turn in range(max(map(len, rooms))):
        worlds["place"][:, rules.PLAYER] = [own[turn % len(own)] for own in rooms]
        engine.step(np.full(len(games), LOOK))
        least = np.minimum(least, slack(engine))
    assert least.min() >= 0
    assert np.median(least, axis=0).max() <= 2, (
        "the bounds are loose, so the arrays are larger than they need be"
    )
