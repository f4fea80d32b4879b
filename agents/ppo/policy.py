"""A policy for sb3-contrib's `MaskablePPO` that scores each available action."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from verbgym.agents.batch import Batch
from verbgym.agents.networks import make_network
from verbgym.agents.settings import NetworkSettings
from verbgym.envs.text.vocabulary import Vocabulary

_MASKED = -1e8  # as in sb3-contrib; -inf would make the entropy NaN


class ActorCritic(nn.Module):
    def __init__(self, settings: NetworkSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.network = make_network(settings, vocabulary)
        self.heads = nn.Linear(self.network.width, 2)

    def forward(self, batch: Batch, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        """The logit and the value of each action, as (all actions,) each."""
        logits, values = self.heads(self.network(self.network.prepare(batch, rng))).unbind(dim=1)
        return logits, values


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

    def _judge(self, obs: Any, action_masks: Any = None) -> tuple[Any, Tensor]:
        """The distribution, and the state's value: that of each action, weighted by the policy."""
        arrays = {key: value.cpu().numpy() for key, value in obs.items()}
        if action_masks is not None:
            masks = torch.as_tensor(action_masks).cpu().numpy().reshape(arrays["action_mask"].shape)
            arrays["action_mask"] = np.logical_and(arrays["action_mask"], masks)
        slots = torch.as_tensor(np.flatnonzero(arrays["action_mask"]), device=self.device)
        size, shape = arrays["action_mask"].size, arrays["action_mask"].shape
        logits, values = self.scorer(Batch.from_obs(arrays), self.rng if self.training else None)
        logits = logits.new_full((size,), _MASKED).index_copy(0, slots, logits).view(shape)
        values = values.new_zeros(size).index_copy(0, slots, values).view(shape)
        value = (logits.detach().softmax(dim=1) * values).sum(dim=1, keepdim=True)
        return self.action_dist.proba_distribution(logits), value

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._judge(obs, action_masks)
        actions = distribution.get_actions(deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._judge(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        return self._judge(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs)[1]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "vocabulary": self.vocabulary,
            "settings": self.settings,
        }
