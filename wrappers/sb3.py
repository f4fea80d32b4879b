"""A Gymnasium vector env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.text.vector import TextVectorEnv
from verbgym.envs.wrapping import layers

require_extra("agents", "stable_baselines3")

from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices  # noqa: E402

_QUESTIONS = ("action_masks", "expert_action", "render")
"""The methods that change nothing, and that a native vector env answers with a value for each env."""


class SB3VecEnv(VecEnv):
    """This makes a vector env into a Stable-Baselines3 `VecEnv` that steps all envs in one call.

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
        self._bare, *self._wrappers = layers(envs)
        self._is_native = not isinstance(self._bare, SyncVectorEnv | AsyncVectorEnv)
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, np.int64)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        obs, info = self.envs.reset(seed=list(self._seeds), options=self._joint_options())  # type: ignore[arg-type]
        self.reset_infos = _split(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = 0
        return obs

    def _joint_options(self) -> dict[str, Any] | None:
        first = self._options[0]
        if all(own == first for own in self._options):
            return first or None
        if not self._is_native or any(own.keys() != first.keys() for own in self._options):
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
                self.reset_infos[i] = infos[i]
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
        """Give an attribute of each chosen env. Those of a native vector env share theirs."""
        chosen = self._get_indices(indices)
        if attr_name in ("action_space", "observation_space"):
            return [getattr(self, attr_name) for _ in chosen]
        if owner := self._owner(attr_name):
            return [getattr(owner, attr_name) for _ in chosen]
        if isinstance(self._bare, SyncVectorEnv):
            return [self._bare.envs[i].get_wrapper_attr(attr_name) for i in chosen]
        values = self._bare.get_attr(attr_name)
        return [values[i] for i in chosen]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the chosen envs. Only a sync vector env can leave some out."""
        owner = self._owner(attr_name)
        if owner is None and isinstance(self._bare, SyncVectorEnv):
            for i in self._get_indices(indices):
                self._bare.envs[i].set_wrapper_attr(attr_name, value)
            return
        self._require_all(attr_name, indices)
        if owner is None:
            self._bare.set_attr(attr_name, [value] * self.num_envs)
        else:
            setattr(owner, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of each chosen env, or one of the batch that gives a result for each env."""
        owner, chosen = self._owner(method_name), self._get_indices(indices)
        if owner is None and isinstance(self._bare, SyncVectorEnv):
            return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        refusal = InputError(
            f"{method_name}() acts on the whole vector env and has no result for each env; call it on the "
            'vector env, or make that with vectorization_mode="sync"'
        )
        if method_name not in _QUESTIONS:
            self._require_all(method_name, indices)
        method = partial(self._bare.call, method_name) if owner is None else getattr(owner, method_name)
        if method_name not in _QUESTIONS and isinstance(owner, TextVectorEnv):
            raise refusal
        results = method(*args, **kwargs)
        if not (isinstance(results, list | tuple | np.ndarray) and len(results) == self.num_envs):
            raise refusal
        return [results[i] for i in chosen]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Tell whether each chosen env has such a wrapper, which only those of a sync vector env show."""
        members = self._bare.envs if isinstance(self._bare, SyncVectorEnv) else [None] * self.num_envs
        stacks = (layers(members[i]) for i in self._get_indices(indices))
        return [any(isinstance(layer, wrapper_class) for layer in stack) for stack in stacks]

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames: Any = self.envs.render()
        return frames or []

    def _owner(self, name: str) -> Any:
        """The outermost layer that adds this attribute, or None if it is for the single envs inside."""
        adding = [] if hasattr(VectorEnv, name) else [one for one in self._wrappers if hasattr(one, name)]
        return adding[-1] if adding else self._bare if self._is_native else None

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError(f"{name} reaches all the envs of this vector env at once, so leave out indices")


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
