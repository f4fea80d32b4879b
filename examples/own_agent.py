"""An agent of your own: REINFORCE on a table of word features. From this folder:

verbgym train own_agent:WordAgent --env TextWorldCooking-D1-v0 --out runs/words
verbgym eval runs/words
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from verbgym.agents import Agent, Report, Settings


@dataclass(frozen=True)
class WordSettings(Settings):
    steps: int | None = 20_000
    """The budget in env steps."""
    validations: int = 4
    """How often the run is scored on `valid`."""
    learning_rate: float = 0.5
    gamma: float = 0.8
    """The discount."""


class WordAgent(Agent):
    settings_type = WordSettings
    samples = True

    def __init__(self, settings, env, seed=0, device="cpu"):
        super().__init__(settings, env, seed, device)
        self.words = env.unwrapped.vocabulary
        self.weights = defaultdict(float)  # keyed by words, since symbol ids differ between envs

    def features(self, obs):
        """For each action: its first two words, and its verb with which of the two the instruction has."""
        told = set(obs["instruction"].tolist()) - {0}
        return [
            (f"{self.words[verb]} {self.words[noun]}", f"{self.words[verb]}: {verb in told}, {noun in told}")
            for verb, noun in obs["actions"][obs["action_mask"] == 1, :2].tolist()
        ]

    def policy(self, features):
        logits = np.array([self.weights[words] + self.weights[kind] for words, kind in features])
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()

    def act(self, obs, deterministic=False):
        policy = self.policy(self.features(obs))
        return int(policy.argmax() if deterministic else self.rng.choice(len(policy), p=policy))

    def explain(self, obs):
        return {"policy": self.policy(self.features(obs))}

    def start_training(self, make_envs):
        self.envs = make_envs(1)

    def train_step(self, progress):
        """Play one episode, and learn from it."""
        obs, info = self.envs.reset(seed=int(self.rng.integers(2**31)))
        episode, ended = [], False
        while not ended:
            features = self.features({key: value[0] for key, value in obs.items()})
            policy = self.policy(features)
            action = self.rng.choice(len(policy), p=policy)
            obs, [reward], [terminated], [truncated], info = self.envs.step([action])
            episode.append((features, policy, action, reward))
            ended = terminated or truncated

        future = 0.0
        for features, policy, action, reward in reversed(episode):
            future = reward + self.settings.gamma * future
            gradient = (np.arange(len(policy)) == action) - policy
            changes = self.settings.learning_rate * future * gradient
            for (words, kind), change in zip(features, changes.tolist(), strict=True):
                self.weights[words] += change
                self.weights[kind] += change
        return Report(len(episode), points=info["score"].tolist(), successes=int(info["is_success"][0]))

    def get_weights(self):
        return dict(self.weights)

    def set_weights(self, weights):
        self.weights = defaultdict(float, weights)

    def get_checkpoint(self):
        return {"weights": self.get_weights(), "rng": self.rng.bit_generator.state}

    def set_checkpoint(self, checkpoint):
        self.set_weights(checkpoint["weights"])
        self.rng.bit_generator.state = checkpoint["rng"]
