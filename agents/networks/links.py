"""Finds what links an observation's instruction, graph and actions: equal symbols and shared words."""

import re
from typing import Any, NamedTuple

import numpy as np

from verbgym.agents.batch import Batch
from verbgym.envs.errors import InputError
from verbgym.envs.jit import kernel
from verbgym.envs.text.kernels import rule
from verbgym.envs.text.sight import UNEXPLORED
from verbgym.envs.text.vocabulary import AGENT, FULL_STOP, PAD, STATE_RELATION, Vocabulary

CONTEXT = (-2, -1, 1, 2)
"""The positions round a mention whose words its node gets."""
NAME, STATE, PAIR_FIRST, PAIR_SECOND, FIRST_CONTEXT = range(5)
VERB = FIRST_CONTEXT + len(CONTEXT)
ROLES = VERB + 2
"""A word has a vector for each role: in a name; as a state; as a relation that holds between two entities
that the instruction mentions one after the other; at each position round a mention; as an action's first
word; and as a later one."""
ARGUMENTS = 2
"""An action's later arguments share the weights of the last of these."""

MARKS = ("<entity>", "<relation>", "<echo>")
"""Words of our own. They stand for any entity beside a mention, for any word that names a relation, and for
a verb or an argument that the instruction also puts before the action's next argument."""
ENTITY, RELATION, ECHO = range(-len(MARKS), 0)
NEXT_MENTION = "<next mention>"
NONE = -1


class Lexicon(NamedTuple):
    """What a vocabulary's strings say, as arrays by symbol id."""

    words: np.ndarray  # (symbols and then MARKS, most words): word numbers, padded with NONE
    kinds: np.ndarray  # (symbols,): a relation's kind of edge; kind 0 is NEXT_MENTION
    named: np.ndarray  # (symbols,): the relation that a word names, as `north` names `north_of`
    state_relation: int
    full_stop: int
    unexplored: int


class Links(NamedTuple):
    """Lists of (source, target) over a batch. As a source, a word is its number × ROLES + its role."""

    node_words: np.ndarray  # (word, node)
    edges: np.ndarray  # (node, node, 2 × kind + direction)
    members: np.ndarray  # (node, observation, 0)
    agents: np.ndarray  # (the agent's node, observation)
    action_words: np.ndarray  # (word, action)
    arguments: np.ndarray  # (node × ARGUMENTS + which argument, action)
    owners: np.ndarray  # (observation, action)
    symbols: np.ndarray  # (node,): its entity
    sizes: tuple[int, int, int]  # how many nodes, observations and actions there are


NODE_WORDS, EDGES, MEMBERS, AGENTS, ACTION_WORDS, ARGUMENT_NODES, OWNERS = range(7)


class _Work(NamedTuple):
    """The links so far, and what is known of the observation at hand."""

    lexicon: Lexicon
    links: Links
    counts: np.ndarray  # rows in use, by field of `Links`
    nodes: np.ndarray  # (symbols,): the node of each entity, or NONE
    mentioned: np.ndarray  # (symbols,): whether the instruction has it


def read_vocabulary(vocabulary: Vocabulary, only_fixed: bool = False) -> tuple[Lexicon, list[str], list[str]]:
    """The lexicon, its words, and its kinds of edge. Numbers are left out of names: ids mean nothing.

    With `only_fixed`, only the symbols of the domain's rules have words.
    """
    spelt = [re.findall(r"[^\W\d_]+", symbol.lower()) or [symbol] for symbol in vocabulary]
    for symbol in range(vocabulary.fixed_count, len(vocabulary)) if only_fixed else ():
        spelt[symbol] = spelt[symbol] if vocabulary[symbol] == UNEXPLORED else []
    spelt += [[mark] for mark in MARKS]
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
    special = (vocabulary.ids.get(symbol, NONE) for symbol in (STATE_RELATION, FULL_STOP, UNEXPLORED))
    return Lexicon(table, kinds, named, *special), list(numbers), list(kind_numbers)


