"""Finds what links an observation's instruction, graph and actions: equal symbols and shared words."""

import re
from typing import NamedTuple

import numpy as np
from numba import njit

from verbgym.agents.batch import Batch
from verbgym.envs.text.vocabulary import AGENT, FULL_STOP, PAD, STATE_RELATION, Vocabulary

CONTEXT = (-2, -1, 1, 2)
"""The positions round a mention whose words its node gets."""
NAME, STATE, FIRST_CONTEXT = range(3)
VERB = FIRST_CONTEXT + len(CONTEXT)
ROLES = VERB + 2
"""A word has a vector for each role: in a name, as a state, at each position round a mention, as an action's
first word, and as a later one."""
ARGUMENTS = 2
"""An action's later arguments share the weights of the last of these."""

ENTITY, RELATION, NEXT_MENTION = "<entity>", "<relation>", "<next mention>"
NONE = -1


class Lexicon(NamedTuple):
    """What a vocabulary's strings say, as arrays by symbol id."""

    words: np.ndarray  # (symbols + 2, most words): word numbers, padded with NONE; then ENTITY and RELATION
    kinds: np.ndarray  # (symbols,): a relation's kind of edge; kind 0 is NEXT_MENTION
    named: np.ndarray  # (symbols,): the relation that a word names, as `north` names `north_of`
    state_relation: int
    full_stop: int


class Links(NamedTuple):
    """Lists of (source, target) pairs over a batch. A word's source is its number × ROLES + its role."""

    node_words: np.ndarray  # (word, node)
    edges: np.ndarray  # (node, node, 2 × kind + direction)
    members: np.ndarray  # (node, observation, 0)
    agents: np.ndarray  # (the agent's node, observation)
    action_words: np.ndarray  # (word, action)
    arguments: np.ndarray  # (node × ARGUMENTS + which argument, action)


def read_vocabulary(vocabulary: Vocabulary) -> tuple[Lexicon, list[str], list[str]]:
    """The lexicon, its words, and its kinds of edge. Numbers are left out of names: ids mean nothing."""
    spelt = [re.findall(r"[^\W\d_]+", symbol.lower()) or [symbol] for symbol in vocabulary]
    spelt += [[ENTITY], [RELATION]]
    numbers = {word: i for i, word in enumerate(sorted({word for words in spelt for word in words}))}
    table = np.full((len(spelt), max(map(len, spelt))), NONE)
    for row, words in zip(table, spelt, strict=True):
        row[: len(words)] = [numbers[word] for word in words]

    kind_numbers = {NEXT_MENTION: 0}
    kinds, named = np.zeros(len(vocabulary), int), np.full(len(vocabulary), NONE)
    for relation in vocabulary.relations:
        symbol, (first, joint, rest) = vocabulary.ids[relation], relation.partition("_")
        is_named = joint and first in vocabulary.ids
        if is_named:
            named[vocabulary.ids[first]] = symbol
        # Relations that differ only in the word that names them are one kind, so no map can be memorised.
        kinds[symbol] = kind_numbers.setdefault(joint + rest if is_named else relation, len(kind_numbers))
    special = (vocabulary.ids.get(symbol, NONE) for symbol in (STATE_RELATION, FULL_STOP))
    return Lexicon(table, kinds, named, *special), list(numbers), list(kind_numbers)


def find_links(batch: Batch, lexicon: Lexicon, hidden: np.ndarray) -> Links:
    """`hidden[node]` hides that node's name. It is as long as twice the batch's triplets."""
    arrays = batch.instructions, batch.triplets, batch.triplet_counts, batch.actions, batch.action_counts
    return Links(*_find_links(*arrays, lexicon, hidden))


@njit(cache=True, inline="always")
def _add_words(pairs: np.ndarray, n: int, words: np.ndarray, symbol: int, role: int, target: int) -> int:
    for k in range(words.shape[1]):
        if words[symbol, k] != NONE:
            pairs[n, 0], pairs[n, 1] = words[symbol, k] * ROLES + role, target
            n += 1
    return n


@njit(cache=True, inline="always")
def _add_edge(edges: np.ndarray, n: int, a: int, b: int, kind: int) -> int:
    edges[n, 0], edges[n, 1], edges[n, 2] = a, b, 2 * kind
    edges[n + 1, 0], edges[n + 1, 1], edges[n + 1, 2] = b, a, 2 * kind + 1
    return n + 2


@njit(cache=True)
def _far_end(graph: np.ndarray, relation: int) -> int:
    """The symbol that stands in `relation` to something that the agent stands in any relation to."""
    for own in graph:
        if own[0] == AGENT:
            for other in graph:
                if other[1] == own[1] and other[2] == relation:
                    return other[0]
    return PAD


