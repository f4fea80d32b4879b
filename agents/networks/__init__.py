"""Networks that give each available action a vector. Any agent runs on any of them."""

from verbgym.agents.networks.base import Network
from verbgym.agents.networks.gata import GataNetwork
from verbgym.agents.networks.linking import LinkingNetwork
from verbgym.agents.settings import NetworkSettings
from verbgym.envs.text.vocabulary import Vocabulary

__all__ = ["GataNetwork", "LinkingNetwork", "Network", "make_network"]


def make_network(settings: NetworkSettings, vocabulary: Vocabulary) -> Network:
    if settings.network == "gata":
        return GataNetwork(vocabulary, settings.width, settings.rounds)
    dropouts = settings.name_dropout, settings.mention_dropout
    return LinkingNetwork(vocabulary, settings.width, settings.rounds, *dropouts)
