"""Advantage actor-critic in plain PyTorch, on the native vector env."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork

ENV = "verbgym.envs:TextWorldCooking-D1-v0"
ENVS, ROLLOUT, GAMMA, ENTROPY_WEIGHT = 64, 4, 0.9, 0.02


class ActorCritic(nn.Module):
    def __init__(self, vocabulary):
        super().__init__()
        # Hiding the names that the instruction mentions teaches "take the ingredient", not "take the carrot".
        self.network = LinkingNetwork(vocabulary, width=32, rounds=2, mention_dropout=1.0)
        self.heads = nn.Linear(32, 2)

    def forward(self, obs, rng):
        batch = Batch.from_obs(obs)
        logits, values = self.heads(self.network(self.network.prepare(batch, rng))).unbind(dim=1)
        policy = torch.distributions.Categorical(logits=batch.pad(logits, -1e8), validate_args=False)
        return policy, (policy.probs.detach() * batch.pad(values)).sum(dim=1)


def train(model, envs, steps, rng):
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3, fused=True)
    obs, _ = envs.reset(seed=int(rng.integers(2**31)))
    for _ in range(steps // (ENVS * ROLLOUT)):
        rollout = []
        for _ in range(ROLLOUT):
            policy, value = model(obs, rng)
            actions = policy.sample()
            obs, rewards, terminated, truncated, _ = envs.step(actions.numpy())
            discounts = GAMMA * ~(terminated | truncated)  # for brevity, a time-out ends the return too
            rollout.append((policy, value, actions, torch.tensor(rewards), torch.tensor(discounts)))

        with torch.no_grad():
            _, returns = model(obs, rng)
        loss = 0
        for policy, value, actions, rewards, discounts in reversed(rollout):
            returns = rewards + discounts * returns
            advantage = returns - value
            gain = advantage.detach() * policy.log_prob(actions) + ENTROPY_WEIGHT * policy.entropy()
            loss += (0.5 * advantage**2 - gain).mean() / ROLLOUT
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()


@torch.no_grad()
def success_rate(model, split, rng):
    """Five episodes of each of the split's 20 tasks."""
    envs = gym.make_vec(ENV, 100, split=split)
    obs, _ = envs.reset(seed=0, options={"task": np.arange(100) % envs.num_tasks})
    playing, won = np.ones(100, bool), np.zeros(100, bool)
    while playing.any():
        obs, _, terminated, truncated, info = envs.step(model(obs, rng)[0].sample().numpy())
        won |= playing & info["is_success"]
        playing &= ~(terminated | truncated)
    return won.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to share out
    torch.manual_seed(args.seed)
    rng = np.random.default_rng(args.seed)

    envs = gym.make_vec(ENV, ENVS, autoreset_mode="SameStep")
    model = ActorCritic(envs.vocabulary)
    print(f"before training: wins {success_rate(model, 'valid', rng):.0%} of valid")
    train(model, envs, args.steps, rng)
    print(f"after training: wins {success_rate(model, 'valid', rng):.0%} of valid")
