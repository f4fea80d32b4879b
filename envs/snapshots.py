"""Snapshots of an env with its wrappers, as trees of arrays, bytes and JSON values.

A snapshot is the bare env's part, the parts of its `wrappers` by name, and a `checksum` of them all. The
kernels and the emulator check no bounds, so nothing reaches them before the checksum has been compared.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from verbgym.envs.errors import InputError
from verbgym.envs.text.sync import SyncTextEnvs
from verbgym.envs.wrapping import Surroundings, callers, layers

Snapshot = dict[str, Any]
Seen = tuple[Any, dict[str, Any]]
"""An observation and its info."""

_OF_GYM_MAKE = (TimeLimit, OrderEnforcing, PassiveEnvChecker)


class Layer:
    """A layer is an env or a wrapper that has a part in snapshots."""

    part_name: ClassVar[str] = ""
    """Where a snapshot keeps a wrapper's part. A wrapper that remembers nothing needs no name."""

    def save_part(self) -> Any:
        """Return a copy of what this layer remembers of the episode."""

    def check_part(self, part: Any) -> None:
        """Raise an `InputError` if `part` is sound, but was saved by a layer that is unlike this one."""

    def load_part(self, part: Any, obs: Any, info: dict[str, Any]) -> Seen:
        """Go back to `part`, and pass outward what the layers inside have restored.

        A wrapper gets None if the snapshot was taken without it, and then remembers nothing.
        """
        return obs, info

    def join_snapshots(self) -> Surroundings:
        """Make this new wrapper known to the env inside it, and return what that env knows."""
        bare = layers(self)[0]
        surroundings = bare.surroundings if isinstance(bare, Restorable) else Surroundings()
        surroundings.meet(bare, [self])
        return surroundings


class Restorable(Layer):
    """This layer has `get_state` and `set_state`, which also cover the layers inside it and around it."""

    @cached_property
    def surroundings(self) -> Surroundings:
        """Return what the env knows of the wrappers around it."""
        return Surroundings()

    def get_state(self) -> Snapshot:
        """Take a snapshot of the whole episode, with its step count and what our wrappers remember."""
        return seal(_save(layers(self._meet([self]))))

    def set_state(self, state: Snapshot) -> Seen:
        """Return to a snapshot of this env or of one like it, and give its observation and info.

        Raises:
            InputError: The snapshot is damaged, or comes from an unlike env. The env stays as it was.
        """
        stack = layers(self._meet([self]))
        return _restore(stack, state)[stack.index(self)]

    @property
    def unwrapped(self) -> Self:
        self._meet(callers())
        return self

    def get_wrapper_attr(self, name: str) -> Any:
        if name in ("get_state", "set_state"):
            self._meet(callers())
        return super().get_wrapper_attr(name)  # type: ignore[misc]

    def _meet(self, wrappers: Any) -> Any:
        return self.surroundings.meet(self, wrappers)


class RestorableWrapper(Restorable):
    """This `Restorable` wraps another, and leaves the knowledge of the surroundings to the bare env."""

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped  # type: ignore[attr-defined]

    def _meet(self, wrappers: Any) -> Any:
        return layers(self)[0]._meet(wrappers)


def save_envs(envs: VectorEnv) -> Snapshot | None:
    """Take a snapshot of a vector env with all its wrappers. Return None if any layer is not verbgym's."""
    bare, *wrappers = layers(envs)
    members = [layers(env) for env in bare.envs] if type(bare) in (SyncVectorEnv, SyncTextEnvs) else [[bare]]
    kinds = {type(layer) for stack in [*members, wrappers] for layer in stack}.difference(_OF_GYM_MAKE)
    if all(issubclass(kind, Layer) and kind.__module__.startswith("verbgym.") for kind in kinds):
        return seal(_save(_vector_layers(envs)))
    return None


def restore_envs(envs: VectorEnv, state: Snapshot) -> Seen:
    """Return `envs`, which may be fresh, to what `save_envs` gave, and give their observation and info."""
    return _restore(_vector_layers(envs), state)[-1]


def from_format_1(envs: Any, env_state: Snapshot, shaping_state: Snapshot | None = None) -> Snapshot:
    """Turn a state that version 0.2.0 saved into one for `restore_envs` or `set_state`.

    Those states have no checksum, so pass only one that is known to be whole, as a resume file's is.

    Args:
        envs: The envs that will restore it.
        env_state: What `get_state` gave, or for a sync vector env its members' `games` and `steps`.
        shaping_state: What `get_shaping_state` gave, if the envs have shaping.
    """
    bare = layers(envs)[0]
    if isinstance(bare, SyncVectorEnv):
        saved = zip(bare.envs, env_state["games"], env_state["steps"], strict=True)
        members = [from_format_1(env, game | {"steps": steps}) for env, game, steps in saved]
        env_state = {"members": members, "ended": np.zeros(len(members), bool)}
    elif "steps" not in env_state:
        env_state = env_state | {"steps": int(env_state["episodes"][1]) if "episodes" in env_state else 0}
    return seal(env_state | {"wrappers": {"shaping": [shaping_state], "seen": [env_state.get("seen")]}})


