"""`train` and `evaluate`, as a notebook calls them."""

import json
import random
import shutil
import signal
from contextlib import closing
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents import Agent, Report, Settings, load
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks import evaluate, train
from verbgym.benchmarks.harness import catalog
from verbgym.benchmarks.harness.evaluation import Evaluation
from verbgym.benchmarks.harness.held_out import Tasks
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers import GataActionFilter

D1, D2 = "TextWorldCooking-D1-v0", "TextWorldCooking-D2-v0"
TINY = {"steps": 400, "validations": 2, "envs": 4, "width": 4, "rounds": 1, "batch_size": 8}


def interrupt(progress, history):
    if progress >= 0.5:
        signal.raise_signal(signal.SIGINT)


class Tally(gym.Wrapper):
    """Has a state that no snapshot knows of."""

    steps = 0

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        self.steps += 1
        return obs, reward + self.steps % 3, *rest


def test_a_run_gives_its_scores_and_leaves_the_process_as_it_was(tmp_path):
    def process():
        generators = random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002
        return generators, torch.get_num_threads(), signal.getsignal(signal.SIGTERM)

    before = process()
    sets = {"harder": D2, "sparse": {"split": "valid", "env_options": {"reward": "sparse"}}}
    run = train("gata", D1, out=tmp_path, seed=1, threads=2, evaluation_sets=sets, **TINY)
    assert list(run.scores) == ["train", "valid", "test", "unseen", "harder", "sparse"]
    assert run.scores["sparse"] == run.scores["valid"]
    assert evaluate(run.path) == run.scores["test"]
    assert evaluate(run, D2) == run.scores["harder"] and run.scores["harder"].max_points == 5
    assert evaluate(load(run.path, gym.make(D1)), D2) == run.scores["harder"]
    assert evaluate(run.path, D2, split="unseen", episodes=50).episodes == 50
    assert process() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "env", "wrappers"),
    [("gata", D1, [GataActionFilter]), ("gata", D1, [Tally]), ("ppo", "CartPole-v1", [Tally])],
)
def test_a_wrapped_env_resumes_exactly(tmp_path, agent, env, wrappers):
    call = {"env": env, "wrappers": wrappers, "steps": 400, "envs": 4}
    call |= {"final_steps": 0} if agent == "ppo" else {"env_options": {"train_games": 2}, **TINY}
    whole = train(agent, out=tmp_path / "whole", **call)
    with pytest.raises(KeyboardInterrupt):
        train(agent, out=tmp_path / "broken", watch=interrupt, **call)
    with pytest.raises(InputError, match="wrappers"):
        train(agent, out=tmp_path / "broken", **call | {"wrappers": []})
    resumed = train(agent, out=tmp_path / "broken", **call)
    assert resumed.scores == whole.scores
    assert RunFolder(resumed.path).weights.read_bytes() == RunFolder(whole.path).weights.read_bytes()


def test_a_third_partys_env_is_scored_by_its_return(tmp_path):
    score = train("random", "CartPole-v1", out=tmp_path).scores["train"]
    assert (score.points, score.max_points, score.episodes) == (score.mean_steps, None, 10)
    assert "NaN" not in (tmp_path / "result.json").read_text()
    pytest.importorskip("minigrid")
    assert 0 < evaluate("random", "minigrid:MiniGrid-Empty-5x5-v0", episodes=20).success_rate < 1


def test_a_class_of_the_notebook_is_told_of_episodes_and_answers_with_text(tmp_path):
    class Scripted(Agent):
        def reset(self):
            self.script = ["open fridge", "close fridge"]

        def act(self, obs, deterministic=False, info=None):
            if self.script:
                return self.script.pop(0)
            assert ("fridge", "closed", "is") in info["triplets"]
            return "look"

    Scripted.__module__ = "__main__"
    score = evaluate(Scripted, D1, episodes=3, out=tmp_path)
    assert (score.points, score.episodes, score.mean_steps) == (0, 3, 100)


