"""A user's own splits."""

from dataclasses import replace

import gymnasium as gym
import pytest

from verbgym.envs.cooking.game_files import write_games
from verbgym.envs.cooking.levels import shipped_games
from verbgym.envs.errors import InputError

ID = "TextWorldCooking-D1-v0"
GAMES = shipped_games("D1")["train"]


@pytest.fixture
def save(tmp_path):
    def save(name, games):
        write_games(tmp_path / name, games)
        return tmp_path / name

    return save


def test_each_split_plays_its_own_games_with_one_vocabulary(save):
    games = {"train": save("a.json", GAMES[:5]), "unseen": [save("b.json", GAMES[5:7])]}
    train, unseen = (gym.make(ID, games=games, split=split).unwrapped for split in games)
    assert train.task_keys + unseen.task_keys == gym.make(ID).unwrapped.task_keys[:7]
    assert (train.vocabulary, train.observation_space) == (unseen.vocabulary, unseen.observation_space)
    assert train.splits == ("train", "unseen")
    with pytest.raises(InputError, match="no test split: games gives only train, unseen"):
        gym.make(ID, games=games, split="test")


@pytest.mark.parametrize(("splits", "cause"), [(["valid"], "needs a train"), (["train", "dev"], "'dev'")])
def test_a_dict_needs_train_and_knows_four_splits(save, splits, cause):
    with pytest.raises(InputError, match=cause):
        gym.make(ID, games=dict.fromkeys(splits, save("a.json", GAMES[:1])))


def test_a_training_game_is_refused_in_another_split_under_any_name(save):
    copy = replace(GAMES[2], recipe=GAMES[2].recipe.upper(), traits=dict(reversed(GAMES[2].traits.items())))
    games = {"train": save("a.json", GAMES[:5]), "test": save("b.json.gz", [GAMES[9], copy])}
    with pytest.raises(InputError, match=r"b\.json\.gz is also a training game in .*a\.json.*--first-seed"):
        gym.make(ID, games=games)


def test_a_game_that_another_seed_repeats_by_chance_is_not_held_out(save):
    twin = replace(GAMES[2], origin=GAMES[2].origin | {"seed": 1})
    games = {"train": save("a.json", GAMES[:5]), "test": save("b.json", [GAMES[9], twin])}
    with pytest.warns(UserWarning, match="1 of the 2 test games are left out"):
        assert gym.make(ID, games=games, split="test").unwrapped.num_tasks == 1
    with pytest.raises(InputError, match="also a training game"):
        gym.make(ID, games=games | {"test": save("b.json", [twin])})
