"""A Gymnasium vector env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from verbgym.envs.errors import InputError, require_extra

require_extra("agents", "stable_baselines3")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402

_OF_SINGLE_ENVS = (SyncVectorEnv, AsyncVectorEnv)


class SB3VecEnv(VecEnv):
    """Steps all envs in one call, where SB3's own classes loop over them.

    It reports each episode's reward and length as SB3's `Monitor` does.

    Example:
        >>> import gymnasium as gym
        >>> envs = gym.make_vec("verbgym.envs:TextWorldCooking-D1-v0", 8, autoreset_mode="SameStep")
        >>> SB3VecEnv(envs).reset()["action_mask"].shape[0]
        8
    """

    def __init__(self, envs: VectorEnv) -> None:
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.SAME_STEP:
            raise InputError(
                'SB3 resets within the step: make the vector env with autoreset_mode="SameStep", which a '
                "sync or async one takes in vector_kwargs"
            )
        self.envs = envs
        self._members: Any = envs.unwrapped if isinstance(envs.unwrapped, _OF_SINGLE_ENVS) else None
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.int64)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        obs, _ = self.envs.reset(seed=list(self._seeds), options=self._joint_options())  # type: ignore[arg-type]
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = 0
        return obs

    def _joint_options(self) -> dict[str, Any] | None:
        first = self._options[0]
        if all(own == first for own in self._options):
            return first or None
        if self._members or any(own.keys() != first.keys() for own in self._options):
            raise InputError("these envs reset together, so give each the same options")
        return {key: [own[key] for own in self._options] for key in first}

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self.returns += rewards
        self.lengths += 1
        ended, infos = terminated | truncated, _split(info, self.num_envs)
        if ended.any():
            final_infos = _split(info["final_info"], self.num_envs)
            for i in np.flatnonzero(ended).tolist():
                # A vector wrapper writes this step's values beside the new episode's, not in `final_info`.
                infos[i] = {
                    "episode": {"r": float(self.returns[i]), "l": int(self.lengths[i])},
                    **infos[i],
                    **final_infos[i],
                    "terminal_observation": info["final_obs"][i],
                    "TimeLimit.truncated": not terminated[i],
                }
            self.returns[ended] = self.lengths[ended] = 0
        return obs, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if owner := self._owner(attr_name):
            return [getattr(owner, attr_name) for _ in self._get_indices(indices)]
        values = self._members.get_attr(attr_name)
        return [values[i] for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(list(self._get_indices(indices))) != self.num_envs:
            raise InputError("the envs of a vector env share their attributes, so set them on all")
        if owner := self._owner(attr_name):
            setattr(owner, attr_name, value)
        else:
            self._members.set_attr(attr_name, [value] * self.num_envs)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """For a method that gives one result for each env, such as `action_masks`."""
        owner = self._owner(method_name)
        method = getattr(owner, method_name) if owner else partial(self._members.call, method_name)
        results = method(*args, **kwargs)
        return [results[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames: Any = self.envs.render()
        return frames or []

    def _owner(self, name: str) -> VectorEnv | None:
        """The outermost wrapper that has this attribute, or None if it is for the single envs inside."""
        owner = self.envs
        while not hasattr(owner, name) and hasattr(owner, "env"):
            owner = owner.env
        return None if self._members and not hasattr(owner, name) else owner


def _split(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """For each env, the values that it reported."""
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, values in info.items():
        if not key.startswith(("_", "final_")):
            rows = _split(values, count) if isinstance(values, dict) else values
            if not ((isinstance(rows, list) or np.ndim(rows)) and len(rows) == count):
                rows = [values] * count  # one value for all envs
            for i in np.flatnonzero(info[f"_{key}"]).tolist() if f"_{key}" in info else range(count):
                infos[i][key] = rows[i]
    return infos
