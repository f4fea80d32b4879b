"""One description of an env, from which every single and vector env of a run is built."""

import ast
import inspect
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from verbgym.envs.errors import InputError, check_choice
from verbgym.envs.families import Family, factory_of, family_of, own_ids, spec_of
from verbgym.envs.inputs import Visitor, absolute, visit_models
from verbgym.envs.names import find, name_of
from verbgym.envs.registration import TEXT_ENV
from verbgym.envs.sharing import sharing
from verbgym.envs.text.sync import SyncTextEnvs

_METADATA_KEY = "verbgym.description"
_NOT_OPTIONS = ("split", "num_envs", "vectorization_mode", "vector_kwargs", "autoreset_mode", "wrappers")


@dataclass(frozen=True)
class EnvDescription:
    """A description holds all that decides an env but its split, as values that can be stored.

    Args:
        id: A registered id, `module:ID` for one that a module registers, or `module:function` for a factory.
        options: Keyword arguments of `gym.make`.
        wrappers: From the inside out, each as `module:Class` or `module:Class(name=value, ...)`.

    Example:
        >>> from verbgym.wrappers import GataActionFilter
        >>> description = EnvDescription.of("TextWorldCooking-D1-v0", wrappers=[GataActionFilter])
        >>> description.wrappers
        ['verbgym.wrappers:GataActionFilter']
        >>> description.make_vec(2, split="valid").num_tasks
        20
    """

    id: str
    options: dict[str, Any] = field(default_factory=dict)
    wrappers: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, env: Any, options: Mapping[str, Any] | None = None, wrappers: Iterable[Any] = ()) -> Self:
        """Check what a user gave, and describe it with absolute paths.

        Args:
            env: An id, a factory, a description, an `EnvSpec`, or an env that has one of those.
            options: More keyword arguments of `gym.make`. One that is None is left out.
            wrappers: More wrappers. Each is a name, a class, a function, a `functools.partial` of one of
                those with keyword arguments, or a pair of one and its arguments.
        """
        inner = _describe(env)
        check_env(inner.id)
        given = {name: value for name, value in (options or {}).items() if value is not None}
        if "split" in given:
            raise InputError("split is not an option of a run, which trains on train and is scored on all")
        if inner.family.text and {"domain", "level"} & given.keys():
            raise InputError("an env's id gives its domain and level, so they are not env_options")
        more = [wrappers] if isinstance(wrappers, str) or callable(wrappers) else wrappers
        own = cls(inner.id, inner.options | given, [*inner.wrappers, *map(_spell, more)]).visit_files(
            absolute
        )
        return replace(own, id=own.id.removeprefix("verbgym.envs:"), options=storable("option", own.options))

    @property
    def family(self) -> Family:
        """Return the family of the env."""
        return family_of(self.id)

    @property
    def spec(self) -> EnvSpec:
        """Return Gymnasium's spec of the id, without the options and wrappers."""
        return check_env(self.id)

    @property
    def splits(self) -> tuple[str, ...]:
        """List the splits that can be asked for. The env's `splits` says which its tasks have."""
        return self.family.splits if _takes(self.spec, "split") else ("train",)

    @property
    def unusual_options(self) -> dict[str, Any]:
        """Return the options that differ from the defaults, which for a user's own env are not known."""
        declared = self.family.options if self.id in own_ids() else {}
        usual = {name: own.default for name, own in declared.items()} | (self.spec.kwargs if declared else {})
        return {name: value for name, value in self.options.items() if usual.get(name) != value}

    def changed(
        self, env: Any = None, options: Mapping[str, Any] | None = None, wrappers: Iterable[Any] = ()
    ) -> Self:
        """Describe another env for the same agent. The tasks stay, unless `env` or `options` names others."""
        new = self.of(self.id if env is None else env, options, wrappers)
        own, theirs = self.family.options, new.family.options
        kept = dict(self.options)
        if new.id != self.id and new.family is not self.family:
            kept = {name: value for name, value in kept.items() if name in theirs}
        if new.id != self.id or any(theirs[name].suffixes for name in new.options if name in theirs):
            kept = {name: value for name, value in kept.items() if not (name in own and own[name].tasks)}
        return replace(new, options=kept | new.options, wrappers=new.wrappers or self.wrappers)

    def for_split(self, split: str) -> Self:
        """Leave out what only `train` depends on, unless that is the split: making its tasks takes time."""
        needless = [
            name for name, own in self.family.options.items() if own.training_only and split != "train"
        ]
        return replace(self, options={k: v for k, v in self.options.items() if k not in needless})

    def visit_files(self, visit: Visitor, prefix: str = "") -> Self:
        """Return a copy with what `visit` gives for each option or argument of a wrapper that names files."""
        options, wrappers = dict(self.options), []
        for name, declared in self.family.options.items():
            if declared.suffixes and isinstance(value := options.get(name), Mapping):
                options[name] = {k: visit(f"{prefix}{name}.{k}", value[k], declared.suffixes) for k in value}
            elif declared.suffixes and value is not None:
                options[name] = visit(prefix + name, value, declared.suffixes)
        for i, (name, arguments) in enumerate(map(_parse, self.wrappers)):
            wrappers.append(_spell((name, visit_models(arguments, visit, f"{prefix}wrappers.{i}."))))
        return replace(self, options=options, wrappers=wrappers)

    def make(self, **options: Any) -> gym.Env:
        """Build one env. The `options`, such as `split`, win over the description's."""
        single, vector = self._find_wrappers()
        if vector:
            raise InputError(
                f"{self.wrappers[-1]} wraps a vector env, so there is no single env of this kind"
            )
        with self._explaining():
            return self._make(single, options)

    def make_vec(self, count: int = 1, **options: Any) -> Any:
        """Build a vector env, natively if it can be, from the keyword arguments of `gym.make_vec`.

        `autoreset_mode` may be given by itself or in `vector_kwargs`, whatever the kind of env.
        """
        spec, (single, vector) = self.spec, self._find_wrappers()
        single += options.pop("wrappers", None) or []
        mode = gym.VectorizeMode(options.pop("vectorization_mode", None) or "vector_entry_point").value
        batching = dict(options.pop("vector_kwargs", None) or {})
        if "autoreset_mode" in options:
            batching["autoreset_mode"] = options.pop("autoreset_mode")
        is_native = spec.entry_point == TEXT_ENV and spec.vector_entry_point and not spec.additional_wrappers
        with self._explaining(), sharing():
            if (
                is_native
                and mode == "vector_entry_point"
                and not single
                and set(batching) <= {"autoreset_mode"}
            ):
                envs = gym.make_vec(spec, count, **self.options | options | batching)
            else:
                kind = (
                    AsyncVectorEnv if mode == "async" else SyncTextEnvs if self.family.text else SyncVectorEnv
                )
                envs = kind([partial(self._make, single, options)] * count, **batching)
                envs.spec = replace(spec, kwargs=spec.kwargs | self.options | options)
            envs.metadata = envs.metadata | {_METADATA_KEY: self}  # Gymnasium 1.3 shares it with a class
            for wrapper in vector:
                envs = wrapper(envs)
        return envs

    def _make(self, wrappers: list[Any], given: dict[str, Any]) -> gym.Env:
        spec, options = self.spec, self.options | given
        if "split" in options and options["split"] == "train" and self.splits == ("train",):
            del options["split"]
        limit = options.pop("max_episode_steps", None)
        # `gym.make` keeps the limit to itself, and a factory's own call of it would cut episodes sooner.
        passed_on = limit and self.family.text and factory_of(spec) and _takes(spec, "max_episode_steps")
        inner = spec.kwargs | ({"max_episode_steps": limit} if passed_on else {})
        if spec.entry_point != self.id:
            env = gym.make(replace(spec, kwargs=inner), limit, **options)
        elif isinstance(env := factory_of(spec)(**inner, **options), gym.Env) and (limit or -1) > 0:
            env = gym.wrappers.TimeLimit(env, limit)
        for wrapper in wrappers:
            env = wrapper(env)
        if not isinstance(env, gym.Env):
            raise InputError(f"{self} gives {env!r:.80}, which is not a single Gymnasium env")
        return env

    def _find_wrappers(self) -> tuple[list[Any], list[Any]]:
        single: list[Any] = []
        vector: list[Any] = []
        for name, arguments in map(_parse, self.wrappers):
            wrapper = find("the wrapper", name)
            is_vector = inspect.isclass(wrapper) and issubclass(wrapper, VectorWrapper)
            if not callable(wrapper):
                raise InputError(f"the wrapper {name} is neither a class nor a function")
            if vector and not is_vector:
                raise InputError(f"{name} wraps a single env, so it must come before the vector wrappers")
            (vector if is_vector else single).append(partial(wrapper, **arguments))
        return single, vector

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (TypeError, ValueError, gym.error.Error) as error:
            raise InputError(f"cannot make {self}: {str(error).partition(' was raised from')[0]}") from error

    def __str__(self) -> str:
        parts = [*(f"{name}={value}" for name, value in self.options.items()), *self.wrappers]
        return f"{self.id} ({', '.join(parts)})" if parts else self.id


