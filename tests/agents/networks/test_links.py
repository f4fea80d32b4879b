"""The kernels check no bounds, so every index that they make is checked here."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents.batch import Batch
from verbgym.agents.networks import GataNetwork, LinkingNetwork
from verbgym.agents.networks.links import ARGUMENTS, ROLES, find_links
from verbgym.agents.networks.reading import Reader
from verbgym.agents.networks.routes import FARTHEST
from verbgym.agents.offpolicy.episodes import Rollout
from verbgym.agents.offpolicy.receipts import Receipts
from verbgym.envs.registration import text_env_ids


def good_training_states(env_id, **options):
    """Mostly of the expert's play, with receipts, as a batch."""
    envs, rng = gym.make_vec(env_id, 6, **options), np.random.default_rng(0)
    rollout, states = Rollout(envs, 0, Receipts(envs.vocabulary)), []
    envs.action_space.seed(0)
    for _ in range(25):
        random = rng.random(6) < 0.2
        rollout.step(np.where(random, envs.action_space.sample(), envs.expert_action()), random)
        states += rollout.states
    return envs.vocabulary, Batch.from_states(states)


def assert_within(rows, *sizes):
    assert rows.size and (rows >= 0).all() and (rows < sizes).all()


@pytest.mark.parametrize("observability", ["full", "partial"])
@pytest.mark.parametrize("env_id", text_env_ids())
def test_every_index_is_in_range(env_id, observability, tiny_lms):
    vocabulary, batch = good_training_states(env_id, observability=observability)
    for name_dropout in (0, 1):
        network = LinkingNetwork(vocabulary, 4, 2, name_dropout, 1)
        (links, _, _), rows = network.index(batch)
        (nodes, size, actions), words = links.sizes, len(network.words.rows) * ROLES
        assert_within(links.node_words, words, nodes)
        assert_within(links.edges, nodes, nodes, 2 * len(network.rounds[0].gains.rows))
        assert_within(links.members, nodes, size, 1)
        assert_within(links.agents, nodes, size)
        assert_within(links.action_words, words, actions)
        assert_within(links.arguments, nodes * ARGUMENTS, actions)
        assert_within(links.owners, size, actions)
        assert_within(rows, actions)
    reader = Reader(vocabulary, "random", tiny_lms["encoder"])
    (links, reading, routes), _ = LinkingNetwork(vocabulary, 4, 2, 0, 1, reader, routes=True).index(batch)
    if routes.size:  # a single room has no exit
        assert_within(routes, links.sizes[0], links.sizes[0], FARTHEST + 1)
    assert_within(reading.names, len(reading.name_vectors))
    assert_within(reading.clauses, len(reading.clause_vectors))
    assert (reading.nodes.ravel()[reading.slots] == np.arange(links.sizes[0])).all()
    gata = GataNetwork(vocabulary, 4, 1)
    inputs, _ = gata.index(batch)
    [(edges, own)], kinds = inputs.rounds, len(gata.relation_words)
    assert_within(edges, len(inputs.names) * kinds, len(own), kinds)
    assert_within(own, len(inputs.names))
    assert_within(inputs.graphs.rows, len(own))


def test_a_receipt_reaches_no_other_observation():
    vocabulary, batch = good_training_states("TextWorldCooking-D2-v0")
    network = LinkingNetwork(vocabulary, 8, 2, 0, 1)
    alone = [network(network.prepare(Batch.from_states([state]))) for state in batch.states()]
    torch.testing.assert_close(network(network.prepare(batch)), torch.cat(alone), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("rounds", [1, 3])
@pytest.mark.parametrize("env_id", ["TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"])
def test_merging_like_nodes_changes_no_output_and_no_gradient(env_id, rounds):
    vocabulary, batch = good_training_states(env_id)
    torch.manual_seed(0)
    network = LinkingNetwork(vocabulary, 8, rounds, 1, 1).double()
    plain = find_links(batch, network.lexicon, np.zeros(2 * len(batch.triplets)), network.dropouts)
    assert network.index(batch)[0][0].sizes[0] < plain.sizes[0] / 2
    tensors = plain._make([*map(torch.from_numpy, plain[:-1]), plain.sizes])
    outputs = network(network.prepare(batch)), network.encode((tensors, None, None))
    torch.testing.assert_close(*outputs)
    direction = torch.randn_like(outputs[0])
    gradients = [torch.autograd.grad(output, network.output[0].weight, direction) for output in outputs]
    torch.testing.assert_close(*gradients)
