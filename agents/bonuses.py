"""Rewards, for training only, that lead an agent through the long unpaid stretches of a text env."""

from typing import Any

import numpy as np

from verbgym.agents.collector import Step
from verbgym.agents.protocol import Tree
from verbgym.agents.settings import BonusSettings
from verbgym.envs.text.vocabulary import AGENT


class Bonuses:
    """Adds the bonuses to the rewards of a vector env. It reads observations and rewards alone."""

    def __init__(self, settings: BonusSettings, envs: Any) -> None:
        self.settings, self.is_on = settings, settings != BonusSettings()
        if self.is_on:
            vocabulary = envs.unwrapped.vocabulary
            self.fixed_count = vocabulary.fixed_count
            self.earned = np.zeros((envs.num_envs, len(vocabulary)), bool)
            """The things that the agent was paid for getting, in each env's episode."""

    def rewards(self, step: Step) -> np.ndarray:
        """Return the step's rewards with the bonuses. It must be shown every step, in order."""
        if not self.is_on:
            return step.rewards
        extra = np.zeros(len(self.earned))
        if bonus := self.settings.discovery_bonus:
            extra += bonus * (self._count_known(step.next_obs) > self._count_known(step.obs))
        if bonus := self.settings.keeping_bonus:
            extra += bonus * self._regained(step)
        if penalty := self.settings.losing_penalty:
            for outcome in step.outcomes:
                if step.terminated[outcome.env] and not outcome.success:
                    extra[outcome.env] -= penalty
        return step.rewards + extra * step.moved

    def _count_known(self, obs: Any) -> np.ndarray:
        """Count the names in the graph and in the instruction. The graph keeps what it has seen."""
        in_graph = self._marked(obs["triplets"].reshape(len(self.earned), -1))
        return in_graph.sum(axis=1) + self._marked(obs["instruction"]).sum(axis=1)

    def _regained(self, step: Step) -> np.ndarray:
        """Count the earned things that an unpaid step has got back, less those that it has let go."""
        before, after = self._with_agent(step.obs), self._with_agent(step.next_obs)
        paid = step.own_rewards > 0
        self.earned = (self.earned | (after & ~before & paid[:, None])) & step.moved[:, None]
        return ((self.earned & after).sum(axis=1) - (self.earned & before).sum(axis=1)) * ~paid

    def _with_agent(self, obs: Any) -> np.ndarray:
        heads, tails = obs["triplets"][..., 0], obs["triplets"][..., 1]
        return self._marked(heads * (tails == AGENT) + tails * (heads == AGENT))

    def _marked(self, symbols: np.ndarray) -> np.ndarray:
        marks = np.zeros_like(self.earned)
        np.put_along_axis(marks, symbols, True, axis=1)
        marks[:, : self.fixed_count] = False
        return marks

    def state_dict(self) -> Tree:
        return {"earned": self.earned} if self.is_on else {}

    def load_state_dict(self, state: Tree) -> None:
        """Continue from a state, which may stand among other entries."""
        if self.is_on:
            self.earned = state["earned"]
