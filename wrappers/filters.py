"""Wrappers that offer fewer actions, and keep the contract of the text envs."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress
from typing import Any, Self, cast

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from verbgym.envs.errors import InputError
from verbgym.envs.snapshots import RestorableWrapper, Seen
from verbgym.envs.text.decoder import find_command
from verbgym.envs.text.engine import Observation
from verbgym.envs.text.rendering import render_text
from verbgym.envs.text.spaces import AvailableActions
from verbgym.envs.text.vocabulary import SharedTuple
from verbgym.envs.wrapping import callers
from verbgym.wrappers.checks import require_text_env

Info = dict[str, Any]


class ActionFilter(RestorableWrapper, gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs, ABC):
    """This wrapper offers only the actions that `keep` chooses, numbered from 0. Any other is invalid.

    Example:
        >>> class NoDropping(ActionFilter):
        ...     def keep(self, obs, info):
        ...         return [not command.startswith("drop") for command in info["actions"]]
        >>> env = NoDropping(gym.make("verbgym.envs:TextWorldCooking-D1-v0"))
    """

    action_space: Any  # an `AvailableActions`

    def __init__(self, env: gym.Env) -> None:
        require_text_env(self, env)
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._game = cast(Any, env.unwrapped)
        self.action_space = AvailableActions(int(cast(gym.spaces.Discrete, env.action_space).n))
        self._commands: Sequence[str] = ()  # of the env inside
        self._kept: list[int] = []  # indices into them
        self._info: Info = {}
        self.vocabulary = self._game.vocabulary  # since Python 3.12, a protocol does not ask `__getattr__`
        self.join_snapshots()

    @abstractmethod
    def keep(self, obs: Observation, info: Info) -> Sequence[bool] | np.ndarray:
        """Say for each of `info["actions"]` whether to offer it. If none is chosen, all are offered."""

    @property
    def unwrapped(self) -> Self:
        """Return this wrapper, so that `env.unwrapped.expert_action()` and the like use its numbering."""
        self._meet(callers())
        return self

    @gym.Wrapper.spec.setter  # type: ignore[attr-defined]
    def spec(self, spec: Any) -> None:
        """`gym.make` sets the spec of `unwrapped`, which is this wrapper if a factory returns it."""
        self._game.spec, self._cached_spec = spec, None

    def __getattr__(self, name: str) -> Any:
        if name == "_game" or name.startswith("__"):  # asked of an empty object while it is unpickled
            raise AttributeError(name)
        return getattr(self._game, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._kept:
            self.action_space.available = len(self._kept)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, Info]:
        return self._narrow(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, Info]:
        obs, reward, terminated, truncated, info = self.env.step(self._inner_action(action))
        obs, info = self._narrow(obs, info)
        return obs, reward, terminated, truncated, info

    def load_part(self, part: Any, obs: Observation, info: Info) -> Seen:
        return self._narrow(obs, info)

    def decode(self, obs: Observation) -> Any:
        """Return the strings of an observation."""
        return self._game.decode(obs)

    def action_masks(self) -> np.ndarray:
        """Return a Boolean array that says which action indices are offered."""
        return np.arange(self.action_space.n) < len(self._kept)

    def expert_action(self) -> int:
        """Return the index of the expert's action, or raise an `InputError` if it is hidden."""
        index = self._game.expert_action()
        if index not in self._kept:
            raise InputError(f"{type(self).__name__} hides the expert's command, {self._commands[index]!r}")
        return self._kept.index(index)

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return self.env.render()
        if not (info := self._info):
            raise ResetNeeded("call reset() first")
        score = f"{info['score']:g} / {info['max_score']:g}"
        return render_text(info["instruction"], info["triplets"], info["actions"], score)

    def _narrow(self, obs: Observation, info: Info) -> tuple[Observation, Info]:
        self._commands = commands = info["actions"]
        everything = range(len(commands))
        self._kept = kept = list(compress(everything, self.keep(obs, info))) or list(everything)
        self.action_space.available = len(kept)
        rows, mask = np.zeros(obs["actions"].shape, np.int16), obs["action_mask"].copy()
        rows[: len(kept)] = obs["actions"].take(kept, axis=0)
        mask[len(kept) :] = 0
        self._info = info | {"actions": SharedTuple([commands[i] for i in kept]), "action_mask": mask.copy()}
        return obs | {"actions": rows, "action_mask": mask}, dict(self._info)

    def _inner_action(self, action: Any) -> Any:
        """A hidden action becomes text that is no command. The env inside judges all else."""
        if isinstance(action, str):
            index = find_command(action, self._commands)
            return action if index is None or index in self._kept else f"{action} (filtered out)"
        try:
            index = operator.index(action)
        except TypeError:
            return action
        if len(self._kept) <= index < len(self._commands):
            return f"{index} (filtered out)"
        return self._kept[index] if 0 <= index < len(self._kept) else index


class GataActionFilter(ActionFilter):
    """This wrapper hides `look`, and `examine` of all but the cookbook, as GATA's own code does.

    Example:
        >>> env = GataActionFilter(gym.make("verbgym.envs:TextWorldCooking-D1-v0"))
        >>> obs, info = env.reset(seed=0)
        >>> [command for command in info["actions"] if command.startswith(("examine", "look"))]
        ['examine cookbook']
    """

    def keep(self, obs: Observation, info: Info) -> list[bool]:
        return [
            command == "examine cookbook" or not (command == "look" or command.startswith("examine "))
            for command in info["actions"]
        ]
