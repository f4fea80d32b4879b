"""Tianshou's DQN learns to cook, and chooses only among the available actions."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork
from verbgym.wrappers import NumericInfo

ENVS = 16


def make_env(split):
    """Tianshou finds a mask under the key `mask`, and gives the network what is under `obs`."""
    env = NumericInfo(gym.make("TextWorldCooking-D1-v0", split=split))
    space = gym.spaces.Dict(obs=env.observation_space, mask=env.observation_space["action_mask"])
    return gym.wrappers.TransformObservation(env, lambda obs: {"obs": obs, "mask": obs["action_mask"]}, space)


class QNetwork(nn.Module):
    """An index means another command in each state, so each available command is scored from its words."""

    def __init__(self, vocabulary):
        super().__init__()
        self.network = LinkingNetwork(vocabulary, width=32, rounds=2, mention_dropout=1.0)
        self.head = nn.Linear(32, 1)

    def forward(self, obs, state=None, info=None):
        values = self.head(self.network(self.network.prepare(Batch.from_obs(obs))))[:, 0]
        mask = torch.as_tensor(obs["action_mask"], dtype=torch.bool)
        return torch.zeros(mask.shape).masked_scatter(mask, values), state


def valid_points(policy):
    envs = DummyVectorEnv([lambda: make_env("valid")] * 20)
    envs.seed(0)
    return Collector(policy, envs).collect(n_episode=20, reset_before_collect=True).returns.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to share out
    torch.manual_seed(args.seed)
    np.random.seed(args.seed)  # noqa: NPY002

    env, envs = make_env("train"), DummyVectorEnv([lambda: make_env("train")] * ENVS)
    envs.seed(args.seed)
    policy = DiscreteQLearningPolicy(model=QNetwork(env.unwrapped.vocabulary), action_space=env.action_space)
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=3e-3), gamma=0.8, target_update_freq=25)
    buffer = VectorReplayBuffer(args.steps, ENVS)
    print(f"before training: {valid_points(policy):.2f} of 4 points on valid")
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
            training_fn=lambda epoch, step: policy.set_eps_training(max(0.1, 1 - 2 * step / args.steps)),
            max_epochs=1,
            epoch_num_steps=args.steps,
            collection_step_num_env_steps=2 * ENVS,
            update_step_num_gradient_steps_per_sample=1 / ENVS,
            batch_size=64,
            verbose=False,
            show_progress=False,
        )
    )
    print(f"after training: {valid_points(policy):.2f} of 4 points on valid")
