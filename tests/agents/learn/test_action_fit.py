import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents.learn.fitting import fit_learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.learn.symbols import SymbolReader
from verbgym.wrappers.trajectories import Trajectories

COOKING = "TextWorldCooking-D2-v0"


def test_an_action_fits_when_the_instruction_asks_for_all_its_parts(tmp_path):
    pytest.importorskip("ale_py")
    told = {"go left": [4], "go right": [3], "go down": [5], "hop left": [12, 4], "go down and left": [5, 4]}
    lines = [json.dumps({"instruction": text, "actions": moves * 10}) for text, moves in told.items()]
    (tmp_path / "told.jsonl").write_text("\n".join(lines * 10))
    settings = FitSettings(str(tmp_path / "told.jsonl"), encoder="scratch", updates=80)
    model = fit_learn("Montezuma-Task1-v0", tmp_path / "model", settings)
    progress = Trajectories(gym.make("Montezuma-Task1-v0"))
    fit = model.bind_fit(progress)
    for text, fitting in {"go right": [3], "hop left": [1, 4, 12], "go down and left": [4, 5, 9]}.items():
        progress.begin(0, text)
        assert np.flatnonzero(fit(progress)[0] > 0.6).tolist() == fitting


@torch.no_grad()
def test_the_fit_of_each_command_is_the_networks_own_judgement_of_it(tmp_path):
    with torch.enable_grad():
        model = fit_learn(COOKING, tmp_path, FitSettings(encoder="scratch", updates=20))
    envs, rng = gym.make_vec(COOKING, 3), np.random.default_rng(0)
    progress, (obs, _) = Trajectories(envs), envs.reset(seed=0)
    fit, vocabulary, network = model.bind_fit(progress), progress.vocabulary, model.network
    reader = SymbolReader(model.card.symbols, vocabulary)
    for _ in range(12):
        progress.instructions = [vocabulary.join(row) for row in obs["instruction"].tolist()]
        progress.commands = obs["actions"]
        for text, commands, found in zip(progress.instructions, obs["actions"], fit(progress), strict=True):
            counts = [np.bincount(row[row > 0], minlength=len(vocabulary)) for row in commands if row[0]]
            inputs = reader.actions(np.array([c / c.sum() for c in counts]), [text] * len(counts))
            encoded = network.encoder(network.encoder.prepare([text] * len(counts)))
            odds = network(torch.from_numpy(inputs), encoded).exp().clamp(max=1)
            assert found == pytest.approx(np.pad(odds, (0, len(found) - len(odds))), abs=1e-4)
        obs = envs.step(rng.integers(obs["action_mask"].sum(axis=1).clip(1)))[0]