@njit(cache=True)
def _link_graph(
    graph: np.ndarray,
    lexicon: Lexicon,
    hidden: np.ndarray,
    nodes: np.ndarray,
    node_words: np.ndarray,
    edges: np.ndarray,
    counts: tuple[int, int, int],
) -> tuple[int, int, int]:
    """Give each entity a node with its name and states, and each relation between two of them an edge."""
    n_nodes, n_words, n_edges = counts
    for t in range(len(graph)):
        is_state = graph[t, 2] == lexicon.state_relation
        for end in range(1 if is_state else 2):
            symbol = graph[t, end]
            if nodes[symbol] < counts[0]:
                nodes[symbol] = n_nodes
                if symbol == AGENT or not hidden[n_nodes]:
                    n_words = _add_words(node_words, n_words, lexicon.words, symbol, NAME, n_nodes)
                n_nodes += 1
        if is_state:
            n_words = _add_words(node_words, n_words, lexicon.words, graph[t, 1], STATE, nodes[graph[t, 0]])
        else:
            n_edges = _add_edge(
                edges, n_edges, nodes[graph[t, 0]], nodes[graph[t, 1]], lexicon.kinds[graph[t, 2]]
            )
    return n_nodes, n_words, n_edges


@njit(cache=True)
def _link_instruction(
    text: np.ndarray,
    lexicon: Lexicon,
    nodes: np.ndarray,
    first_node: int,
    node_words: np.ndarray,
    edges: np.ndarray,
    counts: tuple[int, int],
) -> tuple[int, int]:
    """Give a node the words round its mentions, and join each mention to the next in its sentence."""
    n_words, n_edges = counts
    entity, previous = len(lexicon.words) - 2, NONE
    for position, symbol in enumerate(text):
        node = nodes[symbol]
        if symbol == lexicon.full_stop:
            previous = NONE
        if node < first_node:
            continue
        for role, offset in enumerate(CONTEXT):
            if 0 <= position + offset < len(text) and text[position + offset] != PAD:
                near = text[position + offset]
                word = entity if nodes[near] >= first_node else near
                n_words = _add_words(node_words, n_words, lexicon.words, word, FIRST_CONTEXT + role, node)
        if previous not in (NONE, node):
            n_edges = _add_edge(edges, n_edges, previous, node, 0)
        previous = node
    return n_words, n_edges


@njit(cache=True)
def _link_actions(
    actions: np.ndarray,
    first_action: int,
    graph: np.ndarray,
    lexicon: Lexicon,
    nodes: np.ndarray,
    first_node: int,
    action_words: np.ndarray,
    arguments: np.ndarray,
    counts: tuple[int, int],
) -> tuple[int, int]:
    """Split each action into its pattern of words and the nodes of its arguments."""
    n_words, n_arguments = counts
    relation = len(lexicon.words) - 1
    for a in range(len(actions)):
        which = 0
        for k in range(actions.shape[1]):
            word = symbol = actions[a, k]
            if lexicon.named[symbol] != NONE and which == 0:
                word, symbol = relation, _far_end(graph, lexicon.named[symbol])
            if nodes[symbol] >= first_node:
                source = nodes[symbol] * ARGUMENTS + min(which, ARGUMENTS - 1)
                arguments[n_arguments, 0], arguments[n_arguments, 1] = source, first_action + a
                n_arguments += 1
                which += 1
            if word == relation or (word != PAD and nodes[word] < first_node):
                n_words = _add_words(
                    action_words, n_words, lexicon.words, word, VERB + (k > 0), first_action + a
                )
    return n_words, n_arguments


@njit(cache=True)
def _find_links(
    instructions: np.ndarray,
    triplets: np.ndarray,
    triplet_counts: np.ndarray,
    actions: np.ndarray,
    action_counts: np.ndarray,
    lexicon: Lexicon,
    hidden: np.ndarray,
) -> tuple[np.ndarray, ...]:
    most_words = lexicon.words.shape[1]
    node_words = np.empty(((2 * len(triplets) + len(CONTEXT) * instructions.size) * most_words, 2), np.int64)
    edges = np.empty((2 * (len(triplets) + instructions.size), 3), np.int64)
    members = np.empty((2 * len(triplets), 3), np.int64)
    agents = np.empty((len(instructions), 2), np.int64)
    action_words = np.empty((actions.size * most_words, 2), np.int64)
    arguments = np.empty((actions.size, 2), np.int64)
    # By symbol, its latest node. Numbers only rise, so one below an observation's first node is stale.
    nodes = np.full(len(lexicon.kinds), NONE)
    n_nodes = n_node_words = n_edges = n_agents = n_action_words = n_arguments = t = a = 0
    for i, text in enumerate(instructions):
        graph, own, first = triplets[t : t + triplet_counts[i]], actions[a : a + action_counts[i]], n_nodes
        n_nodes, n_node_words, n_edges = _link_graph(
            graph, lexicon, hidden, nodes, node_words, edges, (n_nodes, n_node_words, n_edges)
        )
        n_node_words, n_edges = _link_instruction(
            text, lexicon, nodes, first, node_words, edges, (n_node_words, n_edges)
        )
        n_action_words, n_arguments = _link_actions(
            own, a, graph, lexicon, nodes, first, action_words, arguments, (n_action_words, n_arguments)
        )
        for node in range(first, n_nodes):
            members[node, 0], members[node, 1], members[node, 2] = node, i, 0
        if nodes[AGENT] >= first:
            agents[n_agents, 0], agents[n_agents, 1] = nodes[AGENT], i
            n_agents += 1
        t, a = t + len(graph), a + len(own)
    return (
        node_words[:n_node_words],
        edges[:n_edges],
        members[:n_nodes],
        agents[:n_agents],
        action_words[:n_action_words],
        arguments[:n_arguments],
    )
