"""A policy gives each available action a preference. An agent acts on one, and its trainer improves it."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import Env, Space
from gymnasium.spaces import Dict
from gymnasium.vector import VectorEnv
from torch import Tensor, nn

from verbgym.agents.batch import Batch, State, distinct
from verbgym.agents.networks import Network
from verbgym.agents.protocol import Agent, Report, TextEnvironment, Tree, batch_of_one, select
from verbgym.agents.transfer import to_device
from verbgym.envs.errors import InputError
from verbgym.envs.text.vocabulary import Vocabulary

NAN_OUTPUT = "the network's output became nan; try a lower learning rate"


class Inputs(NamedTuple):
    """This is all that a policy reads of a batch: arrays at first, and tensors after `to_device`."""

    mask: Any  # (B, the most actions): where there is an action
    rows: Any = None  # (B, the most actions): each action's row in the network's output
    network: Any = None
    texts: Any = None  # for the language model's scorer

    @classmethod
    def of(cls, batch: Batch, network: Network, rng: np.random.Generator | None = None) -> "Inputs":
        """Index a batch for a network. With `rng`, that may add noise for training."""
        arrays, rows = network.index(batch, rng)
        return cls(batch.mask, batch.grid(rows), arrays)

    def lay_out(self, values: Tensor) -> Tensor:
        """Lay out a value for each row of the network's output as (B, the most actions). Padding gets any."""
        return values.index_select(0, self.rows.flatten()).view(self.rows.shape)

    def masked(self, values: Tensor) -> Tensor:
        """Put -inf where there is no action."""
        return values.where(self.mask, -math.inf)


class Policy(nn.Module):
    """A policy holds the weights that acting on a text env needs."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device

    @abstractmethod
    def index(self, batch: Batch, rng: np.random.Generator | None = None) -> Inputs:
        """Do the host's part of the work. With `rng`, the network may add noise for training."""

    @abstractmethod
    def forward(self, inputs: Inputs) -> Tensor:
        """Return (B, A) logits if the agent samples, or else values to maximise. Padding gets -inf."""

    def read(self, batch: Batch) -> Inputs:
        """Return the input of `forward`."""
        return to_device(self.index(batch), self.device)

    @torch.no_grad()
    def preferences(self, states: Sequence[State]) -> np.ndarray:
        """Return `forward` on the host. Equal states are read once."""
        batch, rows = distinct(states)
        return to_host(self(self.read(batch)))[rows]

    def act(self, obs: Any, active: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """Return an action for each `active` env: a sample if there is an `rng`, and else the best."""
        obs, actions = select(obs, active), np.zeros(len(active), np.int64)
        preferences = self.preferences(Batch.from_obs(obs).states())
        actions[active] = env_indices(obs, draw(preferences, rng) if rng else preferences.argmax(axis=1))
        return actions

    def columns(self, obs: Any) -> dict[str, Tensor]:
        """Return the columns of `Agent.explain` for a batch of observations, each as (B, A)."""
        return {"policy": self(self.read(Batch.from_obs(obs))).softmax(dim=1)}


def to_host(outputs: Tensor) -> np.ndarray:
    """Fetch a network's outputs, and stop if they are not numbers."""
    array = outputs.cpu().numpy()
    if np.isnan(array).any():
        raise InputError(NAN_OUTPUT)
    return array


def draw(logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample from the softmax of each row."""
    masses = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1, dtype=np.float64)
    return (masses > rng.random((len(masses), 1)) * masses[:, -1:]).argmax(axis=1)


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Draw first weights from `rng`, and leave torch's own generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield


def spaces_of(env: Env | VectorEnv) -> tuple[Space, Space]:
    """Return the observation space and the action space of one env."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


class TorchAgent(Agent):
    """This agent's weights are those of its `policy`, and it leaves training to its `trainer`.

    A trainer holds what only training needs, such as envs and optimizers. It has the methods `step`,
    `follow_policy`, `state_dict` and `load_state_dict`.
    """

    trainer: Any = None

    def __init__(self, settings: Any, env: Env | VectorEnv, seed: int = 0, device: str = "cpu") -> None:
        super().__init__(settings, env, seed, device)
        self.policy: Any = self.make_policy().to(device)
        space = spaces_of(env)[0]
        self._shapes = (
            {key: part.shape for key, part in space.items() if part.shape} if isinstance(space, Dict) else {}
        )

    @abstractmethod
    def make_policy(self) -> nn.Module:
        """Build the policy with its first weights."""

    @property
    def vocabulary(self) -> Vocabulary:
        """Return the symbols of the env, which must be a text env."""
        if not isinstance(self.env.unwrapped, TextEnvironment) or not isinstance(
            spaces_of(self.env)[0], Dict
        ):
            raise InputError(f"{type(self).__name__} needs an env with text actions and array observations")
        return self.env.unwrapped.vocabulary

    def act(self, obs: Any, deterministic: bool = False) -> int:
        return int(self.act_batch(batch_of_one(obs), np.ones(1, bool), deterministic)[0])

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False, info: Any = None) -> Any:
        if any(np.shape(obs[key])[1:] != shape for key, shape in self._shapes.items()):
            raise InputError("this observation is from another env; give that env to verbgym.agents.load")
        return self.policy.act(obs, active, self.rng if self.samples and not deterministic else None)

    @torch.no_grad()
    def explain(self, obs: Any) -> dict[str, np.ndarray]:
        return {name: to_host(values[0]) for name, values in self.policy.columns(batch_of_one(obs)).items()}

    @property
    def learns(self) -> bool:
        return type(self).start_training is not Agent.start_training

    def train_step(self, progress: float) -> Report:
        return self.trainer.step(progress)

    def get_weights(self) -> Tree:
        return self.policy.state_dict()

    def set_weights(self, weights: Tree) -> None:
        self.policy.load_state_dict(weights)
        if self.trainer:  # a return to the best weights
            self.trainer.follow_policy()

    def get_checkpoint(self) -> Tree:
        return self.trainer.state_dict()

    def set_checkpoint(self, checkpoint: Tree) -> None:
        self.trainer.load_state_dict(checkpoint)


def env_indices(obs: Any, chosen: np.ndarray) -> np.ndarray:
    """Turn a batch's action indices into the env's, since a wrapper may have cleared bits of the mask."""
    return (obs["action_mask"].cumsum(axis=1) > chosen[:, None]).argmax(axis=1)
