"""Extra triplets, for training only, that record which of an episode's actions have been paid.

A reward is paid once, and an observation does not show whether it has been. A critic that sees observations
alone expects to be paid again for undoing and redoing a step; the agent then goes round in loops, and the
unpaid repeats wash out the values of the right actions. So training bootstraps with receipts, and
explores and fits the critic both with and without them. A trained agent acts on the plain observation.
"""

import numpy as np

from verbgym.agents.batch import State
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

    def remove(self, states: list[State], chosen: np.ndarray) -> list[State]:
        """Make the `chosen` states plain again."""
        return [
            State(state[0], state.triplets[: state.triplets.rindex(self.start)], *state[2:])
            if plain
            else state
            for state, plain in zip(states, chosen.tolist(), strict=True)
        ]
