"""Observations as strings."""

from typing import Any

import gymnasium as gym
from gymnasium import spaces

from verbgym.envs.snapshots import RestorableWrapper, Seen
from verbgym.wrappers.checks import require_text_env


class Strings(gym.Space[str]):
    """This space holds any string, and its `sample()` picks one of `choices`.

    Gymnasium's `Text` has a fixed alphabet, and `AsyncVectorEnv` garbles it in shared memory. This space
    makes that class ask for `shared_memory=False`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.choices: tuple[str, ...] = ("",)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return self.choices[self.np_random.integers(len(self.choices))]

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strings)

    def __repr__(self) -> str:
        return "Strings()"


class StringObservation(
    RestorableWrapper, gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs
):
    """This wrapper observes the `instruction`, `triplets` and `actions` as strings, as `info` has them.

    Example:
        >>> env = StringObservation(gym.make("verbgym.envs:TextWorldCooking-D2-v0"))
        >>> obs, info = env.reset(options={"task": 0})
        >>> ("fridge", "closed", "is") in obs["triplets"], "open fridge" in obs["actions"]
        (True, True)
    """

    def __init__(self, env: gym.Env) -> None:
        require_text_env(self, env)
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        self._decode = env.get_wrapper_attr("decode")
        self.observation_space = spaces.Dict(
            instruction=Strings(),
            triplets=spaces.Sequence(spaces.Tuple([Strings(), Strings(), Strings()])),
            actions=spaces.Sequence(Strings()),
        )
        self.join_snapshots()

    def load_part(self, part: None, obs: Any, info: dict[str, Any]) -> Seen:
        return self._decode(obs), info

    def observation(self, observation: Any) -> dict[str, Any]:
        return self._decode(observation)
