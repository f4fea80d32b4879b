"""Partial observation: the graph holds only what the agent has seen."""

from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.envs.snapshots import Seen
from verbgym.envs.text.engine import Observation
from verbgym.envs.text.sight import narrow_one, symbol_roles
from verbgym.wrappers.filters import ActionFilter, Info


class PartialObservation(ActionFilter):
    """This wrapper shows only the facts about things that the agent has seen in this episode.

    The agent sees its room, its doors, and all in the room that is not in a closed container. Nothing
    changes out of its sight, so the present facts about a thing are also those that it last saw.

    Args:
        env: A text env.
        hide_actions: Also hide the commands that name a thing it has not seen. Only tidying has those.

    Example:
        >>> env = PartialObservation(gym.make("verbgym.envs:TextWorldCooking-D2-v0"))
        >>> obs, info = env.reset(options={"task": 0})
        >>> any(holder == "fridge" for _, holder, _ in info["triplets"])
        False
        >>> obs, reward, terminated, truncated, info = env.step("open fridge")
        >>> any(holder == "fridge" for _, holder, _ in info["triplets"])
        True
    """

    part_name = "seen"

    def __init__(self, env: gym.Env, hide_actions: bool = True) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, hide_actions=hide_actions)
        super().__init__(env)
        self.hide_actions = hide_actions
        self._roles = symbol_roles(self.vocabulary, self.relations)
        self._marks = np.zeros_like(self._roles)
        self._offered: list[bool] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, Info]:
        return self.load_part(None, *self.env.reset(seed=seed, options=options))

    def save_part(self) -> np.ndarray:
        return self._marks.copy()

    def load_part(self, part: np.ndarray | None, obs: Observation, info: Info) -> Seen:
        self._marks[:] = 0 if part is None else part
        return self._narrow(obs, info)

    def keep(self, obs: Observation, info: Info) -> list[bool]:
        return self._offered if self.hide_actions else [True] * len(info["actions"])

    def _narrow(self, obs: Observation, info: Info) -> tuple[Observation, Info]:
        rows, commands = obs["triplets"].copy(), obs["actions"][: len(info["actions"])]
        count, offered = narrow_one(rows[: len(info["triplets"])].ravel(), commands, self._roles, self._marks)
        self._offered, triplets = offered.tolist(), self._game.decoder.triplets(rows[:count].tobytes())
        return super()._narrow(obs | {"triplets": rows}, info | {"triplets": triplets})
