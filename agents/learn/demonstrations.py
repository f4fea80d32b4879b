"""Expert episodes of a text env, as clips."""

from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace

import gymnasium as gym
import numpy as np

from verbgym.agents.learn.clips import Clips, Corpus, running_totals, stack_padded
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.envs.text.vocabulary import PAD

DECOYS = 16
"""How many times a random command is drawn in each state."""
FITTED_TASKS, MEASURED_TASKS = 20, 80  # at most
FEWEST_TASKS = 4


def demonstrate(
    description: EnvDescription, graphs: bool, rng: np.random.Generator, spared: Collection[str] = ()
) -> Corpus:
    """Play `train` tasks, some to fit LEARN on and others to measure it. No other split is touched.

    Args:
        graphs: Whether to keep the triplets of each state.
        spared: Tasks that must not be played, as `describe_tasks` names them.
    """
    try:
        with closing(description.make(split="train")) as env:
            tasks = [task for task, name in enumerate(describe_tasks(env)) if name not in spared]
            if len(tasks) < FEWEST_TASKS:
                raise InputError(
                    f"LEARN needs {FEWEST_TASKS} train tasks, and {description} has {len(tasks)}"
                )
            tasks, count = rng.permutation(tasks).tolist(), min(FITTED_TASKS, len(tasks) // 2)
            parts = tasks[:count], tasks[count : count + MEASURED_TASKS]
            return Corpus(*(_play(env, part, graphs, rng) for part in parts))
    except InputError:
        if not description.wrappers:
            raise
    # A filter hides a command that the expert needs. The commands of the env inside have the same words.
    return demonstrate(replace(description, wrappers=[]), graphs, rng, spared)


def describe_tasks(env: gym.Env) -> list[str]:
    """Return a text for each task, which is the same for a copy of the task in another env."""
    starts = (env.reset(options={"task": task})[1] for task in range(env.get_wrapper_attr("num_tasks")))
    return [repr((info["instruction"], sorted(info["triplets"]))) for info in starts]


def _play(env: gym.Env, tasks: Sequence[int], graphs: bool, rng: np.random.Generator) -> Clips:
    sentences, commands, decoys, states = [], [], [], []
    for task in tasks:
        obs, info = env.reset(options={"task": task})
        played, random, triplets, terminated, truncated = [], [], [obs["triplets"]], False, False
        while not (terminated or truncated):
            action = env.get_wrapper_attr("expert_action")()
            played.append(obs["actions"][action])
            random.append(obs["actions"][rng.integers(obs["action_mask"].sum(), size=DECOYS)])
            obs, _, terminated, truncated, _ = env.step(action)
            triplets.append(obs["triplets"])
        sentences.append(info["instruction"])
        commands.append(np.stack(played))
        decoys += list(np.stack(random, axis=1))
        states.append(np.stack(triplets))

    def totals(clips: list[np.ndarray]) -> np.ndarray:
        counts = running_totals(clips, len(env.get_wrapper_attr("vocabulary")))
        counts[..., PAD] = 0
        return counts

    return Clips(
        sentences,
        np.arange(len(sentences)),
        totals(commands),
        np.array([len(episode) for episode in commands]),
        decoys=np.stack(np.split(totals(decoys), len(commands))),
        graded=True,
        states=stack_padded(states) if graphs else None,
        from_start=graphs,
    )
