"""The `ppo` agent."""

from typing import Any, ClassVar

from gymnasium.vector import VectorEnv

from verbgym.agents.policy import TorchAgent, seeded
from verbgym.agents.ppo.settings import PpoSettings
from verbgym.agents.ppo.text import TextPolicy
from verbgym.agents.ppo.trainer import PpoTrainer
from verbgym.agents.protocol import MakeEnvs, TextEnvironment
from verbgym.envs.errors import InputError


class Ppo(TorchAgent):
    """PPO learns any env with discrete actions. On a text env, it scores each available action."""

    settings_type: ClassVar[type[PpoSettings]] = PpoSettings
    samples = True

    def make_policy(self) -> Any:
        with seeded(self.rng.spawn(1)[0]):
            if isinstance(self.env.unwrapped, TextEnvironment):
                return TextPolicy(self.settings.architecture, self.vocabulary, self.device)
            for own in (self.settings.architecture, self.settings.bonuses):
                if own != type(own)():
                    raise InputError(f"{', '.join(own.flat())} are settings for text envs only")
            from verbgym.agents.ppo.arrays import ArrayPolicy

            return ArrayPolicy(self.env, self.settings.fine_features)

    def start_training(self, make_envs: MakeEnvs) -> None:
        envs = self.wrap(make_envs(self.settings.update.envs))
        self.trainer = PpoTrainer(self.policy, self.settings, envs, self.rng, self.prior_weight())

    def wrap(self, envs: VectorEnv) -> VectorEnv:
        """Return the envs that training plays. Scores are always of the envs without these wrappers."""
        return envs

    def prior_weight(self) -> float:
        """Return the weight of the KL divergence from `info["action_prior"]`, or 0 for an entropy bonus."""
        return 0.0

    def final_metrics(self) -> dict[str, Any]:
        steps = self.settings.update.final_steps
        return {"final_successes": self.trainer.count_successes(steps)} if steps else {}
