"""Games of GATA and of the 2019 competition, against their own compiled files."""

import json
import random
import shutil
from collections import Counter

import gymnasium as gym
import pytest

from verbgym.envs.cooking.game_files import read_games
from verbgym.envs.cooking.levels import shipped_games

ID = "TextWorldCooking-D1-v0"
pytestmark = pytest.mark.filterwarnings("ignore:.*(not fully supported|unsupported game)")


@pytest.fixture
def stories(data_dir):
    return sorted((data_dir / "older-games").glob("*.z8"))


def test_a_recipe_may_lie_beside_the_metadata(tw_make_game, tmp_path):
    data = json.loads(tw_make_game.with_suffix(".json").read_text())
    data["extras"] = {"recipe": data["metadata"].pop("recipe")}
    (tmp_path / "old.json").write_text(json.dumps(data))
    assert read_games(tmp_path) == read_games(tw_make_game)


def test_the_expert_wins_from_either_file(stories):
    for path in [*stories, *(story.with_suffix(".json") for story in stories)]:
        env = gym.make(ID, games=path).unwrapped
        env.reset()
        *_, info = [env.step(env.expert_action()) for _ in range(50)][-1]
        points = json.loads(path.with_suffix(".json").read_text())["metadata"]["max_score"]
        assert (info["is_success"], info["score"]) == (True, points)


def test_our_levels_share_seeds_with_gata_and_not_games(stories):
    [theirs], ours = read_games(stories[0]), shipped_games("D2")["train"][0]
    assert theirs.origin["seed"]["root"] == ours.origin["seed"] == 6916
    foods = [set(game.having("portable")) - {"knife", "cookbook", "meal"} for game in (theirs, ours)]
    assert foods[0] < foods[1] and len(foods[1] - foods[0]) == 2


def test_a_data_set_loads_from_any_level_of_its_folders(stories, tmp_path):
    for story, folder in zip(
        stories, ["train_1/1", "train_20/1", "train_20/2", "valid/1", "test/1"], strict=True
    ):
        (tmp_path / folder).mkdir(parents=True)
        for suffix in (".z8", ".json"):
            shutil.copy(story.with_suffix(suffix), tmp_path / folder)
    assert gym.make(ID, games=tmp_path).unwrapped.num_tasks == 5
    games = {"train": tmp_path / "train_20", "valid": tmp_path / "valid/1", "test": tmp_path / "test"}
    assert [gym.make(ID, games=games, split=split).unwrapped.num_tasks for split in games] == [2, 1, 1]


def play_beside(story, envs, steps, seen, wander):
    import textworld

    own = textworld.start(str(story), textworld.EnvInfos(admissible_commands=True))
    rng, goal = random.Random(0), seen["steps"] + steps
    while seen["steps"] < goal:
        state, results = own.reset(), [env.reset() for env in envs]
        expert_share, care = rng.choice([0.2, 0.6, 0.9]), rng.choice([0.5, 0.95])
        tracked = not read_games(story)[0].hands_never_empty()
        for _ in range(80):
            info = results[0][-1]
            for *_, other in results:
                assert (other["triplets"], other["actions"]) == (info["triplets"], info["actions"])
            assert not tracked or list(info["actions"]) == sorted(
                {*state["admissible_commands"], "inventory"}
            )
            has_meal = any(subject == "meal" for subject, _, _ in info["triplets"])
            if rng.random() < (0.2 if has_meal else expert_share):
                command = info["actions"][envs[0].expert_action()]
            else:
                command = wander(rng, info, careful=not has_meal and rng.random() < care)
            state, score, done = own.step(command)
            results = [env.step(command) for env in envs]
            for *_, terminated, _, other in results:
                assert (other["score"], terminated, other["is_success"]) == (score, done, state["won"]), (
                    command
                )
            # TextWorld's tracker is wrong in the cases that `test_parity.py` names. Its score never is.
            tracked &= command.split()[0] != "drink" and not (
                command == "prepare meal" and "drop" in story.name
            )
            seen.update(["steps", command.split()[0], *["won"] * state["won"], *["lost"] * state["lost"]])
            if done:
                break


@pytest.mark.slow
def test_they_score_and_end_as_their_own_stories(stories, full_size, wander):
    pytest.importorskip("textworld")
    seen = Counter()
    for story in stories:
        ways = [(story.with_suffix(".json"), "fast"), (story, "textworld")]
        if full_size:
            ways.append((story.with_suffix(".json"), "textworld"))
        envs = [gym.make(ID, games=path, backend=backend).unwrapped for path, backend in ways]
        play_beside(story, envs, 500 if full_size else 50, seen, wander)
    print(dict(seen))
    assert seen["won"] and seen["lost"]
