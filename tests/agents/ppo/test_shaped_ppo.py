import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents import load
from verbgym.agents.learn.fitting import fit_learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.ppo import shaped
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.benchmarks import train
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.main import main
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers import GataActionFilter

pytest.importorskip("ale_py")

MONTEZUMA, COOKING = "Montezuma-Task13-v0", "TextWorldCooking-D1-v0"
SMALL = {"envs": 2, "rollout_steps": 32, "batch_size": 32, "epochs": 1}


@pytest.fixture(scope="module", autouse=True)
def quick_fits(tmp_path_factory):
    """An agent that is given no model fits a tiny one, into a cache of its own."""

    def tiny(data, **chosen):
        return FitSettings(data, **chosen | {"encoder": "scratch"}, updates=5, clips=40, vae_updates=1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERBGYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(shaped, "FitSettings", tiny)
        yield


def start(name, env, preset="fast", **changes):
    benchmark = find_benchmark(name)
    config = benchmark.configure(
        env, preset, 0, benchmark.defaults(env, preset).changed(**SMALL | changes), {}
    )
    agent = config.make_agent(config.description.make_vec())
    agent.start_training(config.description.make_vec)
    return agent


def trained(agent, rollouts=2):
    for _ in range(rollouts):
        agent.train_step(0.5)
    return torch.cat([weights.flatten() for weights in agent.policy.parameters()])


@pytest.mark.parametrize(
    ("name", "env", "preset"),
    [
        ("ppo", MONTEZUMA, "paper"),
        ("ppo-learn-state", MONTEZUMA, "fast"),
        ("ppo-learn-state", COOKING, "fast"),
    ],
)
def test_a_resumed_agent_goes_on_exactly_as_the_first(name, env, preset, tmp_path):
    agent = start(name, env, preset)
    trained(agent, 1)
    save_tree(tmp_path / "resume", agent.get_checkpoint())
    expected = trained(agent)
    twin = start(name, env, preset)
    twin.set_checkpoint(load_tree(tmp_path / "resume"))
    assert torch.equal(trained(twin), expected)


def test_shaping_is_the_only_difference_from_ppo():
    plain = trained(start("ppo", COOKING))
    for off in ({"prior_weight": 0.0}, {"method": "potential"}):
        assert torch.equal(trained(start("ppo-learn", COOKING, scale=0.0, **off)), plain)
        assert not torch.equal(trained(start("ppo-learn", COOKING, **off)), plain)


def test_with_no_reward_the_policy_goes_to_the_prior():
    agent = start("ppo-learn", "Montezuma-Task1-v0", language=False, scale=0.0, epochs=8)
    trained(agent, 3)
    collector = agent.trainer.collector
    policy = agent.policy.columns(collector.obs)["policy"].detach().numpy()
    assert policy == pytest.approx(collector.info["action_prior"], abs=0.02)


def test_only_the_fast_preset_guides():
    defaults = find_benchmark("ppo-learn").defaults
    assert [defaults(MONTEZUMA, preset).shaping.method for preset in ("fast", "paper")] == [
        "guidance",
        "potential",
    ]
    with pytest.raises(InputError, match="reads no LEARN model"):
        defaults(MONTEZUMA, "paper", language=False)


def test_the_built_in_model_is_fitted_on_the_runs_own_env(monkeypatch):
    asked, model = [], shaped.built_in_model
    monkeypatch.setattr(shaped, "built_in_model", lambda env, fit: asked.append(env) or model(env, fit))
    own = EnvDescription.of(COOKING, {"train_games": 4, "reward": "sparse"}, [GataActionFilter])
    settings = find_benchmark("ppo-learn").defaults(COOKING, "fast", **SMALL)
    shaped.ShapedPpo(settings, own.make_vec()).start_training(own.make_vec)
    assert asked == [own]


@pytest.mark.slow
def test_a_third_partys_env_is_shaped_with_no_annotations(tmp_path):
    pytest.importorskip("minigrid")
    run = train(
        "ppo-learn", "minigrid:MiniGrid-Empty-5x5-v0", out=tmp_path, steps=256, final_steps=0, **SMALL
    )
    assert run.steps >= 256 and 0 < run.scores["train"].points < 1


def test_a_model_with_state_is_refused_by_the_agent_without(tmp_path):
    fit_learn(COOKING, tmp_path, FitSettings(encoder="scratch", state=True, updates=1))
    with pytest.raises(InputError, match="for ppo-learn-state"):
        start("ppo-learn", COOKING, learn=str(tmp_path))


def test_the_name_of_the_annotations_fits_learn_on_them(tmp_path, monkeypatch):
    clips = [(f"{i}/0-150.mp4", *(("go left", " 4") if i % 2 else ("go right", " 3"))) for i in range(10)]
    (tmp_path / "annotations.txt").write_text("".join(f"{clip}\t{text}\n" for clip, text, _ in clips))
    (tmp_path / "action_labels.txt").write_text("".join(f"{clip}{move * 150}\n" for clip, _, move in clips))
    monkeypatch.setattr(shaped, "fetch", {"atari-lang": tmp_path}.get)
    agent = start("ppo-learn", MONTEZUMA, learn="atari-lang")
    assert agent.settings.shaping.learn == "atari-lang"
    assert shaped._find_model(EnvDescription.of(MONTEZUMA), agent.settings.shaping).card.words == [
        "go",
        "left",
        "right",
    ]


@pytest.mark.parametrize(("name", "env"), [("ppo-learn", COOKING), ("ppo-learn-state", MONTEZUMA)])
def test_annotations_that_cannot_serve_are_refused_before_any_download(name, env, monkeypatch):
    monkeypatch.delattr(shaped, "fetch")
    with pytest.raises(InputError, match=r"has no (frames|annotations of TextWorld)"):
        start(name, env, learn="atari-lang")


def test_a_model_folder_with_the_name_of_the_annotations_is_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit_learn(COOKING, "atari-lang", FitSettings(encoder="scratch", updates=1))
    assert start("ppo-learn", COOKING, learn="atari-lang").settings.shaping.learn == str(
        tmp_path / "atari-lang"
    )


@pytest.mark.slow
def test_the_commands_train_and_score_on_montezuma(tmp_path, capsys):
    flags = ["--steps", "256", "--envs", "2", "--batch-size", "32", "--final-steps", "101"]
    main(["train", "ppo-learn-state", "--env", MONTEZUMA, "--out", str(tmp_path), *flags])
    result = json.loads((tmp_path / "result.json").read_text())
    assert {"successes", "success_auc", "final_successes"} <= result.keys()
    assert result["best_step"] == result["steps"] >= 256
    assert set(result["curve"]["train_points"]) <= {None, 0}
    capsys.readouterr()
    main(["eval", str(tmp_path), "--json"])
    assert json.loads(capsys.readouterr().out) == {"split": "train", **result["scores"]["train"]}

    env = gym.make("Montezuma-Task1-v0", obs_type="ram")
    agent, (obs, _) = load(tmp_path, env), env.reset(seed=0)
    assert len({agent.act(obs) for _ in range(20)}) > 1
    assert len({agent.act(obs, deterministic=True) for _ in range(20)}) == 1
    with pytest.raises(InputError, match="with the run's env_options"):
        load(tmp_path, gym.make(MONTEZUMA))


def test_the_final_successes_are_those_of_exactly_the_final_steps():
    agent = start("ppo", "Montezuma-Task8-v0", final_steps=401)
    trained(agent, 1)
    agent.policy.env_actions = lambda obs, _: np.where(obs[:, 43] > 235, 5, 3)  # down the ladder, then right
    wins, step = [], agent.trainer.collector.step

    def counting(actions):
        wins.extend((result := step(actions)).rewards[result.moved])
        return result

    agent.trainer.collector.step = counting
    assert agent.final_metrics()["final_successes"] == sum(wins[:401]) > 0
