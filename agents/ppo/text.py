"""PPO's actor and critic on a text env."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from verbgym.agents.batch import Batch, State, distinct
from verbgym.agents.networks import make_network
from verbgym.agents.policy import Inputs, Policy, env_indices
from verbgym.agents.settings import NetworkSettings
from verbgym.envs.text.vocabulary import Vocabulary


class ActorCritic(nn.Module):
    """Gives each available action a logit and a value."""

    def __init__(self, settings: NetworkSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.network = make_network(settings, vocabulary)
        self.heads = nn.Linear(self.network.width, 2)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return (B, A) logits, and the state's value: that of each action, weighted by the policy."""
        logits, values = map(inputs.lay_out, self.heads(self.network.encode(inputs.network)).unbind(dim=1))
        logits = inputs.masked(logits)
        return logits, (logits.detach().softmax(dim=1) * values).sum(dim=1)


class TextPolicy(Policy):
    """What PPO's trainer asks of a policy is `split`, `gather`, `evaluate`, `by_column` and `env_actions`."""

    def __init__(self, settings: NetworkSettings, vocabulary: Vocabulary, device: str) -> None:
        super().__init__(device)
        self.scorer = ActorCritic(settings, vocabulary)

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        return Inputs.of(batch, self.scorer.network, rng)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.scorer(inputs)[0]

    def split(self, obs: Any) -> list[State]:
        """Return what to store of each env's observation."""
        return Batch.from_obs(obs).states()

    def gather(self, states: list[State], rng: np.random.Generator | None = None) -> tuple[Any, np.ndarray]:
        """Return the arrays that `evaluate` reads, and the row of its output for each stored observation."""
        batch, rows = distinct(states)
        return self.index(batch, rng), rows

    def evaluate(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return the logits and the value of each row."""
        return self.scorer(inputs)

    def by_column(self, obs: Any, values: np.ndarray) -> np.ndarray:
        """Put a value for each of the env's actions in the order of the logits' columns."""
        available, packed = obs["action_mask"] != 0, np.zeros_like(values)
        packed[np.arange(values.shape[1]) < np.count_nonzero(available, axis=1)[:, None]] = values[available]
        return packed

    def env_actions(self, obs: Any, columns: np.ndarray) -> np.ndarray:
        """Return the env's action for a column of each env's logits."""
        return env_indices(obs, columns)