def check_env(env_id: str) -> EnvSpec:
    """Return the spec of an id or a factory. As for `gym.make`, `module:ID` imports the module first."""
    module, _, name = env_id.rpartition(":")
    try:
        spec = spec_of(env_id) or (module and import_module(module) and spec_of(env_id))
    except (ImportError, TypeError) as error:
        raise InputError(f"cannot import the module of the env {env_id}: {error}") from error
    if not spec:
        check_choice("env", name, [*own_ids(), "or any other as module:ID or module:function"])
    return spec  # type: ignore[return-value]


def storable(what: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` as they will be read back from JSON, so that the same command finds the same run."""
    stored = {}
    for name, value in values.items():
        try:
            stored[name] = json.loads(json.dumps(value, default=_plain))
        except (TypeError, ValueError):
            raise InputError(f"the {what} {name} cannot be stored as JSON: {value!r:.80}") from None
    return stored


def _plain(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else os.fspath(value)


def _describe(env: Any) -> EnvDescription:
    if isinstance(env, EnvDescription):
        return env
    if isinstance(env, VectorEnv) and _METADATA_KEY in env.unwrapped.metadata:
        return env.unwrapped.metadata[_METADATA_KEY]
    if isinstance(env, partial) and not env.args:
        return EnvDescription(name_of("an env's factory", env.func), env.keywords)
    if not isinstance(env, gym.Env | VectorEnv | EnvSpec):
        return EnvDescription(name_of("an env's factory", env))
    spec = env if isinstance(env, EnvSpec) else env.spec
    if spec is None or spec.id not in gym.registry:
        raise InputError("this env has no registered id; give its id or the function that makes it")
    plain = gym.registry[spec.id]
    options = {k: v for k, v in spec.kwargs.items() if k not in _NOT_OPTIONS and plain.kwargs.get(k) != v}
    limit = options.pop("max_episode_steps", spec.max_episode_steps)
    added = spec.additional_wrappers[len(plain.additional_wrappers) :]
    if unknown := [wrapper.name for wrapper in added if wrapper.kwargs is None]:
        raise InputError(f"the wrapper {unknown[0]} does not record its arguments; give it in `wrappers`")
    wrappers = [(find("the wrapper", wrapper.entry_point), wrapper.kwargs) for wrapper in added]
    return EnvDescription(
        spec.id,
        options | ({} if limit == plain.max_episode_steps else {"max_episode_steps": limit or -1}),
        list(map(_spell, [*wrappers, *spec.kwargs.get("wrappers", ())])),
    )


def _takes(spec: EnvSpec, argument: str) -> bool:
    """Whether a text env, or the factory that makes it, can be given this argument."""
    factory = None if spec.entry_point == TEXT_ENV else factory_of(spec)
    parameters = inspect.signature(factory).parameters.values() if factory else ()
    return not factory or any(p.name == argument or p.kind is p.VAR_KEYWORD for p in parameters)


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    name, bracket, rest = text.partition("(")
    try:
        call: Any = ast.parse(f"wrapper({rest if bracket else ')'}", mode="eval").body
        if call.args or not isinstance(call.func, ast.Name) or not all(key.arg for key in call.keywords):
            raise ValueError
        return name.strip(), {key.arg: ast.literal_eval(key.value) for key in call.keywords}
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        raise InputError(
            f"write a wrapper as module:Class(name=value) with plain values, unlike {text:.200}; "
            "for other arguments, name a function that wraps the env"
        ) from None


def _spell(wrapper: Any) -> str:
    if isinstance(wrapper, partial) and not wrapper.args:
        wrapper = wrapper.func, wrapper.keywords
    thing, more = wrapper if isinstance(wrapper, tuple) else (wrapper, {})
    name, arguments = _parse(name_of("a wrapper", thing))
    values = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in (arguments | more).items()}
    return f"{name}({', '.join(f'{key}={values[key]!r}' for key in sorted(values))})" if values else name
