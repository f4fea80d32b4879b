"""Collects episodes, replays them, and trains a critic against its target copy."""

import copy
import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from verbgym.agents.batch import Batch
from verbgym.agents.networks import Network, make_network
from verbgym.agents.neural import NeuralAgent
from verbgym.agents.offpolicy.episodes import Episode, Rollout
from verbgym.agents.offpolicy.exploration import even_over_kinds
from verbgym.agents.offpolicy.optimizer import Optimizer
from verbgym.agents.offpolicy.receipts import PLAIN_ENVS, PLAIN_SAMPLES, Receipts
from verbgym.agents.offpolicy.replay import Replay, Sample
from verbgym.agents.protocol import MakeEnvs, Report, Tree
from verbgym.agents.settings import LearnerSettings, between

Metrics = dict[str, Tensor]


class Judgement(NamedTuple):
    hidden: Tensor  # (all actions, width)
    q: Tensor  # (all actions,)


class Critic(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.head = network, nn.Linear(network.width, 1)

    def forward(self, inputs: Any) -> Judgement:
        hidden = self.network(inputs)
        return Judgement(hidden, self.head(hidden).squeeze(1))

    def judge(self, batch: Batch, rng: np.random.Generator | None = None) -> Judgement:
        return self(self.network.prepare(batch, rng))


def critic_loss(q: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (weights * functional.huber_loss(q, targets, reduction="none")).mean()


class Learner(NeuralAgent):
    """An agent says what it prefers, what a next state is worth, and what an update does."""

    settings_type = LearnerSettings

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        with self.seeded():
            self.critic = Critic(make_network(self.settings, self.vocabulary)).to(self.device)
        self.model["critic"] = self.critic

    @abstractmethod
    def next_values(self, batch: Batch, online: Judgement, target_q: Tensor) -> Tensor:
        """(B,): what the critic bootstraps from."""

    @abstractmethod
    def update(self, sample: Sample) -> tuple[Tensor, Metrics]:
        """Train on one sample, and return its TD errors. Nothing here is copied to the host."""

    def columns(self, batch: Batch) -> dict[str, Tensor]:
        return super().columns(batch) | {"q": self.critic.judge(batch).q}

    def start_training(self, make_envs: MakeEnvs) -> None:
        settings = self.settings
        self.target = copy.deepcopy(self.critic).requires_grad_(False)
        self.optimizer = Optimizer(
            self.critic, settings.learning_rate, settings.max_grad_norm, settings.optimizer
        )
        self.replay = Replay(settings)
        self.receipts = Receipts(self.vocabulary) if settings.receipts else None
        # Env i takes the seed plus i, so runs with neighbouring seeds would share most of their tasks.
        self.rollout = Rollout(make_envs(settings.envs), int(self.rng.integers(2**31)), self.receipts)
        self.counts = {"ticks": 0, "updates": 0, "copies": 0}
        self.parts: dict[str, Any] = {
            "model": self.model,
            "target": self.target,
            "optimizer": self.optimizer,
            "replay": self.replay,
            "rollout": self.rollout,
        }
        """Everything that a checkpoint holds, each with `state_dict` and `load_state_dict`."""

    def train_step(self, progress: float) -> Report:
        epsilon = self.annealed(1.0, self.settings.epsilon_end, progress)
        random = self.rng.random(self.settings.envs) < epsilon
        batch = self.rollout.batch
        if self.receipts:
            batch = self.receipts.remove(batch, np.arange(len(batch)) >= len(batch) * (1 - PLAIN_ENVS))
        steps, episodes = self.rollout.step(self.explore(batch, random), random)
        for episode in episodes:
            self.remember(episode)
        metrics = {"epsilon": epsilon}
        if progress >= self.settings.warmup and self.replay.step_count:
            self.counts["ticks"] += 1
            metrics |= {name: value.item() for name, value in self.learn(progress).items()}
        return Report(steps, [e.points for e in episodes], sum(e.success for e in episodes), metrics)

    def explore(self, batch: Batch, random: np.ndarray) -> np.ndarray:
        """The agent's own choice, or where `random` is set any of the actions that it allows."""
        preferences = self.host_preferences(batch)
        logits = np.where(preferences > -np.inf, 0.0, -np.inf)
        if self.settings.explore_by_kind:
            logits = even_over_kinds(batch, logits == 0)
        return np.where(random, self.draw(logits), self.choose(preferences))

    def remember(self, episode: Episode) -> None:
        if (
            sum(episode.rewards) / len(episode.rewards)
            >= self.settings.episode_filter * self.replay.mean_reward
        ):
            self.replay.add(episode)

    def learn(self, progress: float) -> Metrics:
        """The updates that follow one step of the vector env."""
        settings, outcomes = self.settings, []
        metrics: Metrics = {}
        self.optimizer.set_rate(between(settings.learning_rate, settings.final_learning_rate, progress))
        beta = between(settings.importance_start, 1.0, progress)
        for _ in range(self.due(settings.updates)):
            sample = self.replay.sample(settings.batch_size, self.rng, beta)
            if self.receipts:
                plain = self.rng.random(settings.batch_size) < PLAIN_SAMPLES
                sample = replace(sample, states=self.receipts.remove(sample.states, plain))
            errors, metrics = self.update(sample)
            outcomes.append((sample.slots, errors))
            self.counts["updates"] += 1
            self._copy_targets_if_due(progress)
        for slots, errors in outcomes:
            self.replay.set_errors(slots, errors.cpu().numpy())
        return metrics

    def td_targets(self, sample: Sample) -> Tensor:
        with torch.no_grad():
            inputs = self.critic.network.prepare(sample.next_states)
            values = self.next_values(sample.next_states, self.critic(inputs), self.target(inputs).q)
            return self.tensor(sample.returns) + self.tensor(sample.discounts) * values

    def update_critic(self, sample: Sample, q: Tensor, targets: Tensor) -> tuple[Tensor, Metrics]:
        loss = critic_loss(q, targets, self.tensor(sample.weights))
        self.optimizer.minimize(loss)
        return q.detach() - targets, {"critic_loss": loss.detach(), "q": q.detach().mean()}

    def copy_targets(self) -> None:
        self.target.load_state_dict(self.critic.state_dict())

    def _copy_targets_if_due(self, progress: float) -> None:
        if self.settings.target_copies:
            copies = math.floor(progress * self.settings.target_copies)
        else:
            copies = self.counts["updates"] // self.settings.target_updates
        if copies > self.counts["copies"]:
            self.counts["copies"] = copies
            self.copy_targets()

    def due(self, rate: float) -> int:
        """How often something that happens `rate` times for each step of the vector env happens now."""
        return math.floor(self.counts["ticks"] * rate) - math.floor((self.counts["ticks"] - 1) * rate)

    def annealed(self, start: float, end: float, progress: float) -> float:
        return between(start, end, progress / self.settings.anneal)

    def set_weights(self, weights: Tree) -> None:
        super().set_weights(weights)
        if hasattr(self, "target"):  # a return to the best weights, in training
            self.target.load_state_dict(self.critic.state_dict())

    def get_checkpoint(self) -> Tree:
        parts = {name: part.state_dict() for name, part in self.parts.items()}
        return {"parts": parts, "counts": self.counts, "rng": self.rng.bit_generator.state}

    def set_checkpoint(self, checkpoint: Tree) -> None:
        for name, part in self.parts.items():
            part.load_state_dict(checkpoint["parts"][name])
        self.counts, self.rng.bit_generator.state = checkpoint["counts"], checkpoint["rng"]
