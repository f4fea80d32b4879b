"""GATA's network against a plain version: dense adjacency over the whole vocabulary, one string at a time."""

import math

import numpy as np
import pytest
import spacy
import torch
from torch.nn import functional

from verbgym.agents.batch import Batch
from verbgym.agents.networks import GataNetwork
from verbgym.agents.networks.text_encoder import index_texts

TOKENIZER = spacy.blank("en")


def words_of(net, text):
    rows = [net.words.rows[token.text] for token in TOKENIZER(text.lower().replace("_", " "))]
    return net.word_projection(net.words.weight[rows])


def attend(layer, x):
    queries, keys, contents = layer.inputs(x).chunk(3, dim=1)
    return layer.output(torch.softmax(queries @ keys.T / math.sqrt(x.shape[1]), dim=1) @ contents)


def pool(layer, x):
    return layer.norm(x + attend(layer.attention, x)).mean(dim=0)


def encode_text(net, text):
    x, block = words_of(net, text), net.text_encoder
    width = x.shape[1]
    waves = [
        [(math.cos if c % 2 else math.sin)(p / 10_000 ** (2 * (c // 2) / width)) for c in range(width)]
        for p in range(len(x))
    ]
    x = x + torch.tensor(waves)
    for layer in block.convolutions:
        mixed = functional.conv1d(layer.norm(x).T, layer.depthwise.weight, padding=2, groups=width).T
        x = x + layer.pointwise(mixed).relu()
    x = x + attend(block.attention, block.attention_norm(x))
    return x + block.feed_forward(x)


def encode_graph(net, vocabulary, triplets):
    relations = list(net.own_relations.rows)
    adjacency = torch.zeros(len(relations), len(vocabulary), len(vocabulary))
    adjacency[relations.index("self")] = torch.eye(len(vocabulary))
    for subject, target, relation in triplets:
        a, b = vocabulary.index(subject), vocabulary.index(target)
        adjacency[relations.index(relation), a, b] = adjacency[
            relations.index(f"{relation} reverse"), b, a
        ] = 1

    def features(names, own):
        means = [words_of(net, name).mean(dim=0) if name else torch.zeros(net.width) for name in names]
        return torch.cat([torch.stack(means), own.weight], dim=1)

    nodes, relation_features = features(vocabulary, net.own_nodes), features(relations, net.own_relations)
    for layer in net.graph_layers:
        supports = [
            matrix @ torch.cat([nodes, vector.expand(len(nodes), -1)], dim=1)
            for matrix, vector in zip(adjacency, relation_features, strict=True)
        ]
        bottleneck = torch.cat(list(layer.bottleneck.weight), dim=1)
        update = layer.expand(torch.cat(supports, dim=1) @ bottleneck.T).relu()
        gate = layer.gate(update).sigmoid()
        nodes = gate * update + (1 - gate) * layer.skip(nodes)
    return nodes[sorted({vocabulary.index(name) for triplet in triplets for name in triplet[:2]})]


def join(layer, context, query):
    c, q = torch.broadcast_tensors(context[:, None], query[None])
    similarity = torch.cat([c, q, c * q], dim=2) @ layer.similarity.flatten()
    read = similarity.softmax(dim=1) @ query
    echoed = similarity.softmax(dim=1) @ similarity.softmax(dim=0).T @ context
    return layer.output(torch.cat([context, read, context * read, context * echoed], dim=1))


def plain_forward(net, vocabulary, seen):
    text, graph = encode_text(net, seen["instruction"]), encode_graph(net, vocabulary, seen["triplets"])
    text, graph = join(net.joint, text, graph), join(net.joint, graph, text)
    state = torch.cat([pool(net.text_pool, text), pool(net.graph_pool, graph)])
    actions = torch.stack([encode_text(net, action).mean(dim=0) for action in seen["actions"]])
    return (net.of_action(actions) + net.of_state(state)).relu()


@pytest.mark.parametrize("level", ["D2", "D4"])
def test_outputs_and_gradients_equal_the_plain_network(played, level):
    envs, obs = played(f"TextWorldCooking-{level}-v0", tasks=[0, 0, 1, 2])
    vocabulary = envs.unwrapped.vocabulary
    torch.manual_seed(0)
    net = GataNetwork(vocabulary, width=16, rounds=3)

    quick = net(net.prepare(Batch.from_obs(obs)))
    plain = torch.cat([plain_forward(net, vocabulary, seen) for seen in envs.unwrapped.decode(obs)])
    torch.testing.assert_close(quick, plain, atol=1e-5, rtol=1e-4)

    direction = torch.randn_like(quick)
    gradients = [torch.autograd.grad(out, list(net.parameters()), direction) for out in (quick, plain)]
    assert all(gradient.abs().max() > 0 for gradient in gradients[1])
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_strings_share_a_row_until_the_convolutions_reach_their_difference():
    first, second = np.arange(20), np.array([*range(19), 7])
    texts, rows = index_texts(np.concatenate([first, second]), np.array([20, 20]))
    assert [len(plan.own) for plan in texts.rounds] == [23, 25, 27, 29, 31]  # each reaches two words further
    assert (rows[:20] == rows[20:]).tolist() == [True] * 9 + [False] * 11


def test_skipping_the_ends_of_episodes_leaves_the_targets_as_they_are(trainee, train, monkeypatch):
    agent = trainee("gata", preset="paper", rounds=1, batch_size=256)
    train(agent, 850, end=0.0)
    trainer, drawn = agent.trainer, agent.rng.bit_generator.state
    sample = trainer.replay.sample(256, agent.rng)
    assert len(set(trainer._next_states(sample))) < len(set(sample.next_states))

    def targets():
        agent.rng.bit_generator.state = drawn
        return trainer.prepare(0, 0.5).targets

    quick = targets()
    monkeypatch.setattr(trainer, "_next_states", lambda sample: sample.next_states)
    torch.testing.assert_close(quick, targets())
