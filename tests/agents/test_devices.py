"""Every agent on a second device: the simulated one, and a CUDA GPU where there is one."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from simulated_device import DEVICE, traffic

from verbgym.agents.learn.fitting import fit_learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.agents.transfer import to_device
from verbgym.benchmarks import evaluate

D1 = "TextWorldCooking-D1-v0"
DEVICES = [
    DEVICE,
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]
OFF_POLICY = ["gata", "gata-trufll", "gata-csm", "gata-saycan", "gata-kl", "mipo"]


def test_arrays_of_all_types_travel_in_one_copy():
    tree = (
        np.array([True, False, True]),
        (np.arange(6, dtype=np.int32).reshape(2, 3).T, None, 7),
        np.ones(0),
        np.float32([0.5]),
    )
    with traffic() as counts:
        flags, (numbers, nothing, seven), empty, half = to_device(tree, DEVICE)
    assert counts["to device"] == 1 and numbers.device.type == DEVICE
    assert (flags.tolist(), numbers.tolist(), half.tolist()) == (
        [True, False, True],
        [[0, 3], [1, 4], [2, 5]],
        [0.5],
    )
    assert (nothing, seven, empty.shape) == (None, 7, (0,))


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("name", "env", "changes"),
    [
        *((name, D1, {}) for name in [*OFF_POLICY, "ppo", "ppo-learn", "ppo-learn-state"]),
        ("mipo", "VirtualHomeTidy-D1-v0", {"target_kl": 1.0}),
        ("mipo", "TextWorldCooking-Reworded-v0", {"routes": True, "keeping_bonus": 0.3}),
        ("ppo", "TextWorldCooking-Reworded-v0", {"routes": True, "keeping_bonus": 0.3}),
        ("mipo", D1, {"preset": "paper", "rounds": 1}),
        ("ppo", "CartPole-v1", {"tasks": {}, "width": 32, "rounds": 3}),
    ],
)
def test_trains_resumes_and_is_scored_on_a_device(trainee, train, tmp_path, device, name, env, changes):
    if "learn" in name:
        fit_learn(env, tmp_path / "learn", FitSettings(encoder="scratch", state="state" in name, updates=1))
        changes = {"learn": str(tmp_path / "learn")}
    on_policy = name.startswith("ppo")
    changes = changes | (
        {"epochs": 1, "batch_size": 128} if on_policy else {"target_updates": 2, "updates": 0.5}
    )
    agent = trainee(name, env, device=device, **changes)
    reports = train(agent, 300 if on_policy else 850, end=0.0) + train(agent, 100, start=0.1, end=0.2)
    assert sum(sum(report.points) for report in reports) > 0
    save_tree(tmp_path / "state", agent.get_checkpoint())
    expected = train(agent, 60, start=0.5)
    assert any("loss" in key for report in expected for key in report.metrics)

    resumed = trainee(name, env, device=device, **changes)
    resumed.set_checkpoint(load_tree(tmp_path / "state"))
    assert train(resumed, 60, start=0.5) == expected or device != DEVICE  # a GPU sums in any order

    save_tree(tmp_path / "weights", agent.get_weights())
    single = gym.make(env, max_episode_steps=3, **changes.get("tasks", {"train_games": 1}))
    on_cpu, away = (type(agent)(agent.settings, single, device=place) for place in ("cpu", device))
    obs, _ = single.reset(seed=0)
    for loaded in (on_cpu, away):
        loaded.set_weights(load_tree(tmp_path / "weights"))
    for column, values in on_cpu.explain(obs).items():
        assert away.explain(obs)[column] == pytest.approx(values, abs=1e-3 if device == DEVICE else 0.05)
    assert evaluate(away, single, episodes=1).episodes == 1


def test_the_prior_alone_acts_on_a_device(trainee):
    obs, _ = gym.make(D1, train_games=1).reset(seed=0)
    on_cpu, away = (trainee("lm-prior", device=device).explain(obs)["policy"] for device in ("cpu", DEVICE))
    assert away == pytest.approx(on_cpu, abs=1e-4)


@pytest.mark.parametrize("network", ["linking", "gata"])
@pytest.mark.parametrize("name", ["gata", "gata-trufll", "mipo"])
def test_an_update_makes_one_copy_to_the_device_and_none_back(trainee, train, name, network):
    agent = trainee(name, network=network, rounds=1, batch_size=8, device=DEVICE)
    train(agent, 850, end=0.0)
    trainer, drawn = agent.trainer, agent.rng.bit_generator.state
    trainer.prepare(0, 0.5)  # the LM reads each string once
    agent.rng.bit_generator.state = drawn
    with traffic() as counts:
        trainer.update(trainer.prepare(0, 0.5))
    assert (counts["to device"], counts["to host"]) == (1, 0)


def test_so_does_an_update_of_ppo(trainee):
    trainer = trainee("ppo", rollout_steps=2, device=DEVICE).trainer
    stored, samples, _ = trainer.roll_out()
    with traffic() as counts:
        trainer.update(stored, samples)
    assert (counts["to device"], counts["to host"]) == (1, 0)
