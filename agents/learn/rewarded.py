"""Clips of an env that has an instruction but no expert and no recorder: the random play that was paid."""

from collections import deque
from contextlib import closing
from typing import Any

import numpy as np

from verbgym.agents.learn.clips import Clips, Corpus, running_totals
from verbgym.agents.learn.demonstrations import DECOYS
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers.trajectories import stated_instruction

CLIP_STEPS = 10
MOST_STEPS = 200_000
FEWEST_CLIPS = 10
_ADVICE = "give it a data folder of annotations, with `verbgym fit-learn --data`"


def record_rewarded(description: EnvDescription, count: int, rng: np.random.Generator) -> Corpus:
    """Play at random until `count` rewards were earned, or for `MOST_STEPS`, and hold out every fifth clip.

    A clip is the last actions before a reward, and its sentence is the episode's instruction.
    """
    found: list[Any] = []
    with closing(description.make()) as env:
        first, width = int(env.action_space.start), int(env.action_space.n)  # type: ignore[attr-defined]
        recent, ended = deque[int](maxlen=CLIP_STEPS), True
        for action in rng.integers(width, size=MOST_STEPS).tolist():
            if ended:
                obs, info = env.reset(seed=int(rng.integers(2**31)))
                if not (instruction := stated_instruction(obs, info.get("instruction"))):
                    raise InputError(
                        f'{description} has no info["instruction"] or obs["mission"]; add one, or {_ADVICE}'
                    )
                recent.clear()
            _, reward, terminated, truncated, _ = env.step(first + action)
            recent.append(action)
            ended = terminated or truncated
            if float(reward) > 0:
                found.append((instruction, np.array(recent)))
                if len(found) == count:
                    break
    if len(found) < FEWEST_CLIPS:
        raise InputError(
            f"{MOST_STEPS:,} random steps in {description} earned {len(found)} rewards, and LEARN needs "
            f"{FEWEST_CLIPS}; {_ADVICE}"
        )
    return Corpus(
        _clips([one for i, one in enumerate(found) if i % 5], width, rng), _clips(found[::5], width, rng)
    )


def _clips(found: list[tuple[str, np.ndarray]], width: int, rng: np.random.Generator) -> Clips:
    """The unrelated actions are random ones of the same number, so that no span is told by its length."""
    sentences, actions = zip(*found, strict=True)
    decoys = running_totals(list(rng.integers(width, size=(len(found) * DECOYS, CLIP_STEPS))), width)
    return Clips(
        sentences,
        np.arange(len(found)),
        running_totals(actions, width),
        np.array([len(clip) for clip in actions]),
        decoys=decoys.reshape(len(found), -1, CLIP_STEPS + 1, width),
        shared_sentences=True,
    )
