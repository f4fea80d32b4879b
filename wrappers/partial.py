"""Partial observation: the graph holds only what the agent has seen."""

from itertools import compress
from typing import Any

import gymnasium as gym
import numpy as np
from numba import njit

from verbgym.envs.snapshots import Seen
from verbgym.envs.text.engine import Observation
from verbgym.envs.text.floor_plan import STEPS, WITHIN
from verbgym.envs.text.vocabulary import AGENT, STATE_RELATION, Frozen
from verbgym.wrappers.filters import ActionFilter, Info

OTHER, PLACE, BEARING, STATE, CLOSED = range(5)
"""What a symbol says about who can see what."""
_ROLES = (
    dict.fromkeys(WITHIN, PLACE) | dict.fromkeys(STEPS, BEARING) | {STATE_RELATION: STATE, "closed": CLOSED}
)


class PartialObservation(ActionFilter):
    """Shows the facts about things that the agent has seen in this episode.

    It sees its room, the room's doors, and all in the room that is not in a closed container. Nothing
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
        self._roles = np.array([_ROLES.get(symbol, OTHER) for symbol in self.vocabulary], np.int8)
        self._seen = np.zeros(len(self.vocabulary), bool)
        self._unseen_things = self._seen.copy()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, Info]:
        start = self.env.reset(seed=seed, options=options)
        self._seen[:] = False
        return self._narrow(*start)

    def save_part(self) -> np.ndarray:
        return self._seen.copy()

    def load_part(self, part: np.ndarray | None, obs: Observation, info: Info) -> Seen:
        self._seen[:] = False if part is None else part
        return self._narrow(obs, info)

    def keep(self, obs: Observation, info: Info) -> list[bool]:
        if not self.hide_actions:
            return [True] * len(info["actions"])
        return _free_of(obs["actions"][: len(info["actions"])], self._unseen_things).tolist()

    def _narrow(self, obs: Observation, info: Info) -> tuple[Observation, Info]:
        facts = obs["triplets"][: len(info["triplets"])]
        self._unseen_things = _look_around(facts, self._roles, self._seen)
        rows = np.zeros(obs["triplets"].shape, facts.dtype)
        known = _copy_known(facts, self._roles, self._seen, rows)
        triplets = Frozen(compress(info["triplets"], known.tolist()))
        return super()._narrow(obs | {"triplets": rows}, info | {"triplets": triplets})


@njit(cache=True)
def _look_around(facts: np.ndarray, roles: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Add what is in sight to `seen`. Returns, by symbol, the things that lie somewhere and are unseen."""
    placed, rooms, closed, away = np.zeros((4, len(seen)), np.bool_)
    here = 0
    for subject, target, relation in facts:
        placed[subject] |= roles[relation] == PLACE
        rooms[target] |= roles[relation] == BEARING
        closed[subject] |= roles[target] == CLOSED
        if subject == AGENT and roles[relation] == PLACE:
            here = target

    spreading = True
    while spreading:  # once for each level of nesting
        spreading = False
        for thing, holder, relation in facts:
            hidden = away[holder] or closed[holder] or not (placed[holder] or holder == here)
            if roles[relation] == PLACE and hidden and not away[thing]:
                away[thing] = spreading = True

    seen[here] = True
    for subject, target, relation in facts:
        is_door_here = roles[relation] == BEARING and target == here and not rooms[subject]
        seen[subject] |= is_door_here or (placed[subject] and not away[subject])
    return placed & ~seen


@njit(cache=True)
def _copy_known(facts: np.ndarray, roles: np.ndarray, seen: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Write the facts that name nothing unseen into the first `rows`, and return which they are."""
    known, count = np.zeros(len(facts), np.bool_), 0
    for i, (subject, target, relation) in enumerate(facts):
        if seen[subject] and (seen[target] or roles[relation] == STATE):
            rows[count, 0], rows[count, 1], rows[count, 2] = subject, target, relation
            known[i] = True
            count += 1
    return known


@njit(cache=True)
def _free_of(rows: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """Which rows have none of the symbols that are set in `symbols`."""
    free = np.ones(len(rows), np.bool_)
    for i, row in enumerate(rows):
        for symbol in row:
            free[i] &= not symbols[symbol]
    return free
