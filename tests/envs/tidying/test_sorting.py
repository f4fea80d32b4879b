import random
from importlib.util import find_spec
from itertools import combinations

import gymnasium as gym
import numpy as np
import pytest

from verbgym.envs.phrasebook import read_phrasebook
from verbgym.envs.registration import SPLITS
from verbgym.envs.tidying.sorting import FILE, FLOORS, read_kinds

BOOK = read_phrasebook(FILE)


def sources(env):
    return [task.source for task in env._tasks.tasks]


def test_no_item_is_in_two_splits_and_unseen_has_kinds_of_its_own(make):
    kinds = [[kind for own in read_kinds(split).values() for kind in own.values()] for split in SPLITS]
    listed = [{item for kind in own for item in kind.items} for own in kinds]
    assert all(first.isdisjoint(second) for first, second in combinations(listed, 2))
    for split, items in zip(SPLITS, listed, strict=True):
        assert {item for task in sources(make("Sort", split=split)) for item, _ in task.goals} <= items
        assert items.isdisjoint([*BOOK["containers"], *BOOK["surfaces"], *BOOK["rooms"], *FLOORS])
    trained = " | ".join(task.rule.lower() for task in sources(make("Sort")))
    assert not [label for kind in kinds[-1] for label in kind.labels if f" {label} " in trained]


@pytest.mark.parametrize("split", SPLITS)
def test_kinds_that_can_meet_in_a_task_share_no_item(split):
    for kinds in read_kinds(split).values():
        for (a, first), (b, second) in combinations(kinds.items(), 2):
            assert a in second.rivals or b in first.rivals or {*first.items}.isdisjoint(second.items), (a, b)


def test_a_rule_names_every_target_and_no_item(make):
    env = make("Sort")
    for task in env._tasks.tasks:
        items, targets = zip(*task.source.goals, strict=True)
        assert 4 <= len(items) == task.max_score <= 14 and 2 <= len(set(targets)) <= 5
        assert set(targets) <= set(task.instruction) and set(items).isdisjoint(task.instruction)


def test_the_expert_wins_and_the_step_limit_is_twice_its_longest_episode(make):
    envs = gym.make_vec("VirtualHomeTidy-Sort-v0", 20).unwrapped
    tasks = np.argsort(envs._tasks.max_scores)[np.linspace(0, 1999, 20, dtype=int)]
    envs.reset(options={"task": tasks})
    lengths = np.zeros(20, int)
    for step in range(1, 57):
        *_, ended, _, info = envs.step(envs.expert_action())
        assert info["is_success"][ended].all()
        lengths[ended & (lengths == 0)] = step
    assert (lengths == 4 * envs._tasks.max_scores[tasks]).all()
    assert gym.spec("VirtualHomeTidy-Sort-v0").max_episode_steps == 2 * lengths.max()


def test_an_item_gets_one_try_and_only_the_right_target_pays(make):
    env = make("Sort")
    env.reset(options={"task": 0})
    goals = dict(sources(env)[0].goals)
    item, target = next(iter(goals.items()))
    wrong = next(other for other in goals.values() if other != target)
    steps = [env.step(command) for command in (f"walktowards {item}", f"grab {item}", f"walktowards {wrong}")]
    [put] = [action for action in steps[-1][-1]["actions"] if not action.startswith("walktowards")]
    steps.append(env.step(put))
    while not steps[-1][2]:
        assert not {f"walktowards {item}", f"grab {item}"} & set(steps[-1][-1]["actions"])
        steps.append(env.step(env.expert_action()))
    assert [step[1] for step in steps] == [0] * 4 + [0, 0, 0, 1] * (len(goals) - 1)
    assert not steps[-1][-1]["is_success"]


def test_the_observation_does_not_show_where_an_item_belongs(make, save):
    def start(first, second):
        scenario = {"annotator_notes": "Tidy up.", "receptacles": ["bin", "shelf"]}
        scenario["seen_placements"] = [["cup", first], ["hat", second]]
        env = make("Sort", scenarios=save([scenario], f"{first}.yml"))
        return [env.reset(seed=0), *map(env.step, ["walktowards cup", "grab cup", "walktowards bin"])]

    np.testing.assert_equal(start("bin", "shelf"), start("shelf", "bin"))


@pytest.mark.skipif(find_spec("virtualhome") is None, reason="virtualhome is not installed")
def test_the_executor_gives_the_same_steps(make, restless):
    envs = [make("Sort", split="test", backend=backend) for backend in ("fast", "virtualhome")]
    rng, endings = random.Random(0), set()
    for task in range(6):
        results, ended = [env.reset(options={"task": task}) for env in envs], False
        while not ended:
            wander = task % 2 and rng.random() < 0.7
            action = restless(rng, results[0][-1]["actions"]) if wander else envs[0].expert_action()
            results = [env.step(action) for env in envs]
            np.testing.assert_equal(*results)
            ended = results[0][2]
        endings.add(results[0][-1]["is_success"])
    assert endings == {True, False}
