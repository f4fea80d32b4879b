import re
from itertools import chain, combinations

import pytest

from verbgym.envs.errors import InputError
from verbgym.envs.text.tasks import SPLITS
from verbgym.envs.tidying.domain import load_tasks
from verbgym.envs.tidying.generator import generate_apartment


def chores(level, **kwargs):
    splits = load_tasks(level, **kwargs)
    return {split: [task.source for task in tasks.tasks] for split, tasks in splits.items()}


def check_splits(splits):
    assert [len(splits[split]) for split in SPLITS] == [100, 20, 20, 20]
    goals = [{goal for chore in split for goal in chore.goals} for split in splits.values()]
    assert all(first.isdisjoint(second) for first, second in combinations(goals, 2))
    for chore in chain(*splits.values()):
        assert len(dict(chore.goals)) == len(chore.goals)
        assert all(chore.scene.parents[item] != target for item, target in chore.goals)


def origins(split):
    return {chore.scene.origin for chore in split}


@pytest.mark.parametrize("level", ["D1", "D2"])
def test_splits_share_no_goal_and_unseen_shares_no_apartment(level, scenes):
    splits = chores(level, scenes=scenes)
    check_splits(splits)
    assert len({chore.goals for split in splits.values() for chore in split}) == 160
    assert origins(splits["train"]) == origins(splits["valid"]) == origins(splits["test"])
    assert origins(splits["train"]).isdisjoint(origins(splits["unseen"]))


@pytest.mark.parametrize(("files", "unseen"), [(2, 1), (3, 1), (4, 2), (7, 2), (8, 3)])
def test_the_last_two_sevenths_are_unseen(save, files, unseen):
    paths = [str(save(generate_apartment(0), f"{i}.json")) for i in range(files)]
    splits = chores("D1", scenes=paths[::-1])
    check_splits(splits)
    assert (origins(splits["train"]), origins(splits["unseen"])) == (
        set(paths[:-unseen]),
        set(paths[-unseen:]),
    )


@pytest.mark.parametrize("level", ["D1", "D2"])
def test_one_small_scene_gives_all_four_splits(graph, save, level):
    check_splits(chores(level, scenes=save(graph())))


def test_a_split_with_no_goal_of_its_own_is_refused(graph, save, make):
    path = save(graph(edges="10 INSIDE 1, 11 INSIDE 1, 20 ON 10"))
    assert make(scenes=path).reset()[1]["instruction"] == "put plate-20 into / on kitchencabinet-11"
    with pytest.raises(InputError, match=r"scene\.json.*too few goals"):
        make(scenes=path, split="test")


@pytest.mark.parametrize("count", [1, 300])
def test_train_games_changes_only_the_number_of_training_tasks(count):
    usual, other = chores("D2"), chores("D2", train_games=count)
    assert len({chore.goals for chore in other["train"]}) == count
    assert other | {"train": other["train"][:100]} == usual | {"train": usual["train"][:count]}


@pytest.mark.parametrize("count", [0, 2.5, "3"])
def test_train_games_is_a_positive_whole_number(make, count):
    with pytest.raises(InputError, match="train_games"):
        make(train_games=count)


def test_a_task_fixes_its_two_sentences_and_its_start_room(make):
    env = make("D2")
    first, again = (env.reset(seed=seed, options={"task": 7})[1] for seed in (0, 1))
    assert re.fullmatch(
        r"put \w+-\d+ into / on \w+-\d+\. put \w+-\d+ into / on \w+-\d+", first["instruction"]
    )
    assert (first["instruction"], first["triplets"]) == (again["instruction"], again["triplets"])