def seal(state: Snapshot) -> Snapshot:
    """Give `state` its checksum, which stays right if tuples become lists or NumPy numbers Python's."""
    parts = {key: part for key, part in state.items() if key != "checksum"}
    return parts | {"checksum": zlib.crc32(_outline(parts).encode())}


def _digest(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray) and not leaf.dtype.hasobject:
        return {leaf.dtype.str: [leaf.shape, zlib.crc32(leaf.tobytes())]}
    if isinstance(leaf, bytes):
        return {"bytes": zlib.crc32(leaf)}
    return leaf.item() if isinstance(leaf, np.generic) else {"other": type(leaf).__name__}


_outline = json.JSONEncoder(sort_keys=True, default=_digest, check_circular=False).encode


def _is_whole(state: Any) -> bool:
    with suppress(AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return bool(seal(state)["checksum"] == state["checksum"])
    return False


def _name(wrapper: Any) -> str:
    return wrapper.part_name if isinstance(wrapper, Layer) else "limit" * isinstance(wrapper, TimeLimit)


def _save(stack: Sequence[Any]) -> Snapshot:
    parts: dict[str, list[Any]] = {}
    for wrapper in stack[1:]:
        if name := _name(wrapper):
            part = wrapper._elapsed_steps if isinstance(wrapper, TimeLimit) else wrapper.save_part()
            parts.setdefault(name, []).append(part)
    return stack[0].save_part() | {"wrappers": parts}


def _match(stack: Sequence[Any], state: Snapshot) -> list[tuple[Any, Any]]:
    """Pair each layer with its part. Wrappers of one name take that name's parts from the inside out."""
    parts: dict[str, Any] = defaultdict(tuple, {key: iter(own) for key, own in state["wrappers"].items()})
    return [(stack[0], state), *((layer, next(iter(parts[_name(layer)]), None)) for layer in stack[1:])]


def _check(pairs: list[tuple[Any, Any]]) -> None:
    for layer, part in pairs:
        if isinstance(layer, Layer) and part is not None:
            layer.check_part(part)


def _load(pairs: list[tuple[Any, Any]]) -> list[Seen]:
    """Restore each layer, and list what it would show."""
    seen: Seen = (None, {})
    shown = []
    for layer, part in pairs:
        if isinstance(layer, Layer):
            seen = layer.load_part(part, *seen)
        elif isinstance(layer, TimeLimit):
            layer._elapsed_steps = pairs[0][1]["steps"] if part is None else part
        elif isinstance(layer, OrderEnforcing):
            layer._has_reset = True
        elif isinstance(layer, PassiveEnvChecker) and not layer.checked_reset:
            layer.checked_step = layer.checked_data_reuse = True  # it would compare a step with no reset
        shown.append(seen)
    return shown


def _restore(stack: Sequence[Any], state: Any) -> list[Seen]:
    if not _is_whole(state):
        raise InputError("this snapshot is damaged: it is not what get_state() gave")
    pairs = _match(stack, state)
    _check(pairs)
    return _load(pairs)


def _vector_layers(envs: VectorEnv) -> list[Any]:
    bare, *wrappers = layers(envs)
    return [_Members(bare) if isinstance(bare, SyncVectorEnv) else bare, *wrappers]


class _Members(Layer):
    """Stands for a `SyncVectorEnv`, whose part is a snapshot of each of its envs."""

    def __init__(self, envs: SyncVectorEnv) -> None:
        self._envs, self._stacks = envs, [layers(env) for env in envs.envs]
        for bare, *wrappers in self._stacks:
            bare.surroundings.meet(bare, wrappers[::-1])

    def save_part(self) -> Snapshot:
        return {"members": list(map(_save, self._stacks)), "ended": self._envs._autoreset_envs.copy()}

    def check_part(self, part: Snapshot) -> None:
        if len(part.get("members", ())) != len(self._stacks):
            raise InputError("this snapshot comes from another kind of vector env, or another number of envs")
        for pairs in map(_match, self._stacks, part["members"]):
            _check(pairs)

    def load_part(self, part: Snapshot, obs: Any, info: dict[str, Any]) -> Seen:
        envs, info = self._envs, {}
        for i, pairs in enumerate(map(_match, self._stacks, part["members"])):
            envs._env_obs[i], own = _load(pairs)[-1]
            info = envs._add_info(info, own, i)
        envs._autoreset_envs, space = part["ended"].copy(), envs.single_observation_space
        rows: Any = create_empty_array(space, envs.num_envs)
        return concatenate(space, envs._env_obs, rows), info
