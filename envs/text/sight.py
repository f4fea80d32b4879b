"""Partial observation: what the agent has seen, and the graph and commands that name nothing else.

The agent sees its room and that room's doors. It sees any other thing once all that hold it are seen and none
of them is closed. Nothing changes out of its sight, so a thing's present facts are those that it last saw.

An episode's knowledge is a set of marks on each symbol. Few steps bring anything into sight, so the marks are
worked out again only when a fact contradicts them. Rows are flattened, since that makes the loops quicker.
"""

from dataclasses import replace

import numpy as np

from verbgym.envs.jit import kernel
from verbgym.envs.text.domain import Domain, Relations
from verbgym.envs.text.kernels import SKIP, resize_mask, rule
from verbgym.envs.text.tasks import TaskSet
from verbgym.envs.text.vocabulary import AGENT, PAD, STATE_RELATION, Vocabulary

UNEXPLORED = "unexplored"
"""The subject of a bearing that leads from a seen room to one that is not."""

OTHER, PLACE, BEARING, STATE, OPEN, CLOSED = range(6)
"""The role of a symbol: what the domain says that it means."""

# The marks of a symbol in one episode.
SEEN = 1
NOTED = 2  # an earlier look around has dealt with it, in sight or not
HIDDEN = 4  # it lies somewhere, unseen
ROOM = 8
FRONTIER = 16  # an unseen room, or a door to one
SHUT = 32
HIDING = 64  # it is shut, with something unseen in it
OPENING = 2 * HIDING  # it is the state that ends such hiding

_ONE, _TWO, _THREE = np.arange(1, 4, dtype=np.uint64)  # unsigned indices spare Numba's test for negative ones


def symbol_roles(vocabulary: Vocabulary, relations: Relations) -> np.ndarray:
    """Give the role of each symbol."""
    roles = dict.fromkeys(relations.within, PLACE) | dict.fromkeys(relations.bearings, BEARING)
    roles |= {STATE_RELATION: STATE, relations.open: OPEN, relations.closed: CLOSED}
    return np.array([roles.get(symbol, OTHER) for symbol in vocabulary], np.uint8)


def with_unexplored(tasks: TaskSet, relations: Relations) -> TaskSet:
    """Add the symbol for unexplored exits after all others, if the domain has exits."""
    added = [UNEXPLORED] * bool(relations.bearings)
    vocabulary = Vocabulary.build(tasks.vocabulary, added, tasks.vocabulary.relations)
    vocabulary.fixed_count = tasks.vocabulary.fixed_count
    return replace(tasks, vocabulary=vocabulary)


@rule
def _read(facts: np.ndarray, i: int) -> tuple[np.uint16, np.uint16, np.uint16]:
    at = _THREE * np.uint64(i)
    return np.uint16(facts[at]), np.uint16(facts[at + _ONE]), np.uint16(facts[at + _TWO])


@rule
def _write(facts: np.ndarray, i: int, *triplet: np.uint16) -> None:
    at = _THREE * np.uint64(i)
    facts[at], facts[at + _ONE], facts[at + _TWO] = triplet


@rule
def _erase(array: np.ndarray, bits: int = -1) -> None:
    for i in range(len(array)):
        array[i] &= ~bits