class Fragile(Agent):
    """Plays as the expert, and is interrupted once when an episode has ended."""

    will_stop = False

    def __init__(self, *args):
        super().__init__(*args)
        self.calls = 0

    def act(self, obs, deterministic=False):
        raise NotImplementedError

    def act_batch(self, obs, active, deterministic=False):
        if not active.all() and Fragile.will_stop:
            Fragile.will_stop = False
            raise KeyboardInterrupt
        self.calls += int(active.sum())
        return self.env.unwrapped.expert_action()

    def get_checkpoint(self):
        return {"calls": self.calls}

    def set_checkpoint(self, checkpoint):
        self.calls = checkpoint["calls"]

    def final_metrics(self):
        return {"calls": self.calls}


def test_an_evaluation_resumes_with_the_episodes_that_it_lacks(tmp_path):
    whole = evaluate(Fragile, D2)
    assert whole.success_rate == 1 and whole.metrics == {"calls": round(20 * whole.mean_steps)}
    Fragile.will_stop = True
    with pytest.raises(KeyboardInterrupt):
        evaluate(Fragile, D2, out=tmp_path)
    assert RunFolder(tmp_path).resume.exists()
    resumed = evaluate(Fragile, D2, out=tmp_path)
    assert resumed == whole and resumed.metrics["calls"] > whole.metrics["calls"]
    assert evaluate(Fragile, D2, out=tmp_path).metrics == resumed.metrics
    with pytest.raises(InputError, match="split test, not valid"):
        evaluate(Fragile, D2, split="valid", out=tmp_path)


class Hashing(Agent):
    """Makes an arbitrary but fixed choice in each state."""

    calls = 0

    def act(self, obs, deterministic=False):
        self.calls += 1
        return (int(obs["triplets"].sum()) + self.seed) % int(obs["action_mask"].sum())


@pytest.mark.parametrize("observability", ["full", "partial"])
@pytest.mark.parametrize("env", ["TextWorldCooking-D4-v0", "VirtualHomeTidy-D1-v0"])
def test_cutting_loops_changes_no_score(env, observability):
    tasks = Tasks(EnvDescription.of(env, {"observability": observability}), "valid", "valid")
    for seed in range(3):
        whole, cut = (Hashing(Settings(), tasks.probe, seed) for _ in range(2))
        with closing(Evaluation(whole, tasks)) as one, closing(Evaluation(cut, tasks)) as other:
            assert one.score() == other.score(cut_loops=True)
        assert cut.calls < whole.calls


@dataclass(frozen=True)
class CountingSettings(Settings):
    steps: int | None = 800
    stride: int = 1
    lm: str = "none"


class Counting(Agent):
    settings_type = CountingSettings
    count = 0

    def act(self, obs, deterministic=False):
        return 0

    def train_step(self, progress):
        self.count += self.settings.stride
        return Report(200)

    def get_weights(self):
        return {"count": self.count}

    def set_weights(self, weights):
        self.count = weights["count"]


def start(out, env="CartPole-v1", **arguments):
    with pytest.raises(KeyboardInterrupt):
        train(Counting, env, out=out, watch=interrupt, **arguments)


