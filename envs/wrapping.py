"""How an env learns of the wrappers around it.

A snapshot that is taken at `env.unwrapped` must hold the counter of `gym.make`'s `TimeLimit`, and Gymnasium
tells an env nothing of its wrappers. But each wrapper passes `reset`, `step` and `unwrapped` inward under the
same name, so while one of these runs, the wrappers are its callers.
"""

import math
import sys
import weakref
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorWrapper
from gymnasium.wrappers import TimeLimit

_PASSED_INWARD = {"reset", "step", "unwrapped", "get_wrapper_attr"}
_PASSED_INWARD |= {"env_reset_passive_checker", "env_step_passive_checker"}  # `PassiveEnvChecker`'s, once


def layers(env: Any) -> list[Any]:
    """List `env` and all that it wraps, the bare env first."""
    found = [env]
    while isinstance(found[-1], (gym.Wrapper, VectorWrapper)):
        found.append(found[-1].env)
    return found[::-1]


def callers() -> Iterable[Any]:
    """Give the objects that passed on the call of the method that asks, the outermost first."""
    frames, frame = [], sys._getframe(1).f_back
    while frame is not None and frame.f_code.co_name in _PASSED_INWARD:
        frames.append(frame)
        frame = frame.f_back
    return (frame.f_locals.get("self") for frame in reversed(frames)) if frames else ()


def timed_out(wrappers: Iterable[Any]) -> bool:
    """Tell whether a `TimeLimit` among `wrappers` has already truncated the episode."""
    for wrapper in wrappers:
        if isinstance(wrapper, TimeLimit) and (wrapper._elapsed_steps or 0) >= wrapper._max_episode_steps:
            return True
    return False


class Surroundings:
    """This is what a bare env knows of its wrappers. It keeps none alive, and a copy meets them anew."""

    def __init__(self, horizon: float = math.inf) -> None:
        self.horizon = horizon
        """No `TimeLimit` that was met truncates an episode of fewer steps."""
        self._outermost: weakref.ref[Any] | None = None

    def outermost(self) -> Any:
        """Give the outermost wrapper that was met and is still alive, or None."""
        return self._outermost and self._outermost()

    def meet(self, env: Any, wrappers: Iterable[Any]) -> Any:
        """Note the first of `wrappers` that holds the bare `env`, and return the outermost one known."""
        known = self.outermost() or env
        for wrapper in wrappers:
            if wrapper is known or wrapper in layers(known):
                break
            if (found := layers(wrapper))[0] is env:
                limits = [layer._max_episode_steps for layer in found if isinstance(layer, TimeLimit)]
                self._outermost, self.horizon = weakref.ref(wrapper), min([self.horizon, *limits])
                return wrapper
        return known

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.horizon,)
