"""LM scores for a batch, with the frozen layers run once for each distinct string."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from verbgym.agents.batch import Batch, Phrasebook
from verbgym.agents.prior.adapters import Adapter, Frozen, LastBlock, ResidualHead
from verbgym.agents.protocol import Tree
from verbgym.envs.text.vocabulary import Vocabulary
from verbgym.wrappers.language_model import LanguageModel

_CHUNK = 1024  # strings


class Texts(NamedTuple):
    """The strings of a batch: arrays at first, and tensors on the device."""

    strings: Any  # the scorer's numbers of the distinct instructions, and then of the distinct actions
    places: Any  # (B, A): where each action is in the table of those instructions by those actions
    instructions: int  # how many of the strings are instructions
    listed: list[int]  # `strings` again, on the host


class Scorer:
    """Gives the cosine between instruction and action, from the LM as it trains or from its target copy.

    Args:
        adapt: What trains: `head`, `last-block`, or None for nothing.
    """

    def __init__(self, lm: LanguageModel, vocabulary: Vocabulary, adapt: str | None = None) -> None:
        self.lm, self.vocabulary = lm, vocabulary
        adapter: Adapter = Frozen() if adapt is None else (ResidualHead if adapt == "head" else LastBlock)(lm)
        self.adapter = adapter.to(lm.device)
        self.target = copy.deepcopy(self.adapter).requires_grad_(False)
        self.book = Phrasebook()
        self.features: list[Tensor] = []  # by number in `book`
        self.target_vectors = torch.empty(0, lm.width, device=lm.device)  # of unit length; has spare rows

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A policy and its target copy share one scorer."""
        return self

    def index(self, batch: Batch) -> Texts:
        """Number a batch's strings, and let the LM read those that are new."""
        instructions, rows = np.unique(self.book.number(batch.instructions), return_inverse=True)
        actions, columns = np.unique(self.book.number(batch.actions), return_inverse=True)
        strings = np.concatenate([instructions, actions])
        if strings.max() >= len(self.features):
            self._read_new_strings()
        places = batch.grid(rows[batch.owners] * len(actions) + columns)
        return Texts(strings, places, len(instructions), strings.tolist())

    def scores(self, texts: Texts) -> Tensor:
        """(B, A), with gradients."""
        return _cosines(_unit(self.adapter([self.features[i] for i in texts.listed])), texts)

    def target_scores(self, texts: Texts) -> Tensor:
        """(B, A), as of the last `copy_target`."""
        return _cosines(self.target_vectors.index_select(0, texts.strings), texts)

    def expect(self, batch: Batch) -> None:
        """Note strings that will be scored later, so that the LM reads many at once."""
        self.book.number(batch.instructions)
        self.book.number(batch.actions)

    def copy_target(self) -> None:
        self.target.load_state_dict(self.adapter.state_dict())
        self._refresh(0)

    def set_weights(self, weights: Tree) -> None:
        """Of both the part that trains and its target."""
        self.adapter.load_state_dict(weights)
        self.copy_target()

    def _read_new_strings(self) -> None:
        known = len(self.features)
        texts = [self.vocabulary.join(symbols) for symbols in self.book.phrases(known)]
        self.features += self.adapter.features(self.lm, texts)
        if len(self.features) > len(self.target_vectors):
            spare = self.target_vectors.new_zeros(len(self.features), self.lm.width)
            self.target_vectors = torch.cat([self.target_vectors, spare])
        self._refresh(known)

    @torch.no_grad()
    def _refresh(self, first: int) -> None:
        for start in range(first, len(self.features), _CHUNK):
            vectors = _unit(self.target(self.features[start : start + _CHUNK]))
            self.target_vectors[start : start + len(vectors)] = vectors

    def state_dict(self) -> Tree:
        """With the cache: its last bits depend on which strings the LM happened to read together."""
        return {
            "adapter": self.adapter.state_dict(),
            "target": self.target.state_dict(),
            "phrases": list(self.book),
            "features": torch.cat(self.features) if self.features else torch.empty(0),
            "lengths": [len(features) for features in self.features],
            "target_vectors": self.target_vectors[: len(self.features)],
        }

    def load_state_dict(self, state: Tree) -> None:
        self.adapter.load_state_dict(state["adapter"])
        self.target.load_state_dict(state["target"])
        self.book = Phrasebook({phrase: i for i, phrase in enumerate(state["phrases"])})
        lengths, features = state["lengths"], state["features"].to(self.lm.device)
        self.features = list(features.split(lengths)) if lengths else []
        self.target_vectors = state["target_vectors"].to(self.lm.device)


def _cosines(vectors: Tensor, texts: Texts) -> Tensor:
    table = vectors[: texts.instructions] @ vectors[texts.instructions :].T
    return table.flatten().index_select(0, texts.places.flatten()).view(texts.places.shape)


def _unit(vectors: Tensor) -> Tensor:
    """As in the paper's code, no gradient passes through the norms."""
    return vectors / vectors.detach().norm(dim=1, keepdim=True)
