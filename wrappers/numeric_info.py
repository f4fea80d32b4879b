"""An `info` that replay buffers can stack."""

from typing import Any

import gymnasium as gym

_STRINGS = ("instruction", "triplets", "actions")


class NumericInfo(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """This wrapper leaves the strings out of `info`, which Tianshou's buffers need.

    Example:
        >>> obs, info = NumericInfo(gym.make("verbgym.envs:TextWorldCooking-D1-v0")).reset(seed=0)
        >>> sorted(info)
        ['action_mask', 'invalid_action', 'is_success', 'max_score', 'score', 'task']
    """

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        return obs, _numbers(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated, truncated, _numbers(info)


def _numbers(info: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in info.items() if key not in _STRINGS}