def find_links(batch: Batch, lexicon: Lexicon, draws: np.ndarray, dropouts: tuple[float, float]) -> Links:
    """A node loses its name if its draw is under the first of `dropouts`, or the second if it is mentioned.

    There are at least as many `draws` as nodes.
    """
    for symbols in (batch.instructions, batch.triplets, batch.actions):
        if symbols.view(np.uint16).max() >= len(lexicon.kinds):  # the kernel checks no bounds
            raise InputError("this observation has symbols outside the network's vocabulary")
    triplets, mentions, actions = len(batch.triplets), batch.instructions.size, batch.actions.size
    most_words = lexicon.words.shape[1]
    room = Links(
        node_words=np.empty(((5 * triplets + len(CONTEXT) * mentions) * most_words, 2), np.int32),
        edges=np.empty((2 * (triplets + mentions), 3), np.int32),
        members=np.zeros((2 * triplets, 3), np.int32),
        agents=np.empty((len(batch), 2), np.int32),
        action_words=np.empty((actions * (most_words + 2), 2), np.int32),
        arguments=np.empty((actions, 2), np.int32),
        owners=np.empty((len(batch.actions), 2), np.int32),
        symbols=np.empty(2 * triplets, np.int32),
        sizes=(0, 0, 0),
    )
    arrays = batch.instructions, batch.triplets, batch.triplet_counts, batch.actions, batch.action_counts
    counts = _link_batch(*arrays, draws, *dropouts, *lexicon, *room)
    found = [room[field][:count] for field, count in enumerate(counts)]
    nodes = len(found[MEMBERS])
    return Links._make([*found, room.symbols[:nodes], (nodes, len(batch), len(batch.actions))])


@rule
def _add(work: _Work, rows: np.ndarray, field: int, source: int, target: int) -> int:
    row = work.counts[field]
    rows[row, 0], rows[row, 1] = source, target
    work.counts[field] += 1
    return row


@rule
def _add_words(work: _Work, rows: np.ndarray, field: int, symbol: int, role: int, target: int) -> None:
    for word in work.lexicon.words[symbol]:
        if word != NONE:
            _add(work, rows, field, word * ROLES + role, target)


@rule
def _add_edge(work: _Work, a: int, b: int, kind: int) -> None:
    edges = work.links.edges
    edges[_add(work, edges, EDGES, a, b), 2] = 2 * kind
    edges[_add(work, edges, EDGES, b, a), 2] = 2 * kind + 1


@rule
def _link_graph(work: _Work, i: int, graph: np.ndarray, draws: np.ndarray, dropouts: tuple) -> None:
    """Give each entity a node with its name and states, and each relation between two of them an edge."""
    nodes, links = work.nodes, work.links
    for triplet in graph:
        is_state = triplet[2] == work.lexicon.state_relation
        is_exit = triplet[0] == work.lexicon.unexplored
        for symbol in triplet[int(is_exit) : 1 if is_state else 2]:
            if nodes[symbol] == NONE:
                nodes[symbol] = node = _add(work, links.members, MEMBERS, work.counts[MEMBERS], i)
                links.symbols[node] = symbol
                if symbol == AGENT:
                    _add(work, links.agents, AGENTS, node, i)
                if symbol == AGENT or draws[node] >= dropouts[work.mentioned[symbol]]:
                    _add_words(work, links.node_words, NODE_WORDS, symbol, NAME, node)
        if is_state:
            _add_words(work, links.node_words, NODE_WORDS, triplet[1], STATE, nodes[triplet[0]])
        elif not is_exit:
            _add_edge(work, nodes[triplet[0]], nodes[triplet[1]], work.lexicon.kinds[triplet[2]])


@rule
def _mark_exits(work: _Work, graph: np.ndarray) -> None:
    """Make `unexplored` a state of a room and of any door in the way. As a node, it would join far rooms."""
    for way in graph:
        if way[0] == work.lexicon.unexplored:
            for other in graph:
                if other[1] == way[1] and other[2] == way[2]:
                    node = work.nodes[way[1] if other[0] == way[0] else other[0]]
                    _add_words(work, work.links.node_words, NODE_WORDS, way[0], STATE, node)


@rule
def _beside(text: np.ndarray, position: int, offset: int) -> int:
    return text[position + offset] if 0 <= position + offset < len(text) else PAD


@rule
def _in_order(work: _Work, text: np.ndarray, first: int, second: int) -> bool:
    """Whether a sentence mentions these two entities one after the other."""
    if (
        not (work.mentioned[first] and work.mentioned[second])
        or min(work.nodes[first], work.nodes[second]) < 0
    ):
        return False
    previous = PAD
    for symbol in text:
        if symbol == second and previous == first:
            return True
        if symbol == work.lexicon.full_stop or work.nodes[symbol] != NONE:
            previous = symbol
    return False


