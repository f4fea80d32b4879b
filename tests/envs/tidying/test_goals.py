import re
from itertools import chain, combinations

import pytest

from verbgym.envs.errors import InputError
from verbgym.envs.registration import SPLITS
from verbgym.envs.tidying.domain import load_tasks
from verbgym.envs.tidying.generator import generate_apartment


def dealt(level, **kwargs):
    splits = load_tasks(level, **kwargs)
    return {split: [task.source for task in tasks.tasks] for split, tasks in splits.items()}


def check_splits(splits):
    assert [len(splits[split]) for split in SPLITS] == [100, 20, 20, 20]
    goals = [{goal for task in split for goal in task.goals} for split in splits.values()]
    assert all(first.isdisjoint(second) for first, second in combinations(goals, 2))
    for task in chain(*splits.values()):
        assert len(dict(task.goals)) == len(task.goals)
        assert all(task.scene.parents[item] != target for item, target in task.goals)


def origins(split):
    return {task.scene.origin for task in split}


@pytest.mark.parametrize("level", ["D1", "D2"])
def test_splits_share_no_goal_and_unseen_shares_no_apartment(level, scenes):
    splits = dealt(level, scenes=scenes)
    check_splits(splits)
    assert len({task.goals for split in splits.values() for task in split}) == 160
    assert origins(splits["train"]) == origins(splits["valid"]) == origins(splits["test"])
    assert origins(splits["train"]).isdisjoint(origins(splits["unseen"]))


@pytest.mark.parametrize(("files", "unseen"), [(2, 1), (3, 1), (4, 2), (7, 2), (8, 3)])
def test_the_last_two_sevenths_are_unseen(save, files, unseen):
    paths = [str(save(generate_apartment(i), f"{i}.json")) for i in range(files)]
    splits = dealt("D1", scenes=paths[::-1])
    check_splits(splits)
    assert (origins(splits["train"]), origins(splits["unseen"])) == (
        set(paths[:-unseen]),
        set(paths[-unseen:]),
    )


@pytest.mark.parametrize("level", ["D1", "D2"])
def test_one_scene_holds_out_goals_and_no_apartment(graph, save, make, level):
    path = save(graph())
    assert make(level, scenes=path).splits == ("train", "valid", "test")
    keys = [set(make(level, scenes=path, split=split).task_keys) for split in SPLITS[:3]]
    assert all(first.isdisjoint(second) for first, second in combinations(keys, 2))
    with pytest.raises(InputError, match=r"no unseen split.*scene\.json is the only one"):
        make(level, scenes=path, split="unseen")


def test_a_copy_of_a_training_scene_is_never_held_out(graph, save, make):
    first, copy = save(graph(), "a.json"), save({"init_graph": graph()}, "b.json")
    assert "unseen" not in make(scenes=[first, copy]).splits
    for scenes in ([first, copy], {"train": first, "unseen": copy}, {"train": first, "test": copy}):
        with pytest.raises(InputError, match=r"b\.json is also the training scene .*a\.json"):
            make(scenes=scenes, split="unseen")


def test_each_split_of_a_dict_has_its_own_scenes(save, make):
    paths = [str(save(generate_apartment(i), f"{i}.json")) for i in range(4)]
    scenes = {"test": paths[3], "train": paths[:3]}
    splits = dealt("D2", scenes=scenes)
    assert (origins(splits["train"]), origins(splits["test"])) == (set(paths[:3]), {paths[3]})
    env = make("D2", scenes=scenes, split="test")
    assert (env.splits, len(set(env.task_keys))) == (("train", "test"), 20)
    assert make("D2", scenes=scenes).task_keys == make("D2", scenes={"train": paths[:3]}).task_keys
    with pytest.raises(InputError, match="no valid split: scenes gives only test, train"):
        make(scenes=scenes, split="valid")


def test_a_split_with_no_goal_of_its_own_is_refused(graph, save, make):
    path = save(graph(edges="10 INSIDE 1, 11 INSIDE 1, 20 ON 10"))
    assert make(scenes=path).reset()[1]["instruction"] == "put plate-20 into / on kitchencabinet-11"
    with pytest.raises(InputError, match=r"scene\.json.*too few goals"):
        make(scenes=path, split="test")


@pytest.mark.parametrize("count", [1, 300])
def test_train_games_changes_only_the_number_of_training_tasks(count):
    usual, other = dealt("D2"), dealt("D2", train_games=count)
    assert len({task.goals for task in other["train"]}) == count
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
