"""The arguments and services that the single and the vector env have in common."""

import inspect
import operator
import os
import pkgutil
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from verbgym.envs.errors import InputError, check_arguments, check_choice, require_extra
from verbgym.envs.files import printable
from verbgym.envs.registration import SPLITS
from verbgym.envs.sharing import shared
from verbgym.envs.snapshots import Restorable, Snapshot
from verbgym.envs.text.decoder import Decoder, find_command
from verbgym.envs.text.domain import Domain, Triplet
from verbgym.envs.text.engine import FastEngine
from verbgym.envs.text.floor_plan import FloorPlan
from verbgym.envs.text.rendering import render_text
from verbgym.envs.text.sight import HIDDEN, with_unexplored
from verbgym.envs.text.upstream import UpstreamEngine
from verbgym.envs.text.vocabulary import AGENT

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
_OPTIONS = ("split", "backend", "reward", "observability", "on_invalid", "render_mode")


def _as_json(value: Any) -> Any:
    """Give an argument with the same meaning that JSON can hold."""
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_as_json, value if isinstance(value, Sequence) else sorted(value, key=str)))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return (
        value.item() if isinstance(value, np.generic) else value.value if isinstance(value, Enum) else value
    )


class TextEnvBase(Restorable):
    """This is the base of the single and the vector text env. It plays one split of one level.

    Args:
        domain: Where the `Domain` is, as `module:attribute`. The id sets it.
        level: The level, which the id sets too.
        split: `train`, `valid`, `test` or `unseen`.
        backend: `fast`, or the name of the domain's upstream engine.
        reward: `dense` pays the points gained; `sparse` pays 1 on success and nothing else.
        observability: `full` shows the whole world, and `partial` only what the agent has seen. The
            default is the level's.
        on_invalid: An action that is not available costs a step (`noop`) or raises (`raise`).
        render_mode: `ansi` or `rgb_array`.
        task_options: The domain's own arguments, such as `games`.
    """

    _spec: EnvSpec | None = None

    def __init__(
        self,
        size: int,
        *,
        domain: str,
        level: str,
        split: str = "train",
        backend: str = "fast",
        reward: str = "dense",
        observability: str | None = None,
        on_invalid: str = "noop",
        render_mode: str | None = None,
        **task_options: Any,
    ) -> None:
        self._domain: Domain = pkgutil.resolve_name(domain)
        check_choice("split", split, SPLITS)
        check_choice("backend", backend, ["fast", self._domain.upstream])
        check_choice("reward", reward, ["dense", "sparse"])
        observability = self._domain.observability if observability is None else observability
        check_choice("observability", observability, ["full", "partial"])
        check_choice("on_invalid", on_invalid, ["noop", "raise"])
        if render_mode is not None:
            check_choice("render_mode", render_mode, METADATA["render_modes"])
        if render_mode == "rgb_array":
            require_extra("render", "PIL")
        own_options = list(inspect.signature(self._domain.load_tasks).parameters)[1:]
        check_arguments(task_options, [*_OPTIONS, *own_options])

        splits = shared(self._domain.load_tasks, level, **task_options)
        self._tasks = splits.get(split, splits["train"])
        if not self._tasks:
            raise InputError(printable(f"there is no {split} split: {self._tasks.why_empty}"))
        self.relations, partial = self._domain.relations, observability == "partial"
        if partial:
            self._tasks = with_unexplored(self._tasks, self.relations)
        engine = FastEngine if backend == "fast" else UpstreamEngine
        self._engine = engine(self._domain, self._tasks, size, partial)
        self.decoder = Decoder(self._tasks, self._domain.action_length)
        self._sparse, self._strict = reward == "sparse", on_invalid == "raise"
        self._started = False

        self.render_mode = render_mode
        self.vocabulary = self._tasks.vocabulary
        self.verbs, self.refusable = self._domain.verbs, self._domain.refusable
        self.num_tasks = len(self._tasks)
        self.splits = tuple(name for name, tasks in splits.items() if tasks)
        """`train`, and the splits that are held out from it. An unsplit list of tasks has only `train`."""
        self.task_keys = tuple(task.key for task in self._tasks.tasks)
        """For each task, a digest of its content. Another env's task with the same key is the same task."""

    @property
    def spec(self) -> EnvSpec | None:
        """Return how Gymnasium made this env. Paths are strings here, so that `to_json()` can write them."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=_as_json(spec.kwargs))

    def save_part(self) -> Snapshot:
        self._require_reset()
        rngs = [rng.bit_generator.state for rng in self._generators()]
        return self._engine.get_state() | {"rngs": rngs, "steps": int(self._engine.episodes["steps"][0])}

    def check_part(self, part: Snapshot) -> None:
        self._engine.check_state(part)

    def _load(self, part: Snapshot) -> None:
        self._engine.set_state(part)
        for rng, saved in zip(self._generators(), part["rngs"], strict=True):
            rng.bit_generator.state = saved
        self._started = True

    @abstractmethod
    def _generators(self) -> list[np.random.Generator]:
        """For each episode, the generator that draws its later tasks."""

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def _draw_task(self, rng: np.random.Generator) -> int:
        return int(rng.random() * self.num_tasks)

    def _check_task(self, task: Any) -> int:
        if not isinstance(task, int | np.integer) or not 0 <= task < self.num_tasks:
            raise InputError(f"task must be a whole number from 0 to {self.num_tasks - 1}, not {task!r}")
        return int(task)

    def floor_plan(self, triplets: Sequence[Triplet]) -> FloorPlan:
        """Read the triplets of `info` as rooms, and as things that lie in one another."""
        return FloorPlan(triplets, self.vocabulary[AGENT], self.relations)

    def _index(self, slot: int, action: Any) -> int:
        """The index of an action given by index or text. Unknown text gets one past the last index."""
        count = self._tasks.max_actions
        if isinstance(action, str):
            available = self._engine.episodes.item(slot)[-1]
            commands = self.decoder.actions(self._engine.actions[slot, :available].tobytes())
            found = find_command(action, commands)
            index = count if found is None else found
        else:
            try:
                index = operator.index(action)
            except TypeError:
                raise InputError(f"an action is an index or a command's text, not {action!r}") from None
            if not 0 <= index < count:
                raise InputError(f"action {index} is outside the action space, Discrete({count})")
        if self._strict and index >= self._engine.episodes[slot]["actions"]:
            raise InputError(f"action {action!r} is not available")
        return index

    def _expert_action(self, slot: int) -> int:
        """The expert knows the whole world. In place of an unseen thing, it names that thing's holder."""
        self._require_reset()
        engine, obs = self._engine, self._engine.observe_all(slot)
        world, source = self.decoder.decode(obs), self._tasks.tasks[engine.episodes[slot]["task"]].source
        index = world["actions"].index(self._domain.expert(source, world["triplets"], world["actions"]))
        if not engine.sight:
            return index
        wanted, shown = obs["actions"][index].tolist(), engine.actions[slot].tolist()
        while wanted not in shown:
            holders, ids = self.floor_plan(world["triplets"]).holders, self.vocabulary.ids
            hidden = engine.sight.marks[slot] & HIDDEN
            unseen = {ids[thing]: ids[holder] for thing, holder in holders.items() if hidden[ids[thing]]}
            if unseen.keys().isdisjoint(wanted):
                return 0
            wanted = [unseen.get(symbol, symbol) for symbol in wanted]
        return shown.index(wanted)

    def _frame(self, slot: int) -> Any:
        if self.render_mode is None:
            return None
        self._require_reset()
        seen, episode = self.decoder.decode(self._engine.observe(slot)), self._engine.episodes[slot]
        score = f"{episode['score']} / {self._tasks.tasks[episode['task']].max_score}"
        if self.render_mode == "ansi":
            return render_text(**seen, score=score)
        from verbgym.envs.text.picture import render_image

        now = first = self.floor_plan(seen["triplets"])
        if (
            not self._engine.sight
        ):  # the task's first state decides the layout, unless that would give it away
            fresh = FastEngine(self._domain, self._tasks, 1)
            fresh.start(np.array([episode["task"]], np.int64))
            first = self.floor_plan(self.decoder.decode(fresh.observe(0))["triplets"])
        return render_image(seen["instruction"], score, now, first)