@rule
def _link_instruction(work: _Work, text: np.ndarray, graph: np.ndarray) -> None:
    """Give a node the words round its mentions, and join each mention to the next in its sentence."""
    previous, words = PAD, work.links.node_words
    for position, symbol in enumerate(text):
        node = work.nodes[symbol]
        if symbol == work.lexicon.full_stop:
            previous = PAD
        if node == NONE:
            continue
        for role, offset in enumerate(CONTEXT):
            near = _beside(text, position, offset)
            if near != PAD:
                word = near if work.nodes[near] == NONE else ENTITY
                _add_words(work, words, NODE_WORDS, word, FIRST_CONTEXT + role, node)
        if previous != PAD and previous != symbol:
            _add_edge(work, work.nodes[previous], node, 0)
        previous = symbol
    for triplet in graph:
        if triplet[2] != work.lexicon.state_relation and _in_order(work, text, triplet[0], triplet[1]):
            _add_words(work, words, NODE_WORDS, triplet[2], PAIR_FIRST, work.nodes[triplet[0]])
            _add_words(work, words, NODE_WORDS, triplet[2], PAIR_SECOND, work.nodes[triplet[1]])


@rule
def _echoes(text: np.ndarray, verb: int, entity: int) -> bool:
    """Whether the instruction has this verb just before this entity, as in `slice the carrot`."""
    for position, symbol in enumerate(text):
        if symbol == entity:
            for offset in CONTEXT:
                if offset < 0 and _beside(text, position, offset) == verb:
                    return True
    return False


@rule
def _far_end(graph: np.ndarray, relation: int) -> int:
    """The symbol that stands in `relation` to where the agent is."""
    for own in graph:
        if own[0] == AGENT:
            for other in graph:
                if other[1] == own[1] and other[2] == relation:
                    return other[0]
    return PAD


@rule
def _link_action(work: _Work, a: int, action: np.ndarray, text: np.ndarray, graph: np.ndarray) -> None:
    """Split an action into its pattern of words and the nodes of its arguments."""
    words, which, previous = work.links.action_words, 0, PAD
    for k, symbol in enumerate(action):
        entity, role = symbol, VERB + min(k, 1)
        if work.lexicon.named[symbol] != NONE and which == 0:
            entity = _far_end(graph, work.lexicon.named[symbol])
            _add_words(
                work, words, ACTION_WORDS, entity if entity == work.lexicon.unexplored else RELATION, role, a
            )
        elif symbol != PAD and work.nodes[symbol] == NONE:
            _add_words(work, words, ACTION_WORDS, symbol, role, a)
        if work.nodes[entity] != NONE:
            source = work.nodes[entity] * ARGUMENTS + min(which, ARGUMENTS - 1)
            _add(work, work.links.arguments, ARGUMENT_NODES, source, a)
            which += 1
            if work.mentioned[entity] and _echoes(text, action[0], entity):
                _add_words(work, words, ACTION_WORDS, ECHO, VERB, a)
            if _in_order(work, text, previous, entity):
                _add_words(work, words, ACTION_WORDS, ECHO, VERB + 1, a)
            previous = entity


@kernel(nogil=True)
def _link_batch(
    instructions: np.ndarray,
    triplets: np.ndarray,
    triplet_counts: np.ndarray,
    actions: np.ndarray,
    action_counts: np.ndarray,
    draws: np.ndarray,
    dropout: float,
    mention_dropout: float,
    *fields: Any,
) -> np.ndarray:
    """`fields` are those of `Lexicon` and `Links`, apart: Numba is slow to take in a named tuple."""
    lexicon, links = Lexicon(*fields[:6]), Links(*fields[6:])
    symbols = len(lexicon.kinds)
    counts, nodes = np.zeros(OWNERS + 1, np.int64), np.full(symbols, NONE)
    work = _Work(lexicon, links, counts, nodes, np.zeros(symbols, np.int8))
    t = a = 0
    for i, text in enumerate(instructions):
        graph = triplets[t : t + triplet_counts[i]]
        for symbol in text:
            work.mentioned[symbol] = True
        _link_graph(work, i, graph, draws, (dropout, mention_dropout))
        _link_instruction(work, text, graph)
        if lexicon.unexplored != NONE:
            _mark_exits(work, graph)
        for k in range(a, a + action_counts[i]):
            _add(work, links.owners, OWNERS, i, k)
            _link_action(work, k, actions[k], text, graph)
        t, a = t + len(graph), a + action_counts[i]
        for symbol in text:
            work.mentioned[symbol] = False
        for triplet in graph:
            work.nodes[triplet[0]] = work.nodes[triplet[1]] = NONE
    return work.counts
