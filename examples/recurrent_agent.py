"""An agent with memory: actor-critic with a GRU over the actions that it has taken. From this folder:

verbgym train recurrent_agent:RecurrentAgent --env TextWorldCooking-D1-v0 --observability partial
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from verbgym.agents import Agent, Report, Settings
from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork
from verbgym.envs.snapshots import restore_envs, save_envs


@dataclass(frozen=True)
class RecurrentSettings(Settings):
    steps: int | None = 100_000
    """The budget in env steps."""
    validations: int = 5
    """How often the run is scored on `valid`."""
    envs: int = 48
    """How many episodes are played side by side."""
    rollout: int = 5
    """The steps between updates, which is also how far back the gradient reaches through the memory."""
    width: int = 32
    rounds: int = 2
    learning_rate: float = 5e-3
    gamma: float = 0.9
    entropy_weight: float = 0.02


class Model(nn.Module):
    def __init__(self, vocabulary, width, rounds):
        super().__init__()
        self.network = LinkingNetwork(vocabulary, width=width, rounds=rounds, mention_dropout=1.0)
        self.gru, self.recall, self.heads = (
            nn.GRUCell(width, width),
            nn.Linear(width, width),
            nn.Linear(width, 2),
        )

    def forward(self, obs, memory, rng, deterministic=False):
        """Choose an action in each env. Return the policy, the value, the actions and the next memory."""
        batch = Batch.from_obs(obs)
        vectors = self.network(self.network.prepare(batch, rng))  # (all actions, width)
        gates = 1 + self.recall(memory).tanh()  # the memory scales each feature of the actions
        logits, values = self.heads(vectors * gates[batch.owners]).unbind(dim=1)
        policy = torch.distributions.Categorical(logits=batch.pad(logits, -1e8), validate_args=False)
        value = (policy.probs.detach() * batch.pad(values)).sum(dim=1)
        noise = 0 if deterministic else rng.gumbel(size=policy.logits.shape)
        actions = (policy.logits.detach().cpu().numpy() + noise).argmax(axis=1)
        return policy, value, actions, self.gru(vectors[batch.first_actions + actions], memory)


class RecurrentAgent(Agent):
    settings_type = RecurrentSettings
    samples = True

    def __init__(self, settings, env, seed=0, device="cpu"):
        super().__init__(settings, env, seed, device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.model = Model(env.unwrapped.vocabulary, settings.width, settings.rounds).to(device)
        self.reset()

    def blank(self, count):
        return torch.zeros(count, self.settings.width, device=self.device)

    def reset(self):
        self.memory = self.blank(1)

    def reset_batch(self, beginning):
        """Evaluation plays many episodes side by side, so the memory has a row for each env."""
        if len(self.memory) != len(beginning):
            self.memory = self.blank(len(beginning))
        self.memory[beginning] = 0

    def act(self, obs, deterministic=False):
        rows = {key: value[None] for key, value in obs.items()}
        return int(self.act_batch(rows, np.ones(1, bool), deterministic)[0])

    @torch.no_grad()
    def act_batch(self, obs, active, deterministic=False):
        obs, actions = {key: value[active] for key, value in obs.items()}, np.zeros(len(active), np.int64)
        *_, actions[active], self.memory[active] = self.model(
            obs, self.memory[active], self.rng, deterministic
        )
        return actions

    def start_training(self, make_envs):
        self.optimizer = torch.optim.Adam(self.model.parameters(), self.settings.learning_rate)
        self.envs = make_envs(self.settings.envs, autoreset_mode="SameStep")
        self.obs, _ = self.envs.reset(seed=int(self.rng.integers(2**31)))
        # Validation comes in the middle of the training episodes, so they have a memory of their own.
        self.training_memory = self.blank(self.settings.envs)

    def train_step(self, progress):
        """Play a few steps in every env, and learn from them."""
        settings, memory, rollout, points, successes = self.settings, self.training_memory, [], [], 0
        for _ in range(settings.rollout):
            policy, value, actions, memory = self.model(self.obs, memory, self.rng)
            self.obs, rewards, terminated, truncated, info = self.envs.step(actions)
            ended = terminated | truncated  # for brevity, a time-out ends the return too
            actions, rewards, going = (
                torch.as_tensor(x, device=self.device) for x in (actions, rewards, ~ended)
            )
            memory = memory * going[:, None]
            rollout.append((policy, value, actions, rewards.float(), going))
            if ended.any():
                points += info["final_info"]["score"][ended].tolist()
                successes += int(info["final_info"]["is_success"][ended].sum())
        self.training_memory = memory.detach()

        with torch.no_grad():
            returns = self.model(self.obs, memory, self.rng)[1]
        loss = 0
        for policy, value, actions, rewards, going in reversed(rollout):
            returns = rewards + settings.gamma * going * returns
            advantage = returns - value
            gain = advantage.detach() * policy.log_prob(actions) + settings.entropy_weight * policy.entropy()
            loss += (0.5 * advantage**2 - gain).mean() / settings.rollout
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        return Report(settings.envs * settings.rollout, points, successes, {"loss": loss.item()})

    def get_weights(self):
        return self.model.state_dict()

    def set_weights(self, weights):
        self.model.load_state_dict(weights)

    def get_checkpoint(self):
        return {
            "weights": self.get_weights(),
            "optimizer": self.optimizer.state_dict(),
            "rng": self.rng.bit_generator.state,
            "memory": self.training_memory,
            "envs": save_envs(self.envs),  # None if a wrapper is not verbgym's
        }

    def set_checkpoint(self, checkpoint):
        self.set_weights(checkpoint["weights"])
        self.optimizer.load_state_dict(checkpoint["optimizer"])
        self.rng.bit_generator.state = checkpoint["rng"]
        if checkpoint["envs"] is not None:
            self.obs, _ = restore_envs(self.envs, checkpoint["envs"])
            self.training_memory = checkpoint["memory"].to(self.device)
