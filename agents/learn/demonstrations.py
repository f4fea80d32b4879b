"""Expert episodes of a text env, as clips."""

import gymnasium as gym
import numpy as np

from verbgym.agents.learn.clips import Clips, Corpus, running_totals, stack_padded
from verbgym.envs.text.vocabulary import PAD

DECOYS = 16
"""How many times a random command is drawn in each state."""


def demonstrate(env_id: str, graphs: bool, rng: np.random.Generator) -> Corpus:
    """LEARN is fitted on the `valid` tasks. The `train` tasks, which it will shape, only measure it."""
    return Corpus(*(_play(gym.make(env_id, split=split), graphs, rng) for split in ("valid", "train")))


def _play(env: gym.Env, graphs: bool, rng: np.random.Generator) -> Clips:
    sentences, commands, decoys, states = [], [], [], []
    for task in range(env.get_wrapper_attr("num_tasks")):
        obs, info = env.reset(options={"task": task})
        played, random, triplets, ended = [], [], [], False
        while not ended:
            action = env.get_wrapper_attr("expert_action")()
            played.append(obs["actions"][action])
            random.append(obs["actions"][rng.integers(obs["action_mask"].sum(), size=DECOYS)])
            obs, _, ended, _, _ = env.step(action)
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
    )
