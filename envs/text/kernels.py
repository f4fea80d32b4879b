"""The loop that steps a batch of worlds under a domain's rules, and its compilation."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

from verbgym.envs.jit import kernel

PLAYING, WON, LOST, IDLE = range(4)
"""Outcomes of an action. IDLE is PLAYING with the world unchanged, so its observation still stands."""
SKIP, LOOK, WAIT = -1, -2, -3
"""Choices that are not actions: leave this world alone, only write its observation, or spend a step."""

EPISODE = np.dtype(
    [
        ("task", np.int32),
        ("steps", np.int32),
        ("score", np.int32),
        ("gain", np.int32),
        ("outcome", np.int32),
        ("won", np.int32),  # on this very step
        ("invalid", np.int32),
        ("triplets", np.int32),  # rows in use
        ("actions", np.int32),
    ]
)

World = Any
"""One task's state: a one-dimensional array of the domain's records, which Numba indexes by field."""

rule = register_jitable(_nrt=False, forceinline=True)
"""Marks a function that kernels may call. It cannot allocate, which spares all reference counting."""


@rule
def find(world: World, name: int) -> int:
    """Return the index of the record whose `name` is this symbol, or -1."""
    for i in range(len(world)):
        if world[i]["name"] == name:
            return i
    return -1


@rule
def write(rows: np.ndarray, n: int, first: int, second: int, third: int) -> int:
    """Write three symbols into row `n`, and return the number of the next row."""
    row = np.uint64(n)  # spares Numba's test for a negative index
    rows[row, 0], rows[row, 1], rows[row, 2] = first, second, third
    return n + 1


@rule
def clear(rows: np.ndarray, start: int, stop: int) -> None:
    """Fill the rows from `start` up to `stop` with padding."""
    for row in range(start, stop):
        for column in range(rows.shape[1]):
            rows[row, column] = 0


@rule
def resize_mask(mask: np.ndarray, old: int, new: int) -> None:
    """Change a mask that has its first `old` entries set, so that it has the first `new`."""
    for row in range(min(old, new), max(old, new)):
        mask[row] = row < new


@dataclass(frozen=True)
class Rules:
    """The rules are a domain's game, as three functions of one world."""

    play: Callable[[World, np.ndarray], tuple[int, int]]
    """Run the available action spelt by a row of symbols. Return the points gained and the outcome."""
    list_triplets: Callable[[World, np.ndarray], int]
    """Write the triplets into the first rows of a (T, 3) array, and return how many there are."""
    list_actions: Callable[[World, np.ndarray], int]
    """Write the available actions, sorted by their text, into a (A, K) array, and return how many."""


def make_step(rules: Rules, source_hash: str = "") -> Callable[..., None]:
    """Build the step of a batch of worlds. It is compiled for our rules, but not for an original engine.

    It turns a choice into SKIP if that world's observation still stands.
    """
    play, list_triplets, list_actions = rules.play, rules.list_triplets, rules.list_actions

    def step(
        worlds: Any,
        episodes: np.ndarray,
        choices: np.ndarray,
        triplets: np.ndarray,
        actions: np.ndarray,
        masks: np.ndarray,
    ) -> None:
        _ = source_hash  # Numba keys its cache by the closure, and would miss an edit of the rules' file.
        for i in range(len(choices)):
            episode, choice = episodes[i], choices[i]
            if choice == SKIP:
                continue
            if choice != LOOK:
                episode["steps"] += 1
                episode["gain"] = episode["won"] = 0
                episode["invalid"] = choice >= episode["actions"]
                if episode["invalid"] or choice == WAIT or episode["outcome"] != PLAYING:
                    choices[i] = SKIP
                    continue
                gain, outcome = play(worlds[i], actions[i, choice])
                if outcome == IDLE:
                    choices[i] = SKIP
                    continue
                episode["gain"], episode["outcome"] = gain, outcome
                episode["score"] += episode["gain"]
                episode["won"] = episode["outcome"] == WON

            count = list_triplets(worlds[i], triplets[i])
            clear(triplets[i], count, episode["triplets"])
            episode["triplets"] = count

            count = list_actions(worlds[i], actions[i])
            clear(actions[i], count, episode["actions"])
            resize_mask(masks[i], episode["actions"], count)
            episode["actions"] = count

    return step


@cache
def compile_step(rules: Rules) -> Callable[..., None]:
    """Compile the step for these rules. The cached code is used until their source changes."""
    modules = dict.fromkeys(inspect.getmodule(function) or function for function in vars(rules).values())
    source = "".join(map(inspect.getsource, modules))
    step = make_step(rules, hashlib.sha256(source.encode()).hexdigest())
    step.__qualname__ = f"{rules.play.__module__}.step"  # one cache file and one linker symbol a domain
    return kernel(nogil=True, _nrt=False)(step)


@kernel
def copy_rows(source: np.ndarray, tasks: np.ndarray, target: np.ndarray) -> None:
    """Give each slot its task's row of `source`, unless the task is SKIP."""
    for i, task in enumerate(tasks):
        if task != SKIP:
            row, copy = source[task], target[i]
            for column in range(len(row)):
                copy[column] = row[column]


@kernel
def begin_episodes(tasks: np.ndarray, episodes: np.ndarray, choices: np.ndarray) -> None:
    """Start a new episode wherever `tasks` is not SKIP, and ask the next step for its observation."""
    for i, task in enumerate(tasks):
        if task != SKIP:
            episode = episodes[i]
            episode["task"], episode["outcome"] = task, PLAYING
            episode["steps"] = episode["score"] = episode["gain"] = episode["won"] = episode["invalid"] = 0
            choices[i] = LOOK
