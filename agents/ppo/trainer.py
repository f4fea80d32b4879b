"""Proximal policy optimisation (Schulman et al., 2017), with the details of Stable-Baselines3's."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from torch import Tensor

from verbgym.agents.bonuses import Bonuses
from verbgym.agents.collector import Collector, Outcome, Step
from verbgym.agents.optimizer import make_optimizer
from verbgym.agents.policy import draw, to_host
from verbgym.agents.ppo.settings import PpoSettings
from verbgym.agents.protocol import Report, Tree
from verbgym.agents.settings import linear
from verbgym.agents.transfer import to_device

VALUE_WEIGHT, MAX_GRAD_NORM, ADAM_EPSILON = 0.5, 0.5, 1e-5
_METRICS = ("value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class Samples(NamedTuple):
    """Steps to learn from, as arrays or tensors."""

    columns: Any  # of the logits: the action taken
    log_probs: Any
    advantages: Any
    returns: Any
    log_priors: Any  # (N, actions), or (N, 0) without a prior


def advantages_of(steps: list[Step], values: np.ndarray, gamma: float, gae_lambda: float) -> np.ndarray:
    """(T, envs) generalised advantages, from the values of the T + 1 observations of each env.

    An env resets on the step after an ending, so the next value there is of the episode's last observation.
    """
    advantages, later = np.zeros_like(values[:-1]), np.zeros(values.shape[1])
    for t, step in reversed(list(enumerate(steps))):
        error = step.rewards + gamma * values[t + 1] * ~step.terminated - values[t]
        advantages[t] = later = (error + gamma * gae_lambda * later) * step.moved
    return advantages


def clipped_loss(ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """PPO's surrogate objective, negated."""
    return -torch.minimum(
        ratios * advantages, ratios.clamp(1 - clip_range, 1 + clip_range) * advantages
    ).mean()


