"""A run knows its games and scenes, and no score of its training tasks is called held out."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import pytest

from verbgym.agents import Agent, Report
from verbgym.benchmarks import evaluate, train
from verbgym.benchmarks.main import main
from verbgym.envs.errors import InputError
from verbgym.envs.tidying.generator import generate_apartment

COOK, TIDY = "TextWorldCooking-D1-v0", "VirtualHomeTidy-D1-v0"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seeds in {"a": "0 1 2", "b": "2 3", "c": "4", "d": "5 6"}.items():
        main(["make-games", "--seeds", *seeds.split(), "--out", f"{name}.json"])
    Path("flats").mkdir()
    for seed in range(4):
        Path("flats", f"flat{seed}.json").write_text(json.dumps(generate_apartment(50 + seed)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: shutil.copy("flats/flat0.json", "flats/annex.json"), r"flats.annex\.json is new"),
        (lambda: Path("flats/flat1.json").unlink(), r"flat1\.json is gone"),
        (lambda: shutil.copy("flats/flat0.json", "flats/flat2.json"), r"flat2\.json has changed"),
        (lambda: Path("flats/flat0.json").rename("flats/last.json"), r"last\.json is new"),
    ],
)
def test_a_changed_file_is_refused_by_its_name(change, cause):
    first = train("expert", TIDY, out="run", env_options={"scenes": "flats"})
    Path("flats/notes.txt").write_text("not a scene")
    assert evaluate("run") == first.scores["test"]
    change()
    with pytest.raises(InputError, match=cause):
        evaluate("run", split="train", env_options={"train_games": 5})
    with pytest.raises(InputError, match=cause):
        train("expert", TIDY, out="run", env_options={"scenes": "flats"})


def test_moved_scenes_are_the_same_run_and_other_splits_of_them_are_not_held_out():
    first = train("expert", TIDY, out="run", env_options={"scenes": "flats"})
    Path("flats").rename("moved")
    assert train("expert", TIDY, out="run", env_options={"scenes": "moved"}) == first
    assert evaluate("run", split="unseen", env_options={"scenes": "moved"}) == first.scores["unseen"]
    with pytest.raises(InputError, match="is gone"):
        evaluate("run", split="train", env_options={"train_games": 5})
    with pytest.raises(InputError, match="in a place that the run trained in"):
        evaluate("run", split="unseen", env_options={"scenes": ["moved/flat0.json", "moved/flat1.json"]})


def test_a_single_scene_has_no_unseen():
    run = train("expert", TIDY, out="run", env_options={"scenes": "flats/flat0.json"})
    assert list(run.scores) == ["train", "valid", "test"]


def test_other_games_must_not_overlap_the_training_games(capsys):
    train("expert", COOK, out="run", env_options={"games": "a.json"})
    for games in ("b.json", {"test": "b.json"}):
        with pytest.raises(InputError, match="train"):
            evaluate("run", env_options={"games": games})
    with pytest.raises(InputError, match="1 of the 2 tasks"):
        train(
            "expert",
            COOK,
            env_options={"games": "a.json"},
            evaluation_sets={"b": {"env_options": {"games": "b.json"}}},
        )
    assert evaluate("run", split="train", env_options={"games": "b.json"}).episodes == 2
    assert evaluate("run", env_options={"games": "d.json"}).episodes == 2
    capsys.readouterr()
    main(["eval", "run", "--test-games", "c.json", "--json"])
    assert json.loads(capsys.readouterr().out).items() >= {"split": "test", "episodes": 1}.items()


def test_an_unsplit_list_is_called_train_only_if_it_was_trained_on_or_asked_for():
    train("expert", COOK, out="run", env_options={"games": "a.json"})
    other = {"env_options": {"games": "d.json"}}
    assert evaluate("run", out="kept", **other).split == evaluate("run", out="kept", **other).split == "test"
    assert evaluate("expert", COOK, **other).split == "test"
    assert evaluate("run").split == evaluate("run", split="train", **other).split == "train"


def test_a_users_own_splits_are_scored_under_their_names():
    flags = ["--games", "a.json", "--valid-games", "c.json", "--test-games", "d.json"]
    main(["train", "expert", "--env", COOK, *flags, "--out", "run"])
    scores = json.loads(Path("run/result.json").read_text())["scores"]
    assert {split: score["episodes"] for split, score in scores.items()} == {
        "train": 3,
        "valid": 1,
        "test": 2,
    }
    train("expert", COOK, out="level")
    held_out = evaluate("level", env_options={"games": {"test": "d.json"}})
    assert (held_out.split, held_out.episodes) == ("test", 2)


class Idle(Agent):
    def act(self, obs, deterministic=False):
        return 0

    def train_step(self, progress):
        return Report(200)


def deaf_to_the_split(**options):
    return gym.make(COOK, train_games=2)


@pytest.mark.parametrize(("env", "options"), [(COOK, {"games": "a.json"}), (deaf_to_the_split, {})])
def test_validation_on_training_tasks_is_not_called_valid(env, options):
    run = train(Idle, env, out="run", env_options=options, steps=400, validations=2)
    assert list(run.scores) == ["train"]
    assert run.curve["train_eval_points"] == [0, 0]
    assert "valid_" not in Path("run/metrics.jsonl").read_text() + Path("run/result.json").read_text()
