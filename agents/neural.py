"""An agent that acts on a torch module's preference for each available action."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.protocol import Agent, Tree, select
from verbgym.envs.errors import InputError
from verbgym.envs.text.vocabulary import Vocabulary

NAN_OUTPUT = "the network's output became nan; try a lower learning rate"


class NeuralAgent(Agent):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not hasattr(self.env.unwrapped, "vocabulary"):
            raise InputError(f"{type(self).__name__} needs an env with text actions")
        self.vocabulary: Vocabulary = self.env.unwrapped.vocabulary
        spaces: Any = getattr(
            self.env.unwrapped, "single_observation_space", self.env.unwrapped.observation_space
        )
        self._shapes = {key: spaces[key].shape for key in ("instruction", "triplets", "actions")}
        self.model = nn.ModuleDict()
        """All the weights that acting needs."""

    @abstractmethod
    def preferences(self, batch: Batch) -> Tensor:
        """(B, A), -inf where there is no action: logits if the agent samples, or else values to maximise."""

    @torch.no_grad()
    def host_preferences(self, batch: Batch) -> np.ndarray:
        preferences = self.preferences(batch).cpu().numpy()
        if np.isnan(preferences).any():
            raise InputError(NAN_OUTPUT)
        return preferences

    def choose(self, preferences: np.ndarray, deterministic: bool = False) -> np.ndarray:
        return self.draw(preferences) if self.samples and not deterministic else preferences.argmax(axis=1)

    def draw(self, logits: np.ndarray) -> np.ndarray:
        """A sample from the softmax of each row."""
        masses = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=np.float64)
        return (masses > self.rng.random((len(masses), 1)) * masses[:, -1:]).argmax(axis=1)

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.act_batch(select(obs, None), np.ones(1, bool), deterministic)[0])

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        if any(obs[key].shape[1:] != shape for key, shape in self._shapes.items()):
            raise InputError("this observation is from another env; give that env to verbgym.agents.load")
        obs, actions = select(obs, active), np.zeros(len(active), np.int64)
        chosen = self.choose(self.host_preferences(Batch.from_obs(obs)), deterministic)
        # A wrapper may have cleared bits of the mask, and a batch holds only the actions that are left.
        actions[active] = (obs["action_mask"].cumsum(axis=1) > chosen[:, None]).argmax(axis=1)
        return actions

    @torch.no_grad()
    def explain(self, obs: Any) -> dict[str, np.ndarray]:
        return {name: values.cpu().numpy() for name, values in self.columns(Batch.from_obs(obs)).items()}

    def columns(self, batch: Batch) -> dict[str, Tensor]:
        """For `explain`, on a batch of one."""
        preferences = self.preferences(batch)[0]
        return {"policy": preferences.softmax(dim=0)} if self.samples else {"preference": preferences}

    def get_weights(self) -> Tree:
        return self.model.state_dict()

    def set_weights(self, weights: Tree) -> None:
        self.model.load_state_dict(weights)

    @contextmanager
    def seeded(self) -> Iterator[None]:
        """Draw first weights from the agent's seed, and leave torch's own generator as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**63)))
            yield

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
