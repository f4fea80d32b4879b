"""The scripts in examples/, on small budgets, and what docs/your-code.md promises about them."""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from verbgym.agents import load
from verbgym.benchmarks.main import main

EXAMPLES = Path(__file__).parents[1] / "examples"
D1 = "TextWorldCooking-D1-v0"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_script(name, *args):
        monkeypatch.setattr(sys, "argv", [name, *map(str, args)])
        names = runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out, names

    return run_script


def test_every_example_has_a_test():
    assert {f"test_{script.stem}" for script in EXAMPLES.glob("*.py")} <= globals().keys()


@pytest.mark.slow
def test_sb3_stock(run):
    out, _ = run("sb3_stock.py", "--steps", 128, "--workers", 1)
    assert re.findall(r"(\w+): \d\.\d\d points", out) == ["PPO", "DQN", "MaskablePPO"]


def test_sb3_guidance(run):
    pytest.importorskip("minigrid")
    out, names = run(
        "sb3_guidance.py", "--env", "minigrid:BabyAI-GoToObjS4-v0", "--steps", 1, "--updates", 60
    )
    assert len(re.findall(r"PPO.*: [1-9]\d* successes", out)) == 2
    env = names["make_env"]("minigrid:BabyAI-GoToObjS4-v0", names["model"])
    prior = env.reset(seed=0)[1]["action_prior"]
    assert prior[:3].min() > 2 * prior[3:].max()  # the bot only turns and walks


@pytest.mark.parametrize("name", ["PPO", "DQN", "MaskablePPO"])
def test_stock_algorithms_on_plain_make(name):
    import sb3_contrib
    import stable_baselines3

    algorithm = getattr(stable_baselines3, name, sb3_contrib.MaskablePPO)
    options = {"buffer_size": 200} if name == "DQN" else {"n_steps": 64, "n_epochs": 1}
    invalid = []

    def note(variables, _):
        invalid.append(variables["infos"][0]["invalid_action"])
        return True

    algorithm("MultiInputPolicy", gym.make(D1), seed=0, **options).learn(128, note)
    assert len(invalid) == 128
    assert name != "MaskablePPO" or not any(invalid)


def test_sb3_candidates(run):
    import torch
    from sb3_contrib import MaskablePPO

    from verbgym.agents.ppo import CandidatePolicy

    out, names = run("sb3_candidates.py", "--steps", 1024)
    assert "of 4 points" in out
    policy = names["model"].policy
    policy.save("policy.pt")
    obs, _ = gym.make_vec(D1, 16).reset(seed=0)

    def probabilities(policy):
        policy.set_training_mode(False)
        return policy.get_distribution(policy.obs_to_tensor(obs)[0]).distribution.probs

    for loaded in (MaskablePPO.load("candidates.zip").policy, CandidatePolicy.load("policy.pt")):
        assert torch.equal(probabilities(loaded), probabilities(policy))
        assert np.array_equal(*(one.predict(obs, deterministic=True)[0] for one in (loaded, policy)))
    assert MaskablePPO.load("candidates.zip", gym.make(D1), n_steps=128).learn(128).num_timesteps == 128


@pytest.mark.slow
def test_plain_pytorch(run):
    out, _ = run("plain_pytorch.py", "--steps", 60_000)
    before, after = map(int, re.findall(r"(\d+)%", out))
    assert after > before + 30


def test_own_agent(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copy(EXAMPLES / "own_agent.py", tmp_path)
    flags = ["--env", D1, "--out", "run", "--steps", "10000", "--validations", "1", "--gamma", "0.75"]
    main(["train", "own_agent:WordAgent", *flags])
    assert json.loads(Path("run/config.json").read_text())["settings"]["gamma"] == 0.75
    capsys.readouterr()
    main(["eval", "run", "--split", "valid", "--json"])
    score = json.loads(capsys.readouterr().out)
    assert score["episodes"] == 200
    assert score["success_rate"] > 0.5


@pytest.mark.slow
def test_recurrent_agent(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    flags = ["--env", D1, "--observability", "partial", "--steps", "40000", "--validations", "1"]
    main(["train", "recurrent_agent:RecurrentAgent", *flags, "--out", str(tmp_path)])
    assert json.loads((tmp_path / "result.json").read_text())["scores"]["valid"]["success_rate"] > 0.8

    env = gym.make(D1, observability="partial")
    agent, (obs, _) = load(tmp_path, env), env.reset(seed=0)
    agent.act(obs, deterministic=True)
    first = agent.memory.clone()
    agent.act(obs, deterministic=True)
    assert not agent.memory.equal(first)
    agent.reset()
    agent.act(obs, deterministic=True)
    assert agent.memory.equal(first)


def test_llm_agent(run, tiny_lms, tmp_path):
    folder = shutil.copytree(tiny_lms["decoder"], tmp_path / "chat")
    (folder / "chat_template.jinja").write_text("{{ messages[0].content }}")
    out, _ = run("llm_agent.py", "--model", folder, "--steps", 2)
    assert out.count(" -> ") == 2
    assert out.endswith("of 4 points\n")


def test_wrappers_tour(run, tiny_lms):
    out, _ = run("wrappers_tour.py", "--lm", tiny_lms["encoder"])
    plain, gata, _, partial = np.array(re.findall(r"(\d+) triplets, (\d+) actions", out), int)
    assert partial[0] < plain[0]
    assert gata[1] < plain[1]


def test_offline_data(run, tmp_path, monkeypatch):
    pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    out, _ = run("offline_data.py", "--episodes", 2)
    assert out.startswith("2 episodes")
    assert out.endswith("eat meal: 1\n")


@pytest.mark.slow
def test_llm_finetune(run, tiny_chat_model, tmp_path):
    from safetensors.torch import load_file

    out, _ = run(
        "llm_finetune.py", "--model", tiny_chat_model, "--updates", 2, "--episodes", 2, "--max-steps", 2
    )
    assert re.findall(r"(\w+): \d\.\d\d of 4 points on test", out) == ["random", "before", "after"]
    tuned = tmp_path / "runs" / "llm-finetune" / "model"
    before, after = (load_file(folder / "model.safetensors") for folder in (tiny_chat_model, tuned))
    assert {name.split(".")[2] for name in before if not before[name].equal(after[name])} == {"1"}


@pytest.mark.slow
def test_llm_grpo(run, tiny_chat_model, monkeypatch):
    pytest.importorskip("trl")
    # The simulated device of other tests counts as torch's accelerator, and has no cache to empty.
    monkeypatch.setattr("torch.accelerator.empty_cache", lambda: None)
    _, names = run(
        "llm_grpo.py", "--model", tiny_chat_model, "--warm-up", 150, "--warm-up-rate", 0.02, "--steps", 2
    )
    steps = names["trainer"].state.log_history[:-1]
    assert len(steps) == 2 and any(
        step["tools/call_frequency"] > step["tools/failure_frequency"] for step in steps
    )


@pytest.mark.slow
def test_torchrl_ppo(run):
    pytest.importorskip("torchrl")
    out, names = run("torchrl_ppo.py", "--steps", 512)
    assert len(re.findall(r"\d\.\d\d of 4 points", out)) == 2
    assert names["rollout"]["action_mask"].gather(-1, names["rollout"]["action"][..., None]).all()


@pytest.mark.slow
def test_tianshou_dqn(run):
    pytest.importorskip("tianshou")
    out, names = run("tianshou_dqn.py", "--steps", 512)
    assert len(re.findall(r"\d\.\d\d of 4 points", out)) == 2
    steps, _ = names["buffer"].sample(0)
    assert len(steps) == 512 and not steps.info.invalid_action.any()
