"""What `verbgym train`, `eval` and `sweep` ask of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from verbgym.agents.settings import Settings

Tree = dict[str, Any]
"""Nested dicts and lists of arrays, tensors, bytes and JSON values. It is stored without pickle."""

MakeEnvs = Callable[..., VectorEnv]
"""From a number of envs and any keyword arguments of `gym.make_vec`, a vector env of the training tasks."""


@dataclass(frozen=True)
class Report:
    """What happened in one call of `train_step`."""

    steps: int
    """Env steps, over all envs."""
    points: Sequence[float] = ()
    """Of each episode that ended."""
    successes: int = 0
    """How many of those episodes were won."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Losses and the like. `metrics.jsonl` gets their means."""


class Agent(ABC):
    """Only `act` is required. An agent that learns adds `start_training`, `train_step` and its weights."""

    settings_type: ClassVar[type[Settings]] = Settings
    """A dataclass. Its fields become flags of `verbgym train` and keys of a sweep's grid."""
    samples: ClassVar[bool] = False
    """Whether `act` is random, so that an evaluation must play each task several times."""

    def __init__(self, settings: Any, env: Env | VectorEnv, seed: int = 0, device: str = "cpu") -> None:
        self.settings, self.env, self.seed, self.device = settings, env, seed, device
        self.rng = np.random.default_rng(seed)

    @abstractmethod
    def act(self, obs: Any, deterministic: bool = False) -> int:
        """The action for one observation."""

    def act_batch(self, obs: Any, active: np.ndarray, deterministic: bool = False) -> np.ndarray:
        """An action for each env of a vector env. Those that are not `active` may get any index."""
        actions = np.zeros(len(active), np.int64)
        for i in np.flatnonzero(active):
            actions[i] = self.act(select(obs, i), deterministic)
        return actions

    def explain(self, obs: Any) -> dict[str, np.ndarray]:
        """Named columns for `verbgym play`, each with one value for each available action."""
        return {}

    @property
    def learns(self) -> bool:
        return type(self).train_step is not Agent.train_step

    def start_training(self, make_envs: MakeEnvs) -> None:  # noqa: B027
        """Build what only training needs. It is called before `set_checkpoint` when a run resumes."""

    def train_step(self, progress: float) -> Report:
        """Train a little, for a second at most. `progress` goes from 0 to 1 over the run."""
        raise NotImplementedError

    def final_metrics(self) -> dict[str, Any]:
        """Called once, when training has ended. The values go into `result.json`."""
        return {}

    def get_weights(self) -> Tree:
        """What `act` needs."""
        return {}

    def set_weights(self, weights: Tree) -> None:  # noqa: B027
        """The env may be another one than the weights were trained on."""

    def get_checkpoint(self) -> Tree:
        """What training needs to go on after an interruption."""
        return self.get_weights()

    def set_checkpoint(self, checkpoint: Tree) -> None:
        self.set_weights(checkpoint)


def select(obs: Any, index: Any) -> Any:
    """Index a vector env's observation."""
    return {key: value[index] for key, value in obs.items()} if isinstance(obs, dict) else obs[index]
