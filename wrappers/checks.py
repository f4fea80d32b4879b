"""What the wrappers of the text envs ask of the env inside them."""

from typing import Any

from gymnasium import spaces
from gymnasium.vector import VectorEnv

from verbgym.envs.errors import InputError
from verbgym.envs.text.protocol import TextEnvironment


def require_text_env(wrapper: object, env: Any) -> None:
    """Raise an `InputError` that names the wrapper, unless it can wrap `env` as a single text env."""
    name = type(wrapper).__name__
    if isinstance(env, VectorEnv):
        raise InputError(
            f'{name} wraps a single env; use gym.make_vec(..., vectorization_mode="sync", wrappers=[{name}])'
        )
    if not isinstance(env.unwrapped, TextEnvironment):
        raise InputError(f"{name} needs an env with text actions")
    space = env.observation_space
    if not (isinstance(space, spaces.Dict) and isinstance(space.spaces.get("triplets"), spaces.Box)):
        raise InputError(f"{name} needs array observations; apply it before the wrapper that changes them")
