"""What `verbgym train`, `eval` and `sweep` ask of an agent."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from verbgym.agents.settings import Settings
from verbgym.envs.text.protocol import TextEnvironment

Tree = dict[str, Any]
"""Nested dicts and lists of arrays, tensors, bytes and JSON values. It is stored without pickle."""

MakeEnvs = Callable[..., VectorEnv]
"""From a number of envs and any keyword arguments of `gym.make_vec`, a vector env of the training tasks."""


@dataclass(frozen=True)
class Report:
    """A report says what happened in one call of `train_step`."""

    steps: int
    """The env steps that were taken, over all envs."""
    points: Sequence[float] = ()
    """The points of each episode that ended."""
    successes: int = 0
    """How many of those episodes were won."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Any losses and other values to log. `metrics.jsonl` gets their means."""


class Agent(ABC):
    """This is the base class of all agents, and only `act` is required.

    An agent that learns adds `start_training`, `train_step`, `get_weights` and `set_weights`.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    """The agent's settings class. Its fields become flags of `verbgym train` and keys of a sweep's grid."""
    samples: ClassVar[bool] = False
    """Whether `act` is random, so that an evaluation must play each task several times."""

    def __init__(self, settings: Any, env: Env | VectorEnv, seed: int = 0, device: str = "cpu") -> None:
        self.settings, self.env, self.seed, self.device = settings, env, seed, device
        self.rng = np.random.default_rng(seed)

    @abstractmethod
    def act(self, obs: Any, deterministic: bool = False) -> Any:
        """Return the action for one observation: its index, or on a text env also a command's text.

        An agent whose `act` has a parameter named `info` is given the env's `info` too.
        """

    def reset(self) -> None:  # noqa: B027
        """Begin an episode. An agent with memory forgets the last one here."""

    def act_batch(
        self, obs: Any, active: np.ndarray, deterministic: bool = False, info: dict[str, Any] | None = None
    ) -> Any:
        """Return an action for each env of a vector env. Those that are not `active` may get any index."""
        actions: list[Any] = [0] * len(active)
        for i in np.flatnonzero(active).tolist():
            own = select(obs, i)
            told = {"info": self._info_of(i, own, info or {})} if takes_info(type(self).act) else {}
            actions[i] = self.act(own, deterministic, **told)
        return np.array(actions, object if any(isinstance(action, str) for action in actions) else np.int64)

    def reset_batch(self, beginning: np.ndarray) -> None:
        """Begin episodes in the envs where `beginning` is set. Override it to keep a memory for each."""
        self.reset()

    @property
    def plays_side_by_side(self) -> bool:
        """Tell whether episodes may be interleaved. An agent with one memory plays them in turn."""
        kind = type(self)
        return kind.reset is Agent.reset or kind.reset_batch is not Agent.reset_batch

    def _info_of(self, env: int, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        """The `info` that a single env would give. A native vector env leaves the strings to `decode`."""
        own = select({key: value for key, value in info.items() if not key.startswith("_")}, env)
        game: Any = self.env.unwrapped
        return game.decode(obs) | own if isinstance(game, TextEnvironment) and "actions" not in own else own

    def explain(self, obs: Any) -> dict[str, np.ndarray]:
        """Return named columns for `verbgym play`, each with one value for each available action."""
        return {}

    @property
    def learns(self) -> bool:
        """Tell whether the agent trains, which it does if it defines `train_step`."""
        return type(self).train_step is not Agent.train_step

    def start_training(self, make_envs: MakeEnvs) -> None:  # noqa: B027
        """Build what only training needs. It is called before `set_checkpoint` when a run resumes."""

    def train_step(self, progress: float) -> Report:
        """Train a little, for a second at most. `progress` goes from 0 to 1 over the run."""
        raise NotImplementedError

    def final_metrics(self) -> dict[str, Any]:
        """Return more values for `result.json`. It is called once, when training has ended."""
        return {}

    def get_weights(self) -> Tree:
        """Return what `act` needs, as nested dicts and lists of arrays, tensors and JSON values."""
        return {}

    def set_weights(self, weights: Tree) -> None:  # noqa: B027
        """Load what `get_weights` returned. The env may be another than the one that they trained on."""

    def get_checkpoint(self) -> Tree:
        """Return what training needs to go on after an interruption. By default, that is the weights."""
        return self.get_weights()

    def set_checkpoint(self, checkpoint: Tree) -> None:
        """Load what `get_checkpoint` returned."""
        self.set_weights(checkpoint)


def select(obs: Any, index: Any) -> Any:
    """Index a vector env's observation or `info`."""
    return {key: select(value, index) for key, value in obs.items()} if isinstance(obs, dict) else obs[index]


def batch_of_one(obs: Any) -> Any:
    """Give a single env's observation the form of a vector env's."""
    if isinstance(obs, dict):
        return {key: batch_of_one(value) for key, value in obs.items()}
    return np.asarray(obs)[None] if isinstance(obs, np.ndarray | np.generic | int | float) else [obs]


@cache
def takes_info(method: Callable[..., Any]) -> bool:
    """Tell whether an agent's method asks for the env's `info`."""
    return "info" in inspect.signature(method).parameters
