"""GATA (Adhikari et al., 2020): deep Q-learning over a knowledge graph."""

from typing import ClassVar

from verbgym.agents.networks import make_network
from verbgym.agents.offpolicy.policies import Critic, QPolicy
from verbgym.agents.offpolicy.settings import GataSettings
from verbgym.agents.offpolicy.trainer import QTrainer
from verbgym.agents.policy import TorchAgent, seeded
from verbgym.agents.protocol import MakeEnvs


def make_critic(agent: TorchAgent) -> Critic:
    """Build the critic that an agent's settings describe, with first weights from its seed."""
    with seeded(agent.rng):
        return Critic(make_network(agent.settings.architecture, agent.vocabulary))


class Gata(TorchAgent):
    """Learns a Q value for each available action from prioritised n-step replay, and takes the best."""

    settings_type: ClassVar[type[GataSettings]] = GataSettings

    def make_policy(self) -> QPolicy:
        return QPolicy(make_critic(self), self.device)

    def start_training(self, make_envs: MakeEnvs) -> None:
        self.trainer = QTrainer(self, make_envs)
