"""Collects episodes, replays them, and trains a critic against its target copy."""

import copy
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from verbgym.agents.batch import Batch, State, distinct
from verbgym.agents.offpolicy.episodes import Episode, Rollout
from verbgym.agents.offpolicy.exploration import even_over_kinds
from verbgym.agents.offpolicy.policies import QPolicy
from verbgym.agents.offpolicy.receipts import PLAIN_ENVS, PLAIN_SAMPLES, Receipts
from verbgym.agents.offpolicy.replay import Replay, Sample
from verbgym.agents.optimizer import make_optimizer
from verbgym.agents.policy import Inputs, TorchAgent, draw
from verbgym.agents.prior.adaptation import Adaptation
from verbgym.agents.protocol import MakeEnvs, Report, Tree
from verbgym.agents.settings import linear
from verbgym.agents.transfer import to_device

Metrics = dict[str, Tensor]
_LONGEST_PERIOD = 32  # steps of the vector env, so that a run can be stopped and logged in time


class Minibatch(NamedTuple):
    """What one update fits, on the device."""

    slots: np.ndarray  # (B,) in the replay
    states: Inputs
    actions: Tensor  # (B, 1): the column of the action that was taken
    weights: Tensor  # (B,): importance weights
    targets: Tensor  # (B,)
    prior: Any = None
    """The prior in these states, if the actor trains on them too."""