@rule
def _enter_room(facts: np.ndarray, roles: np.ndarray, marks: np.ndarray) -> bool:
    """See the agent's room, and tell whether it is new."""
    for i in range(len(facts) // 3):
        subject, room, relation = _read(facts, i)
        if subject == AGENT and roles[relation] == PLACE:
            is_new = not marks[room] & SEEN
            marks[room] |= SEEN
            return is_new
    return False


@rule
def _look_around(facts: np.ndarray, roles: np.ndarray, marks: np.ndarray, pending: np.ndarray) -> None:
    """Work out all marks. `pending` is room for the facts that may bring something into sight."""
    _erase(marks, HIDDEN | FRONTIER | HIDING | SHUT)
    count = 0
    for i in range(len(facts) // 3):
        subject, target, relation = _read(facts, i)
        role, own = roles[relation], marks[subject]
        marks[subject] = own | NOTED * (role != STATE)
        if role == STATE:
            marks[subject] |= SHUT * (roles[target] == CLOSED)
            marks[target] |= NOTED | SEEN | OPENING * (roles[target] == OPEN)
        elif role == BEARING or not marks[target] & NOTED:
            marks[target] |= NOTED | ROOM * (role == BEARING)
        if role == BEARING or (role == PLACE and not own & SEEN):
            _write(pending, count, subject, target, relation)
            count += 1

    spreading = True
    while spreading:  # once for each level of nesting
        for i in range(count):
            subject, holder, relation = _read(pending, i)
            if roles[relation] == PLACE and marks[holder] & (SEEN | SHUT) != SEEN:
                marks[subject] |= HIDDEN
                if marks[holder] & SHUT:
                    marks[holder] |= HIDING
        spreading = False
        for i in range(count):
            subject, target, _ = _read(pending, i)
            if marks[target] & SEEN and not marks[subject] & (SEEN | HIDDEN | ROOM):
                marks[subject] |= SEEN
                spreading = True
        if spreading:
            _erase(marks, HIDDEN)

    for i in range(count):
        beyond, room, relation = _read(pending, i)
        if roles[relation] == BEARING and not marks[beyond if marks[beyond] & ROOM else room] & SEEN:
            marks[beyond] |= FRONTIER


@rule
def _copy_seen(facts: np.ndarray, marks: np.ndarray, shown: np.ndarray) -> tuple[int, bool]:
    """Copy the facts that name nothing unseen. Return their number, and whether the marks still hold."""
    count, common, opened = 0, NOTED, 0
    for i in range(len(facts) // 3):
        subject, target, relation = _read(facts, i)
        first, second = marks[subject], marks[target]
        common &= first & second
        opened |= first & second >> 1
        _write(shown, count, subject, target, relation)
        count += first & second & SEEN
    return count, common != 0 and not opened & HIDING


@rule
def _narrow_facts(
    shown: np.ndarray, roles: np.ndarray, marks: np.ndarray, unexplored: int, scratch: np.ndarray
) -> int:
    """Bring the marks up to date, keep the seen facts of `shown`, and return their number.

    Unless `unexplored` is PAD, a bearing with that subject follows for each exit to an unseen room. The fact
    that leads back from there is left out, so the rows always suffice.
    """
    facts = scratch[: len(shown)]
    for i in range(len(shown)):
        facts[i] = shown[i]
    count, marks_hold = (0, False) if _enter_room(facts, roles, marks) else _copy_seen(facts, marks, shown)
    if not marks_hold:
        _look_around(facts, roles, marks, shown)
        count, _ = _copy_seen(facts, marks, shown)
    for i in range(len(facts) // 3 if unexplored != PAD else 0):
        beyond, room, relation = _read(facts, i)
        if roles[relation] == BEARING and marks[beyond] & FRONTIER and marks[room] & SEEN:
            _write(shown, count, np.uint16(unexplored), room, relation)
            count += 1
    _erase(shown[3 * count :])
    return count


@rule
def _names_hidden(actions: np.ndarray, row: int, width: int, marks: np.ndarray) -> bool:
    found = 0
    for column in range(width):
        found |= marks[np.uint16(actions[np.uint64(width * row + column)])]
    return found & HIDDEN != 0


@kernel
def narrow_one(
    facts: np.ndarray, actions: np.ndarray, roles: np.ndarray, marks: np.ndarray
) -> tuple[int, np.ndarray]:
    """Keep the seen ones of unpadded, flat `facts`. Return their number, and which `actions` to offer."""
    count = _narrow_facts(facts, roles, marks, PAD, np.empty_like(facts))
    symbols, offered = actions.ravel(), np.empty(len(actions), np.bool_)
    for row in range(len(actions)):
        offered[row] = not _names_hidden(symbols, row, actions.shape[1], marks)
    return count, offered


@kernel(nogil=True, _nrt=False)
def _narrow_all(
    changed: np.ndarray,
    episodes: np.ndarray,
    triplets: np.ndarray,
    actions: np.ndarray,
    masks: np.ndarray,
    instructions: np.ndarray,
    marks: np.ndarray,
    roles: np.ndarray,
    unexplored: int,
    unread: tuple[int, int],
    texts: np.ndarray,
    columns: tuple[int, ...],
    scratch: np.ndarray,
) -> None:
    width = len(columns)  # a tuple's length is compiled in, which unrolls the loops over an action
    until, withheld = unread
    for i in range(len(changed)):
        if changed[i] == SKIP:
            continue
        episode, own, rows, kept = episodes[i], marks[i], actions[i], 0
        if episode["steps"] == 0:
            _erase(own)
        facts = triplets[i, : 3 * episode["triplets"]]
        episode["triplets"] = _narrow_facts(facts, roles, own, unexplored, scratch)
        if until != PAD:
            is_read = own[until] & SEEN != 0
            own[withheld] |= HIDDEN * (not is_read)
            text = texts[episode["task"] if is_read else -1]
            for column in range(len(text)):
                instructions[i, column] = text[column]

        for row in range(episode["actions"]):
            is_offered = not _names_hidden(rows, row, width, own)
            for column in range(width):
                rows[np.uint64(width * kept + column)] = rows[np.uint64(width * row + column)]
            kept += is_offered
        _erase(rows[width * kept : width * episode["actions"]])
        resize_mask(masks[i], episode["actions"], kept)
        episode["actions"] = kept


class Sight:
    """This keeps what the agent has seen in each of an engine's episodes."""

    def __init__(self, domain: Domain, tasks: TaskSet, size: int) -> None:
        roles = symbol_roles(tasks.vocabulary, domain.relations)
        self.marks = np.zeros((size, len(roles)), np.uint8)
        ids, unread, texts = tasks.vocabulary.ids, (PAD, PAD), tasks.instructions
        if domain.unread:  # the last of the texts stands in for an unread one
            unread, texts = (
                (ids[domain.unread.until], ids[domain.unread.withheld]),
                np.pad(texts, [(0, 1), (0, 0)]),
            )
            texts[-1, : len(domain.unread.instruction)] = [ids[word] for word in domain.unread.instruction]
        scratch = np.zeros(3 * tasks.max_triplets, np.int16)
        self._rest = roles, ids.get(UNEXPLORED, PAD), unread, texts, (0,) * domain.action_length, scratch

    def narrow(self, changed: np.ndarray, episodes: np.ndarray, *observations: np.ndarray) -> None:
        """Cut what a step has just written down to what was seen, except where `changed` is SKIP."""
        triplets, actions, masks, instructions = observations
        rows = triplets.reshape(len(changed), -1), actions.reshape(len(changed), -1)
        _narrow_all(changed, episodes, *rows, masks, instructions, self.marks, *self._rest)
