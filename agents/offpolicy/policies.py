"""The policies of the off-policy agents. Each ranks the actions from the critic's output."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.networks import Network
from verbgym.agents.policy import Inputs, Policy


class Estimates(NamedTuple):
    """What the critic makes of a batch."""

    hidden: Tensor  # (rows, width)
    q: Tensor  # (B, A); any number where there is no action


class Critic(nn.Module):
    """Gives each available action a Q value."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.head = network, nn.Linear(network.width, 1)

    def forward(self, inputs: Inputs) -> Estimates:
        hidden = self.network.encode(inputs.network)
        return Estimates(hidden, inputs.lay_out(self.head(hidden).squeeze(1)))


class QPolicy(Policy):
    """Prefers the action with the highest Q value. A subclass may rank the actions otherwise."""

    def __init__(self, critic: Critic, device: str) -> None:
        super().__init__(device)
        self.critic = critic

    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        return Inputs.of(batch, self.critic.network, rng)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.rank(inputs, self.critic(inputs))

    def rank(self, inputs: Inputs, estimates: Estimates) -> Tensor:
        """Return `forward` from the critic's output."""
        return inputs.masked(estimates.q)

    def columns(self, obs: Any) -> dict[str, Tensor]:
        inputs = self.read(Batch.from_obs(obs))
        preferences, q = self(inputs), self.critic(inputs).q
        return {"q": q} if preferences.equal(q) else {"preference": preferences, "q": q}

    def allowed(self, batch: Batch) -> np.ndarray:
        """(B, A): the actions that exploration may take."""
        return batch.mask
