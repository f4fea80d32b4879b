"""Extra triplets, for training only, that record which of an episode's actions have been paid.

A reward is paid once, and an observation does not show whether it has been. A critic that sees observations
alone expects to be paid again for undoing and redoing a step; the agent then goes round in loops, and the
unpaid repeats wash out the values of the right actions. So training bootstraps with receipts, and
explores and fits the critic both with and without them. A trained agent acts on the plain observation.
"""

from dataclasses import replace

import numpy as np

from verbgym.agents.batch import Batch, State
from verbgym.envs.text.vocabulary import AGENT, STATE_RELATION, Vocabulary

PLAIN_ENVS = 0.25
"""The share of envs that are played without receipts, so that the mistakes made then are corrected."""
PLAIN_SAMPLES = 0.5
"""The share of replayed states that are fitted without them."""


class Receipts:
    """A receipt is (first argument, verb, is). They follow the graph, after a row that marks their start."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.relation = vocabulary.ids[STATE_RELATION]
        self.start = np.array([AGENT, AGENT, self.relation], np.int16).tobytes()

    def issue(self, state: State, action: int) -> bytes:
        verb, argument, *_ = np.frombuffer(state.actions, np.int16).reshape(state.action_count, -1)[action]
        return np.array([argument or AGENT, verb, self.relation], np.int16).tobytes()

    def attach(self, state: State, receipts: bytes) -> State:
        return State(state.instruction, state.triplets + self.start + receipts, *state[2:])

    def remove(self, batch: Batch, chosen: np.ndarray) -> Batch:
        """Make the `chosen` observations plain again."""
        ends = batch.triplet_counts.cumsum()
        starts = np.flatnonzero((batch.triplets[:, 0] == AGENT) & (batch.triplets[:, 1] == AGENT))
        stops = np.where(chosen, starts, ends)
        kept = np.arange(len(batch.triplets)) < np.repeat(stops, batch.triplet_counts)
        counts = batch.triplet_counts - (ends - stops)
        return replace(batch, triplets=batch.triplets.compress(kept, axis=0), triplet_counts=counts)