class PpoTrainer:
    """Trains a `TextPolicy` or an `ArrayPolicy`. Every random draw is made on the host, from `rng`."""

    def __init__(
        self,
        policy: Any,
        ppo: PpoSettings,
        envs: VectorEnv,
        rng: np.random.Generator,
        prior_weight: float = 0.0,
    ) -> None:
        settings, self.prior_weight = ppo.update, prior_weight
        self.policy, self.settings, self.rng, self.bonuses = policy, settings, rng, Bonuses(ppo.bonuses, envs)
        self.optimizer = make_optimizer(
            settings.optimizer, policy, settings.learning_rate, MAX_GRAD_NORM, ADAM_EPSILON
        )
        self.collector = Collector(envs, int(rng.integers(2**31)), resumable=True)

    def step(self, progress: float) -> Report:
        """Play one rollout, and make PPO's epochs over it."""
        settings = self.settings
        self.optimizer.rate = linear(settings.learning_rate, settings.final_learning_rate, progress)
        stored, samples, outcomes = self.roll_out()
        losses, parts = [], max(1, round(len(stored) / settings.batch_size))
        for _ in range(settings.epochs):
            for chosen in np.array_split(self.rng.permutation(len(stored)), parts):
                losses.append(
                    self.update([stored[i] for i in chosen], Samples(*(a[chosen] for a in samples)))
                )
        metrics = dict(zip(_METRICS, torch.stack(losses).mean(dim=0).tolist(), strict=True))
        return Report(len(stored), [o.points for o in outcomes], sum(o.success for o in outcomes), metrics)

    def roll_out(self) -> tuple[list[Any], Samples, list[Outcome]]:
        """Return the stored observations of one rollout, their samples, and the episodes that ended."""
        stored, rows, steps, priors = [], [], [], []
        for _ in range(self.settings.rollout_steps):
            seen, columns, log_probs, values = self._decide()
            priors.append(self._prior())
            step = self.collector.step(self.policy.env_actions(self.collector.obs, columns))
            steps.append(replace(step, rewards=self.bonuses.rewards(step)))
            stored += list(seen)
            rows.append((columns, log_probs, values))
        columns, log_probs, values = map(np.array, zip(*rows, strict=True))
        every_value = np.vstack([values, self._decide()[-1]])
        advantages = advantages_of(steps, every_value, self.settings.gamma, self.settings.gae_lambda)
        moved = np.flatnonzero([step.moved for step in steps])
        parts = (a.ravel()[moved] for a in (columns, log_probs, advantages, advantages + values))
        samples = Samples._make([*parts, np.log(np.concatenate(priors)[moved] + 1e-12)])
        return [stored[i] for i in moved], samples, [outcome for step in steps for outcome in step.outcomes]

    def _prior(self) -> np.ndarray:
        if not self.prior_weight:
            return np.empty((self.settings.envs, 0), np.float32)
        return self.policy.by_column(self.collector.obs, self.collector.info["action_prior"])

    @torch.no_grad()
    def _decide(self) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        """For each env: what to store of its state, an action's column and log probability, and the value."""
        seen = self.policy.split(self.collector.obs)
        inputs, rows = self.policy.gather(seen)
        logits, values = self.policy.evaluate(to_device(inputs, self.policy.device))
        outputs = to_host(torch.cat([logits.log_softmax(dim=1), values[:, None]], dim=1))[rows]
        columns = draw(outputs[:, :-1], self.rng)
        return seen, columns, outputs[np.arange(len(columns)), columns], outputs[:, -1]

    def update(self, stored: list[Any], samples: Samples) -> Tensor:
        """Take one step, with one copy to the device and none back. Return the values of `_METRICS`."""
        if len(stored) > 1:
            centred = samples.advantages - samples.advantages.mean()
            samples = samples._replace(advantages=centred / (centred.std(ddof=1) + 1e-8))
        (inputs, rows), samples = to_device(
            (self.policy.gather(stored, self.rng), samples), self.policy.device
        )
        logits, values = (output.index_select(0, rows) for output in self.policy.evaluate(inputs))
        log_probs = logits.log_softmax(dim=1).clamp(min=-1e4)  # or a missing action's entropy would be nan
        log_ratios = log_probs.gather(1, samples.columns[:, None]).squeeze(1) - samples.log_probs
        ratios, clip_range = log_ratios.exp(), self.settings.clip_range
        value_loss = (values - samples.returns).square().mean()
        probs = logits.softmax(dim=1)
        regulariser = entropy_loss = (probs * log_probs).sum(dim=1).mean()
        if self.prior_weight:  # KL(policy, prior) is the negated entropy plus the cross entropy
            regulariser = regulariser - (probs * samples.log_priors[:, : probs.shape[1]]).sum(dim=1).mean()
        loss = clipped_loss(ratios, samples.advantages, clip_range) + VALUE_WEIGHT * value_loss
        self.optimizer.minimize(loss + (self.prior_weight or self.settings.entropy_weight) * regulariser)
        with torch.no_grad():
            clipped = ((ratios - 1).abs() > clip_range).float().mean()
            return torch.stack([value_loss, entropy_loss, (ratios - 1 - log_ratios).mean(), clipped])

    def count_successes(self, steps: int) -> int:
        """Play on for exactly `steps` env steps with no updates, and count the wins."""
        successes = 0
        while steps > 0:
            step = self.collector.step(self.policy.env_actions(self.collector.obs, self._decide()[1]))
            counted = step.moved.cumsum() <= steps
            successes += sum(bool(outcome.success and counted[outcome.env]) for outcome in step.outcomes)
            steps -= int(step.moved.sum())
        return successes

    def follow_policy(self) -> None:
        """PPO keeps no copy of its policy."""

    def state_dict(self) -> Tree:
        parts = {"weights": self.policy, "optimizer": self.optimizer, "collector": self.collector}
        state = {name: part.state_dict() for name, part in parts.items()}
        return {**state, **self.bonuses.state_dict(), "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: Tree) -> None:
        self.policy.load_state_dict(state["weights"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.bonuses.load_state_dict(state)
        if "collector" in state:
            self.collector.load_state_dict(state["collector"])
        else:
            self.collector.load_format_1(state["envs"], state.get("shaping"))
        self.rng.bit_generator.state = state["rng"]
