import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents.batch import Batch
from verbgym.agents.networks import GataNetwork, LinkingNetwork
from verbgym.agents.protocol import select
from verbgym.benchmarks.main import main
from verbgym.envs.cooking.levels import SEEDS
from verbgym.envs.registration import text_env_ids


def run(network, obs):
    return network(network.prepare(Batch.from_obs(obs)))


@pytest.mark.parametrize("kind", [LinkingNetwork, GataNetwork])
@pytest.mark.parametrize("env_id", text_env_ids())
def test_an_observation_is_read_alike_alone_and_in_a_batch(played, env_id, kind):
    envs, obs = played(env_id, tasks=[0, 1, 2])
    network = kind(envs.unwrapped.vocabulary, width=8, rounds=3)
    alone = torch.cat([run(network, select(obs, i)) for i in range(3)])
    assert len(alone) == obs["action_mask"].sum()
    torch.testing.assert_close(run(network, obs), alone, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", [LinkingNetwork, GataNetwork])
def test_weights_go_by_words_not_by_symbol_ids(kind, tmp_path):
    game = tmp_path / "games.json.gz"
    settings = ["--recipe", "3", "--take", "3", "--go", "6", "--open", "--cut", "--cook", "--split", "train"]
    main(["make-games", *settings, "--seeds", str(SEEDS["train"][0]), "--out", str(game)])
    few, many = gym.make("TextWorldCooking-D4-v0", games=game), gym.make("TextWorldCooking-D4-v0")
    assert few.unwrapped.vocabulary != many.unwrapped.vocabulary
    trained, loaded = (kind(env.unwrapped.vocabulary, width=8, rounds=2) for env in (few, many))
    loaded.load_state_dict(trained.state_dict())
    first = {"options": {"task": 0}}
    torch.testing.assert_close(run(trained, few.reset(**first)[0]), run(loaded, many.reset(**first)[0]))


def test_turning_the_map_turns_the_scores_of_going():
    env = gym.make("TextWorldCooking-D3-v0")
    ids = env.unwrapped.vocabulary.ids
    turn = np.arange(len(ids))
    for before, after in [("north", "east"), ("east", "south"), ("south", "west"), ("west", "north")]:
        turn[ids[before]], turn[ids[f"{before}_of"]] = ids[after], ids[f"{after}_of"]
    obs, info = next(
        start
        for start in (env.reset(options={"task": task}) for task in range(100))
        if sum(action.startswith("go ") for action in start[1]["actions"]) > 2
    )
    network = LinkingNetwork(env.unwrapped.vocabulary, width=16)
    hidden = run(network, obs)
    torch.testing.assert_close(
        hidden, run(network, obs | {key: turn[obs[key]] for key in ("triplets", "actions")})
    )
    ways = [i for i, action in enumerate(info["actions"]) if action.startswith("go ")]
    assert not torch.allclose(hidden[ways[0]], hidden[ways[1]])


def test_look_alikes_differ_only_by_the_instruction():
    env = gym.make("VirtualHomeTidy-D1-v0")
    network = LinkingNetwork(env.unwrapped.vocabulary, width=16, rounds=1)

    def facts(name):
        own = [triplet for triplet in info["triplets"] if name in triplet]
        return name.split("-")[0], {tuple(part.replace(name, "it") for part in triplet) for triplet in own}

    for task in range(env.unwrapped.num_tasks):
        obs, info = env.reset(options={"task": task})
        goal, names = info["instruction"].split()[1], [action.split()[1] for action in info["actions"]]
        if len(twins := [name for name in names if name != goal and facts(name) == facts(goal)]) >= 2:
            break
    wanted, first, second = run(network, obs)[[names.index(name) for name in [goal, *twins[:2]]]]
    assert torch.allclose(first, second, atol=1e-6)
    assert not torch.allclose(wanted, first, atol=1e-3)
