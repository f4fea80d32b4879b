"""Chooses the tasks of an evaluation, and sees to it that no score of training tasks is called held out."""

from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from verbgym.agents.runs.config import EvaluationSet, RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError, check_choice, warn
from verbgym.envs.families import level_of
from verbgym.envs.inputs import digest_files
from verbgym.envs.registration import SPLITS

LONGEST_EPISODE = 10_000
"""In evaluation, of an env that sets no limit through Gymnasium, so that a policy that loops still ends."""


@dataclass(frozen=True)
class Tasks:
    """These are the tasks of one split of an env, as they are played in evaluation.

    Args:
        name: What its score is called. It is the split, unless the user's files are held out.
        limit: The most steps of an episode, if the user has asked for another number than the family's.
    """

    env: EnvDescription
    split: str
    name: str
    limit: int | None = None

    @property
    def horizon(self) -> int:
        """Return the most steps of an episode."""
        own = self.env.options.get("max_episode_steps", self.env.spec.max_episode_steps)
        usual = self.env.family.horizons.get(level_of(self.env.id))
        return self.limit or usual or (own if own and own > 0 else LONGEST_EPISODE)

    def make(self, **options: Any) -> Any:
        """Build a single env of these tasks, with any more `options` of `gym.make`."""
        return self.env.make(**{"split": self.split, "max_episode_steps": self.horizon, **options})

    def make_vec(self, count: int) -> Any:
        """Build a vector env of these tasks."""
        return self.env.make_vec(count, split=self.split, max_episode_steps=self.horizon)

    @cached_property
    def probe(self) -> Any:
        """Return a closed vector env of one, from which to read spaces, symbols and the tasks' keys."""
        with closing(self.make_vec(1)) as envs:
            return envs

    @property
    def keys(self) -> tuple[str, ...]:
        """Return a digest of each task. Only a text env has numbered tasks."""
        return self.probe.unwrapped.task_keys if self.env.family.text else ()

    @property
    def splits(self) -> list[str]:
        """Return the splits that the env has."""
        own = self.probe.unwrapped.splits if self.env.family.text else SPLITS
        return [split for split in self.env.splits if split in own]

    def count_trained(self, trained: Collection[str]) -> int:
        """Count the tasks that were trained on. For `unseen`, a training task's world is enough."""
        parts = 1 if self.name == "unseen" else None  # a key may begin with that of its world
        known = {tuple(key.split("/")[:parts]) for key in trained if key}
        return sum(tuple(key.split("/")[:parts]) in known for key in self.keys)


def list_tasks(config: RunConfig) -> dict[str, Tasks]:
    """Return all that the run is scored on, by the name of the score."""
    training = Tasks(config.description, "train", "train")
    scored = {"train": training}
    for tasks in (Tasks(training.env, split, split) for split in training.splits[1:]):
        if tasks.count_trained(training.keys):
            warn(f"The {tasks.name} split has training tasks, so it is left out.")
        else:
            scored[tasks.name] = tasks
    for name, wanted in config.evaluation_sets.items():
        scored[name] = choose_tasks(training.env, wanted)
        check_held_out(scored[name], training.keys, wanted.split == "train")
    return scored


def choose_tasks(trained_on: EnvDescription, wanted: EvaluationSet, wrappers: Collection[Any] = ()) -> Tasks:
    """Return the tasks that a user means. They are the run's own, except for what `wanted` changes."""
    if wanted.split is not None:
        check_choice("split", wanted.split, SPLITS)
    options, split, name = dict(wanted.env_options), wanted.split, None
    for option, value in wanted.env_options.items():
        if isinstance(value, Mapping) and value and value.keys() <= set(SPLITS[1:]):
            split = split or ("test" if "test" in value else next(iter(value)))
            if own := trained_on.options.get(option):
                options[option] = {**(own if isinstance(own, Mapping) else {"train": own}), **value}
            elif split in value:  # an env takes no held-out files without training ones
                options[option], split, name = {"train": value[split]}, "train", split
    env = trained_on.changed(wanted.env, options, wrappers)
    limit = EnvDescription.of(wanted.env or env.id, options).options.get("max_episode_steps")
    if split != "train":
        splits = Tasks(env.for_split("test"), "train", "train").splits
        split = split or next((one for one in ("test", "valid") if one in splits), "train")
        if split not in splits:
            raise InputError(f"the tasks of {env} have no {split} split; choose from {', '.join(splits)}")
    return Tasks(env.for_split(split), split, name or split, limit)


def tasks_of_run(run: RunFolder, wanted: EvaluationSet, wrappers: Collection[Any] = ()) -> Tasks:
    """Choose the tasks for a run's weights. Refuse changed files, and tasks that only seem held out."""
    config = run.read_config()
    own, then = config.description, config.named_files()
    played = replace(config.on(own.changed(wanted.env, wanted.env_options)), settings={}, evaluation_sets={})
    now = {
        name: digest_files(*files) for name, files in played.named_files().items() if files == then.get(name)
    }
    if changes := config.changed_files(replace(config, files=now)):
        raise InputError(
            f"the files of {run.path} are not those that it was trained with: {'; '.join(changes)}"
        )
    if not run.finished and run.weights.exists():
        warn(f"The run in {run.path} is unfinished, so these are its best weights so far.")

    tasks = choose_tasks(own, wanted, wrappers)
    is_own, trained = tasks.env == own.for_split(tasks.split), run.read_provenance().training_tasks
    if trained is None and not is_own:  # format 1 has not noted them
        with suppress(InputError):
            trained = list(Tasks(own, "train", "train").keys)
    check_held_out(tasks, trained or (), wanted.split == "train" or (is_own and tasks.name == "train"))
    return name_held_out(tasks, wanted, trained) if trained else tasks


def name_held_out(tasks: Tasks, wanted: EvaluationSet, trained: Collection[str]) -> Tasks:
    """Call an unsplit list of tasks `test` if none was trained on, unless the user asked for a split."""
    is_held_out = (
        tasks.name == "train" and not wanted.split and tasks.keys and not tasks.count_trained(trained)
    )
    return replace(tasks, name="test") if is_held_out else tasks


def check_held_out(tasks: Tasks, trained: Collection[str], asked_for_train: bool) -> None:
    """Refuse tasks that a user would take for held out, if the run has trained on any of them."""
    if asked_for_train or not (count := tasks.count_trained(trained)):
        return
    if tasks.name == "train" and set(tasks.keys) == set(trained):
        warn("These are the tasks that the run trained on.")
        return
    what = "are in a place that the run trained in" if tasks.name == "unseen" else "were trained on"
    raise InputError(
        f"{count} of the {len(tasks.keys)} tasks of {tasks.env} {what}, so they are not held out; "
        "give other tasks, or use --split train"
    )
