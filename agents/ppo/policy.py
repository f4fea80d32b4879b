"""A policy for sb3-contrib's `MaskablePPO` that scores each available action."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.policy import Inputs
from verbgym.agents.ppo.text import ActorCritic
from verbgym.agents.settings import NetworkSettings
from verbgym.agents.transfer import to_device
from verbgym.envs.text.vocabulary import Vocabulary

_MASKED = -1e8  # as in sb3-contrib; -inf would make the entropy NaN


class CandidatePolicy(MaskableActorCriticPolicy):
    """An index means another command in each state, so a fixed output layer would have little to learn.

    Example:
        >>> import gymnasium as gym
        >>> from sb3_contrib import MaskablePPO
        >>> env = gym.make("verbgym.envs:TextWorldCooking-D1-v0")
        >>> model = MaskablePPO(CandidatePolicy, env, policy_kwargs=CandidatePolicy.options(env))
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        vocabulary: Vocabulary,
        settings: NetworkSettings,
    ) -> None:
        BasePolicy.__init__(self, observation_space, action_space)  # the parent would build an MLP
        self.vocabulary, self.settings = vocabulary, settings
        self.action_dist = MaskableCategoricalDistribution(int(action_space.n))
        self.scorer = ActorCritic(settings, vocabulary)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)
        self.rng = np.random.default_rng(int(torch.randint(2**62, ())))

    @staticmethod
    def options(env: Any, **settings: Any) -> dict[str, Any]:
        """The `policy_kwargs` for a single or native vector env, with any fields of `NetworkSettings`."""
        # SB3 would save the vocabulary alone as JSON, and load a bare list. With settings, it pickles.
        return {"vocabulary": env.unwrapped.vocabulary, "settings": NetworkSettings(**settings)}

    def _evaluate(self, obs: Any, action_masks: Any = None) -> tuple[Any, Tensor]:
        """The distribution, and the state's value."""
        arrays = {key: value.cpu().numpy() for key, value in obs.items()}
        if action_masks is not None:
            masks = torch.as_tensor(action_masks).cpu().numpy().reshape(arrays["action_mask"].shape)
            arrays["action_mask"] = np.logical_and(arrays["action_mask"], masks)
        batch, available = Batch.from_obs(arrays), arrays["action_mask"] != 0
        columns = (available.cumsum(axis=1) - 1).clip(
            0
        )  # of each of the env's indices, among those available
        inputs = Inputs.of(batch, self.scorer.network, self.rng if self.training else None)
        inputs, columns, available = to_device((inputs, columns, available), self.device)
        logits, values = self.scorer(inputs)
        logits = logits.gather(1, columns).where(available, _MASKED)
        return self.action_dist.proba_distribution(logits), values[:, None]

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._evaluate(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._evaluate(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self._evaluate(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._evaluate(obs)[1]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "vocabulary": self.vocabulary,
            "settings": self.settings,
        }