def test_a_run_keeps_its_settings_when_the_preset_changes(tmp_path, monkeypatch):
    start(tmp_path, validations=3)
    benchmark = replace(
        catalog.find_benchmark(Counting), presets={"fast": lambda *_: CountingSettings(5000, stride=10)}
    )
    monkeypatch.setattr("verbgym.benchmarks.harness.api.find_benchmark", lambda _: benchmark)
    for other, cause in [
        ({"validations": 3, "stride": 10}, "stride 1, not 10"),
        ({}, "validations 3, not 20"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(Counting, "CartPole-v1", out=tmp_path, **other)
    assert train(Counting, "CartPole-v1", out=tmp_path, validations=3).steps == 800
    assert RunFolder(tmp_path).read_weights() == {"count": 4}


def test_the_resume_file_of_another_seed_is_refused(tmp_path):
    for seed in (0, 1):
        start(tmp_path / str(seed), seed=seed)
    shutil.copy(tmp_path / "1" / "resume.safetensors", tmp_path / "0")
    with pytest.raises(InputError, match=r"resume.safetensors is of another run \(seed 1, not 0\)"):
        train(Counting, "CartPole-v1", out=tmp_path / "0")


def test_a_model_may_move_but_not_change(tmp_path, caplog):
    (tmp_path / "lm").mkdir()
    (tmp_path / "lm" / "model.safetensors").write_text("weights")
    start(tmp_path / "run", lm=tmp_path / "lm")
    evaluate(tmp_path / "run")
    assert "unfinished" in caplog.text

    moved = (tmp_path / "lm").rename(tmp_path / "moved")
    (moved / "model.safetensors").write_text("others")
    with pytest.raises(InputError, match=r"moved.model\.safetensors has changed"):
        train(Counting, "CartPole-v1", out=tmp_path / "run", lm=moved)
    with pytest.raises(InputError, match=r"moved.model\.safetensors has changed"):
        evaluate(tmp_path / "run", lm=moved)
    (moved / "model.safetensors").write_text("weights")
    assert train(Counting, "CartPole-v1", out=tmp_path / "run", lm=moved).config.settings["lm"] == str(moved)


def test_a_hub_models_revision_is_recorded_and_must_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("verbgym.wrappers.model_files.cached_revision", lambda name: "abc")
    start(tmp_path, lm="someone/model")
    assert json.loads((tmp_path / "config.json").read_text())["revisions"] == {"someone/model": "abc"}
    monkeypatch.setattr("verbgym.wrappers.model_files.cached_revision", lambda name: "def")
    with pytest.raises(InputError, match="revision abc, and is now at def"):
        train(Counting, "CartPole-v1", out=tmp_path, lm="someone/model")


def test_an_interruption_of_the_last_scoring_loses_no_training(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Counting, "act", lambda *_: signal.raise_signal(signal.SIGTERM))
        train(Counting, "CartPole-v1", out=tmp_path)
    monkeypatch.setattr(Counting, "train_step", lambda *_: pytest.fail("it trains again"))
    assert train(Counting, "CartPole-v1", out=tmp_path).steps == 800


def test_what_is_at_its_default_changes_no_identity():
    benchmark = catalog.find_benchmark("gata")
    settings = benchmark.defaults(D1, "fast").changed(patience=None)
    config = benchmark.configure(D1, "fast", 0, settings, {})
    older = replace(config, seed=3, settings={k: v for k, v in config.settings.items() if k != "patience"})
    explicit = benchmark.configure(f"verbgym.envs:{D1}", "fast", 0, settings, {"reward": "dense"})
    assert config.identity() == older.identity() == explicit.identity()
    assert older.differences(config) == ["seed 3, not 0"]
    assert (
        benchmark.configure(D1, "fast", 0, settings.changed(patience=2), {}).identity() != config.identity()
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda out: train("gata", out=out, stepz=5), "unknown setting 'stepz'"),
        (lambda out: train("gata", out=out, seed=1.5), "whole number"),
        (lambda out: train("random", out=out, evaluation_sets={"test": D1}), "not a split's"),
        (lambda out: train("random", out=out, evaluation_sets={"x": {"envs": D1}}), "unknown key"),
        (lambda out: train("expert", out=out, evaluation_sets={"x": "CartPole-v1"}), "only the text envs"),
        (lambda out: train("random", "\x1b[2J", out=out), r"\\x1b\[2J"),
        (lambda out: evaluate("gata", out=out), "must be trained first"),
        (lambda out: evaluate("expert", episodes=0, out=out), "episodes must be"),
        (lambda out: evaluate("exprt"), "not a run folder"),
    ],
)
def test_bad_input_raises_and_leaves_no_folder(tmp_path, call, cause):
    with pytest.raises(InputError, match=cause):
        call(tmp_path / "run")
    assert not (tmp_path / "run").exists()