def critic_loss(q: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Huber's loss, with the replay's importance weights."""
    return (weights * functional.huber_loss(q, targets, reduction="none")).mean()


class QTrainer:
    """Trains an agent's `QPolicy` by n-step Q-learning, and adapts its language model if asked to.

    Args:
        agent: Gives the policy, the settings and the random generator.
    """

    def __init__(self, agent: TorchAgent, make_envs: MakeEnvs, adaptation: Adaptation | None = None) -> None:
        self.settings, self.rng, self.adaptation = agent.settings, agent.rng, adaptation
        self.policy: Any = agent.policy
        self.samples, critic = agent.samples, self.settings.critic
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.chooser: QPolicy = self.policy if critic.double else self.target
        """The policy that acts, and that chooses the next action in a target."""
        self.optimizer = make_optimizer(
            critic.optimizer, self.policy.critic, critic.learning_rate, critic.max_grad_norm
        )
        self.replay = Replay(self.settings.replay)
        self.receipts = Receipts(agent.vocabulary) if self.settings.exploration.receipts else None
        # Env i takes the seed plus i, so runs with neighbouring seeds would share most of their tasks.
        envs, seed = make_envs(self.settings.exploration.envs), int(self.rng.integers(2**31))
        self.rollout = Rollout(envs, seed, self.receipts, self.settings.bonuses)
        self.counts = {"ticks": 0, "updates": 0, "copies": 0}
        """How many steps of the vector env, updates and copies to the target there were since the warm-up."""
        self.parts: dict[str, Any] = {
            "model": self.policy,
            "target": self.target.critic,
            "optimizer": self.optimizer,
            "replay": self.replay,
            "rollout": self.rollout,
            **(adaptation.parts if adaptation else {}),
        }
        """Everything that a checkpoint holds, each with `state_dict` and `load_state_dict`."""

    def step(self, progress: float) -> Report:
        """Train and play for one period: a step of the vector env, or without `double` a target's lifetime.

        In that case only the updates touch the policy that trains, so all else can go on beside them.
        """
        critic, exploration = self.settings.critic, self.settings.exploration
        epsilon = linear(1.0, exploration.epsilon_end, progress / exploration.anneal)
        if progress < critic.warmup or not self.replay.step_count:
            (steps, ended), metrics = self.play(1, epsilon), dict[str, float]()
        else:
            self.schedule(progress)
            ticks = (
                1
                if critic.double
                else min(math.ceil(critic.target_updates / critic.updates), _LONGEST_PERIOD)
            )
            (steps, ended), metrics = self._learn_beside(partial(self.play, ticks, epsilon), ticks, progress)
            self._copy_targets_if_due(progress)
        for episode in ended:
            self.remember(episode)
        return Report(
            steps, [e.points for e in ended], sum(e.success for e in ended), {"epsilon": epsilon} | metrics
        )

    def _learn_beside(
        self, play: Callable[[], Any], ticks: int, progress: float
    ) -> tuple[Any, dict[str, float]]:
        """Make the updates that are due for `ticks` steps. Return the result of `play`, and the metrics."""
        critic, before, done = self.settings.critic, self.counts["ticks"], self.counts["updates"]

        def due(rate: float) -> int:
            return math.floor((before + ticks) * rate) - math.floor(before * rate)

        numbers = range(done, done + due(critic.updates))
        self.counts |= {"ticks": before + ticks, "updates": numbers.stop}
        jobs: list[Any] = [partial(self.prepare, number, progress) for number in numbers]
        if self.adaptation:
            jobs += [partial(self.adaptation.update, self.chooser, self.rng)] * due(self.adaptation.rate)
        slots, errors, metrics = [], [], Metrics()
        with _in_order([*jobs, play], ahead=not critic.double) as results:
            for minibatch in islice(results, len(numbers)):
                error, latest = self.update(minibatch)
                slots.append(minibatch.slots)
                errors.append(error)
                metrics |= latest
            *prior_losses, played = results
        metrics |= {"prior_loss": prior_losses[-1]} if prior_losses else {}
        fetched = (
            torch.cat([torch.stack([*metrics.values()]), *errors]).cpu().numpy() if metrics else np.zeros(0)
        )
        if slots:
            self.replay.set_errors(np.concatenate(slots), fetched[len(metrics) :])
        return played, dict(zip(metrics, fetched.tolist(), strict=False))

    def schedule(self, progress: float) -> None:
        """Set what changes over the run."""
        critic = self.settings.critic
        self.optimizer.rate = linear(critic.learning_rate, critic.final_learning_rate, progress)

    def play(self, ticks: int, epsilon: float) -> tuple[int, list[Episode]]:
        """Step the vector env `ticks` times. Return the env steps taken, and the episodes that ended."""
        count, steps, ended = self.settings.exploration.envs, 0, list[Episode]()
        plain = np.arange(count) >= count * (1 - PLAIN_ENVS)
        for _ in range(ticks):
            random = self.rng.random(count) < epsilon
            actions = self.explore(self._without_receipts(self.rollout.states, plain), random)
            taken, episodes = self.rollout.step(actions, random)
            steps, ended = steps + taken, ended + episodes
        return steps, ended

    def explore(self, states: list[State], random: np.ndarray) -> np.ndarray:
        """Return the policy's own choice, or where `random` is set any of the actions that it allows."""
        actions = np.zeros(len(states), np.int64)
        if own := [states[i] for i in np.flatnonzero(~random).tolist()]:
            preferences = self.chooser.preferences(own)
            actions[~random] = draw(preferences, self.rng) if self.samples else preferences.argmax(axis=1)
        if others := [states[i] for i in np.flatnonzero(random).tolist()]:
            batch = Batch.from_states(others)
            allowed = self.chooser.allowed(batch)
            by_kind = self.settings.exploration.explore_by_kind
            actions[random] = draw(
                even_over_kinds(batch, allowed) if by_kind else np.where(allowed, 0, -np.inf), self.rng
            )
        return actions

    def remember(self, episode: Episode) -> None:
        """Keep an episode that has ended."""
        if (
            sum(episode.rewards) / len(episode.rewards)
            >= self.settings.replay.episode_filter * self.replay.mean_reward
        ):
            self.replay.add(episode)
        if self.adaptation:
            self.adaptation.teacher.add(episode)

    @torch.no_grad()
    def prepare(self, number: int, progress: float) -> Minibatch:
        """Draw the sample of the update with this number, send it to the device, and compute its targets."""
        size = self.settings.critic.batch_size
        sample = self.replay.sample(
            size, self.rng, linear(self.settings.replay.importance_start, 1.0, progress)
        )
        batch = Batch.from_states(
            self._without_receipts(sample.states, self.rng.random(size) < PLAIN_SAMPLES)
        )
        next_batch, places = distinct(self._next_states(sample))
        indices = *self.index_sample(batch, sample.actions, number), self.index_next(next_batch), places
        arrays = *indices, sample.returns, sample.discounts, sample.weights
        states, actions, after, rows, returns, discounts, weights = to_device(arrays, self.policy.device)
        targets = returns + discounts * self.next_values(after).index_select(0, rows)
        return Minibatch(sample.slots, states, actions, weights, targets, self.prior_in(states))

    def _next_states(self, sample: Sample) -> list[State]:
        """An episode's end has no value, so GATA's costly network is spared it: another state stands in."""
        if self.settings.architecture.network != "gata":
            return sample.next_states
        other = sample.next_states[sample.discounts.argmax()]
        return [
            state if later else other
            for state, later in zip(sample.next_states, sample.discounts, strict=True)
        ]

    def index_sample(self, batch: Batch, actions: np.ndarray, number: int) -> tuple[Inputs, np.ndarray]:
        """Return the input of an update, and the column in it of each action taken."""
        return Inputs.of(batch.only(actions), self.policy.critic.network, self.rng), np.zeros(
            (len(batch), 1), np.int64
        )

    def index_next(self, batch: Batch) -> Inputs:
        """Return the input of `next_values`."""
        return self.target.index(batch)

    def prior_in(self, states: Inputs) -> Any:
        """Return the prior of a minibatch. Q-learning has none."""

    def next_values(self, inputs: Inputs) -> Tensor:
        """(B,): what the critic bootstraps from."""
        q, preferences = self.look_ahead(inputs)
        return q.gather(1, preferences.argmax(dim=1, keepdim=True)).squeeze(1)

    def look_ahead(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return the target's Q values and the preferences of the policy that chooses."""
        estimates = self.target.critic(inputs)
        own = self.policy.critic(inputs) if self.settings.critic.double else estimates
        return estimates.q, self.chooser.rank(inputs, own)

    def update(self, minibatch: Minibatch) -> tuple[Tensor, Metrics]:
        """Train on one minibatch, and return its TD errors. Nothing is copied to or from the device."""
        return self.update_critic(minibatch, self.policy.critic(minibatch.states).q)

    def update_critic(self, minibatch: Minibatch, q: Tensor) -> tuple[Tensor, Metrics]:
        """Take one step on the critic's loss, from its (B, A) values."""
        taken = q.gather(1, minibatch.actions).squeeze(1)
        loss = critic_loss(taken, minibatch.targets, minibatch.weights)
        self.optimizer.minimize(loss)
        return taken.detach() - minibatch.targets, {"critic_loss": loss.detach(), "q": taken.detach().mean()}

    def follow_policy(self) -> None:
        """Copy the policy to its target."""
        with torch.no_grad():
            for target, source in zip(self.target.parameters(), self.policy.parameters(), strict=True):
                target.copy_(source)

    def _copy_targets_if_due(self, progress: float) -> None:
        critic = self.settings.critic
        by_progress = math.floor(progress * (critic.target_copies or 0))
        copies = by_progress if critic.target_copies else self.counts["updates"] // critic.target_updates
        if copies > self.counts["copies"]:
            self.counts["copies"] = copies
            self.follow_policy()
            if self.adaptation:
                self.adaptation.copy_target()

    def _without_receipts(self, states: list[State], chosen: np.ndarray) -> list[State]:
        return self.receipts.remove(states, chosen) if self.receipts else states

    def state_dict(self) -> Tree:
        parts = {name: part.state_dict() for name, part in self.parts.items()}
        return {"parts": parts, "counts": self.counts, "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: Tree) -> None:
        for name, part in self.parts.items():
            part.load_state_dict(state["parts"][name])
        self.counts, self.rng.bit_generator.state = state["counts"], state["rng"]


@contextmanager
def _in_order(jobs: list[Any], ahead: bool) -> Iterator[Iterator[Any]]:
    """Give the jobs' results in turn. If they may run `ahead` and torch has threads, half of those do so."""
    threads = torch.get_num_threads()
    if not ahead or threads == 1:
        yield (job() for job in jobs)
        return
    torch.set_num_threads(threads // 2)
    try:
        with ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(threads // 2,)) as helper:
            yield helper.map(lambda job: job(), jobs)
    finally:
        torch.set_num_threads(threads)
