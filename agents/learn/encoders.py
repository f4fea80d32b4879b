"""The three instruction encoders. Each does its frozen work once, in `prepare`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from verbgym.agents.learn.words import split_words

if TYPE_CHECKING:
    from verbgym.wrappers.language_model import LanguageModel

WIDTH = 128
PADDING, UNKNOWN = 0, 1
_WORD_DROPOUT = 0.1  # so that UNKNOWN is met in training
_STRAY_WORDS = 0.3  # for each word, so that words which training lacks do not upset the rest


@lru_cache(maxsize=1)
def load_lm(name: str) -> "LanguageModel":
    """Load a language model. This imports transformers, which `scratch` does without."""
    from verbgym.wrappers.language_model import LanguageModel

    return LanguageModel(name)


class SentenceEncoder(nn.Module):
    """This encoder is a linear layer on a frozen LM's mean vector."""

    def __init__(self, lm: str, lm_width: int) -> None:
        super().__init__()
        self._lm = lm
        self.linear = nn.Linear(lm_width, WIDTH)

    def prepare(self, instructions: Sequence[str]) -> Tensor:
        """Return the LM's normalised vector of each instruction."""
        places: dict[str, int] = {}
        rows = [places.setdefault(" ".join(split_words(text)), len(places)) for text in instructions]
        vectors = load_lm(self._lm).vectors(list(places))
        return nn.functional.layer_norm(vectors, vectors.shape[1:])[rows]

    def forward(self, vectors: Tensor) -> Tensor:
        return self.linear(nn.functional.dropout(vectors, 0.2, self.training))


class WordEncoder(nn.Module):
    """This encoder gives the mean output of a two-layer GRU over word vectors, frozen or learnt."""

    def __init__(self, words: Sequence[str], vector_width: int, frozen: bool) -> None:
        super().__init__()
        self._ids = {word: i for i, word in enumerate(words, UNKNOWN + 1)}
        self.vectors = nn.Embedding(len(words) + 2, vector_width).requires_grad_(not frozen)
        self.gru = nn.GRU(vector_width, WIDTH, num_layers=2, batch_first=True)

    def prepare(self, instructions: Sequence[str]) -> Tensor:
        """Return the ids of each instruction's words, padded to one length."""
        rows = [[self._ids.get(word, UNKNOWN) for word in split_words(text)] for text in instructions]
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PADDING)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training and not self.vectors.weight.requires_grad:
            ids = self._with_strays(ids)
        lengths = (ids != PADDING).sum(dim=1)
        if self.training:
            ids = ids.masked_fill(torch.rand(ids.shape) < _WORD_DROPOUT, UNKNOWN)
        packed = pack_padded_sequence(self.vectors(ids), lengths, batch_first=True, enforce_sorted=False)
        outputs, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        return outputs.sum(dim=1) / lengths[:, None]

    def _with_strays(self, ids: Tensor) -> Tensor:
        strays = torch.randint(UNKNOWN, self.vectors.num_embeddings, ids.shape)
        strays *= (ids != PADDING) & (torch.rand(ids.shape) < _STRAY_WORDS)
        mixed = torch.stack([ids, strays], dim=2).flatten(1)
        return mixed.gather(1, (mixed == PADDING).argsort(dim=1, stable=True))
