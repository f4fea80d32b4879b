"""Networks that give each available action a vector. Any agent runs on any of them."""

from verbgym.agents.networks.base import Network
from verbgym.agents.networks.gata import GataNetwork
from verbgym.agents.networks.linking import LinkingNetwork
from verbgym.agents.networks.reading import Reader
from verbgym.agents.settings import NetworkSettings
from verbgym.envs.errors import InputError
from verbgym.envs.text.vocabulary import Vocabulary

__all__ = ["GataNetwork", "LinkingNetwork", "Network", "make_network"]


def make_network(settings: NetworkSettings, vocabulary: Vocabulary) -> Network:
    """Build the network that the settings describe."""
    reads = settings.word_vectors != "learned"
    if settings.network == "gata":
        if reads:
            raise InputError("GATA's network learns its own word vectors; add --word-vectors learned")
        return GataNetwork(vocabulary, settings.width, settings.rounds)
    dropouts = settings.name_dropout, settings.mention_dropout
    reader = (
        Reader(vocabulary, settings.word_vectors, settings.word_lm, settings.word_noise) if reads else None
    )
    return LinkingNetwork(vocabulary, settings.width, settings.rounds, *dropouts, reader, settings.routes)
