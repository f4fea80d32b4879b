"""A fitted LEARN model, and its folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from verbgym.agents.learn.encoders import SentenceEncoder, WordEncoder
from verbgym.agents.learn.frames import WINDOW
from verbgym.agents.learn.network import Relatedness
from verbgym.agents.learn.potential import LearnPotential
from verbgym.agents.learn.settings import Encoder
from verbgym.agents.learn.symbols import SymbolReader, Symbols
from verbgym.agents.learn.vae import LATENTS, Vae
from verbgym.envs.errors import InputError
from verbgym.wrappers.shaping_progress import Progress

FORMAT = 1
CARD, WEIGHTS = "learn.json", "learn.safetensors"


@dataclass(frozen=True)
class Card:
    """Everything about a model but its weights."""

    env: str
    encoder: Encoder
    lm: str
    vector_width: int
    """Of the LM's sentence vectors, or of the word vectors."""
    words: Sequence[str]
    num_actions: int
    state: bool
    symbols: Symbols | None
    """Only on a text env."""
    fit: dict[str, Any] = field(default_factory=dict)
    """The settings and the accuracies."""


class Learn(nn.Module):
    """Give it to `LanguageShaping` or `VectorLanguageShaping` as the potential."""

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card = card
        encoder = (
            SentenceEncoder(card.lm, card.vector_width)
            if card.encoder == "sentence"
            else WordEncoder(card.words, card.vector_width, frozen=card.encoder == "words")
        )
        self.vae = Vae() if card.state and not card.symbols else None
        if card.symbols:
            self.network = Relatedness(encoder, card.symbols.action_width, card.symbols.state_width)
        else:
            self.network = Relatedness(encoder, card.num_actions, card.state * WINDOW * LATENTS)

    def bind(self, progress: Progress) -> LearnPotential:
        """The potential for one wrapper."""
        self._check_actions(progress)
        symbols, vocabulary = self.card.symbols, progress.vocabulary
        reader = SymbolReader(symbols, vocabulary) if symbols and vocabulary else None
        return LearnPotential(self.eval().network, progress, reader, self.vae)

    def _check_actions(self, progress: Progress) -> None:
        symbols, vocabulary, width = self.card.symbols, progress.vocabulary, progress.frequencies.shape[1]
        if symbols and vocabulary:
            # The levels of a domain share its verbs, which are most of these symbols.
            suits = 2 * sum(word in vocabulary.ids for word in symbols.commands) > len(symbols.commands)
        else:
            suits = not symbols and not vocabulary and width == self.card.num_actions
        if not suits:
            fitted = "the commands" if symbols else f"the {self.card.num_actions} actions"
            found = f"{width} actions" if not vocabulary else "other commands" if symbols else "text commands"
            raise InputError(
                f"this LEARN model was fitted for another action space: {fitted} of {self.card.env}, while "
                f"this env has {found}; fit one for it with `verbgym fit-learn`"
            )

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(json.dumps({"format": FORMAT, **asdict(self.card)}, indent=1))
        (folder / WEIGHTS).write_bytes(save(self.state_dict()))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read the folder that `verbgym fit-learn` wrote."""
        path = Path(folder, CARD)
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format")) != FORMAT:
                raise ValueError(f"it has format {version}, and this verbgym reads format {FORMAT}")
            with torch.random.fork_rng(devices=[]):
                model = cls(Card(**fields | {"symbols": fields["symbols"] and Symbols(**fields["symbols"])}))
            path = path.with_name(WEIGHTS)
            model.load_state_dict(load_file(path))
        except (
            OSError,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            RuntimeError,
            SafetensorError,
        ) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"cannot load a LEARN model from {path}: {cause}") from None
        return model.eval()
