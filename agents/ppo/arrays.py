"""PPO's actor and critic on any other env with discrete actions. The networks are Stable-Baselines3's."""

import pkgutil
import re
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from gymnasium import Env, spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor, NatureCNN
from torch import Tensor

from verbgym.agents.policy import spaces_of, to_host
from verbgym.envs.errors import InputError

_SMALLEST_PICTURE = 36  # pixels a side, which the convolutions need
_WORD_BUCKETS = 64


class ArrayPolicy(ActorCriticPolicy):
    """Two MLPs on a vector of features, or convolutions on a picture. Its methods are those of `TextPolicy`.

    An env may name a function of its own as `metadata["features"]`. From a batch of observations, that gives
    their vectors, or None to leave them to `features`. With `fine`, `metadata["fine_features"]` goes first.
    """

    def __init__(self, env: Env | VectorEnv, fine: bool = False) -> None:
        space, actions = spaces_of(env)
        if not isinstance(actions, spaces.Discrete):
            raise InputError(f"ppo needs a Discrete action space, not {actions}")
        shape, own = (
            space.shape or (),
            (fine and env.metadata.get("fine_features")) or env.metadata.get("features"),
        )
        is_picture = len(shape) == 3 and space.dtype == np.uint8 and min(shape[:2]) >= _SMALLEST_PICTURE
        room: Any = create_empty_array(space, 1)
        example = concatenate(space, [space.sample()], room)
        split: Callable[[Any], Any] = _channels_first if is_picture else lambda obs: features(space, obs)
        if own and pkgutil.resolve_name(own)(example) is not None:
            split = pkgutil.resolve_name(own)
        [row] = split(example)
        seen = (
            spaces.Box(0, 255, row.shape, np.uint8) if is_picture else spaces.Box(-np.inf, np.inf, row.shape)
        )
        extractor = NatureCNN if is_picture else FlattenExtractor
        super().__init__(seen, actions, lambda _: 0.0, features_extractor_class=extractor)
        if not is_picture:  # random values would drown the first, small rewards
            torch.nn.init.zeros_(self.value_net.weight)
        self.split, self.first_action = split, int(actions.start)

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        if any("cnn" in key for key in state_dict) != isinstance(self.features_extractor, NatureCNN):
            raise InputError(
                "only one of this run and this env has pictures; make the env with the run's env_options"
            )
        return super().load_state_dict(state_dict, strict, assign)

    def gather(self, rows: list[np.ndarray], rng: Any = None) -> tuple[np.ndarray, np.ndarray]:
        return np.array(rows), np.arange(len(rows))

    def evaluate(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        for_actor, for_critic = self.mlp_extractor(self.extract_features(inputs))
        return self.action_net(for_actor), self.value_net(for_critic).squeeze(1)

    def by_column(self, obs: Any, values: np.ndarray) -> np.ndarray:
        return values

    def env_actions(self, obs: Any, columns: np.ndarray) -> np.ndarray:
        return self.first_action + columns

    @torch.no_grad()
    def act(self, obs: Any, active: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        logits = to_host(self.evaluate(torch.as_tensor(self.split(obs), device=self.device))[0])
        return self.env_actions(
            obs, (logits + rng.gumbel(size=logits.shape) if rng else logits).argmax(axis=1)
        )

    def columns(self, obs: Any) -> dict[str, Tensor]:
        return {
            "policy": self.evaluate(torch.as_tensor(self.split(obs), device=self.device))[0].softmax(dim=1)
        }


def features(space: spaces.Space, obs: Any) -> np.ndarray:
    """(B, features) for a batch: numbers on a log scale, choices one-hot, and a text as its hashed words."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return np.hstack([features(part, obs[key]) for key, part in parts])
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        numbers = np.asarray(obs, np.float32).reshape(len(obs), -1)
        return np.sign(numbers) * np.log1p(np.abs(numbers))
    if isinstance(obs[0], str):
        return np.array([_words(text) for text in obs])
    if not space.is_np_flattenable:
        raise InputError(f"ppo cannot read observations from {space!r:.200}; wrap the env to give arrays")
    return np.array([spaces.flatten(space, one) for one in obs], np.float32)


def _channels_first(pictures: Any) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(pictures, -1, 1))


@lru_cache(maxsize=4096)
def _words(text: str) -> np.ndarray:
    buckets = [zlib.crc32(word.encode()) % _WORD_BUCKETS for word in re.findall(r"\w+", text.lower())]
    return np.bincount(buckets, minlength=_WORD_BUCKETS).astype(np.float32)
