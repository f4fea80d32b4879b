"""A fitted LEARN model, and its folder."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from verbgym.agents.learn.action_fit import ActionFit, CommandFit, beside_the_best
from verbgym.agents.learn.encoders import SentenceEncoder, WordEncoder
from verbgym.agents.learn.frames import WINDOW
from verbgym.agents.learn.network import Relatedness
from verbgym.agents.learn.potential import LearnPotential
from verbgym.agents.learn.settings import Encoder
from verbgym.agents.learn.symbols import SymbolReader, Symbols
from verbgym.agents.learn.vae import LATENTS, Vae
from verbgym.agents.runs.storage import checksum, layout
from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming, read_json
from verbgym.wrappers.guidance import Fit
from verbgym.wrappers.trajectories import Trajectories

FORMAT = 1
CARD, WEIGHTS = "learn.json", "learn.safetensors"
MAX_MIB = {CARD: 16, WEIGHTS: 1024}
Width = Annotated[int, msgspec.Meta(ge=1, le=2**15)]  # of a vector, or in actions


@dataclass(frozen=True)
class Card:
    """A card holds everything about a model but its weights."""

    env: str
    encoder: Encoder
    lm: str
    vector_width: Width
    """The width of the LM's sentence vectors, or of the word vectors."""
    words: Sequence[str]
    num_actions: Width
    state: bool
    symbols: Symbols | None
    """Only on a text env."""
    fit: dict[str, Any] = field(default_factory=dict)
    """The settings and the accuracies."""


class Learn(nn.Module):
    """This is a fitted LEARN model. It is the fit of `LanguageGuidance`, or the potential of shaping."""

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

    def bind(self, progress: Trajectories) -> LearnPotential:
        """Return the potential for one wrapper."""
        return LearnPotential(self.eval().network, progress, self._reader(progress), self.vae)

    def bind_fit(self, progress: Trajectories) -> Fit:
        """Return the fit of single actions for one wrapper."""
        reader = self._reader(progress)
        judge = LearnPotential(self.eval().network, progress, reader, self.vae, first=0)
        fit = (
            CommandFit(judge.folded, judge.terms, reader)
            if reader
            else ActionFit(judge.folded, judge.terms, progress.parts)
        )
        return partial(beside_the_best, fit) if self.card.state else fit

    def _reader(self, progress: Trajectories) -> SymbolReader | None:
        self._check_actions(progress)
        symbols, vocabulary = self.card.symbols, progress.vocabulary
        return SymbolReader(symbols, vocabulary) if symbols and vocabulary else None

    def _check_actions(self, progress: Trajectories) -> None:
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

    def files(self) -> dict[str, bytes]:
        """Return the contents of the model's folder, by file name, with the card last."""
        weights, card = self.state_dict(), json.dumps({"format": FORMAT, **asdict(self.card)}, indent=1)
        return {WEIGHTS: save(weights, {"checksum": checksum(layout(weights), weights)}), CARD: card.encode()}

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read the folder that `verbgym fit-learn` wrote."""
        card, weights = Path(folder, CARD), Path(folder, WEIGHTS)
        try:
            with blaming(card), torch.random.fork_rng(devices=[]):
                fields = read_json(card, MAX_MIB[CARD] << 20)
                if fields["format"] != FORMAT:
                    raise ValueError(f"it has format {fields['format']}, and this verbgym reads {FORMAT}")
                model = cls(msgspec.convert(fields, Card))
            with blaming(weights):
                model.load_state_dict(_read_weights(weights))
        except (InputError, SafetensorError) as error:
            cause = error if isinstance(error, InputError) else f"{weights}: {error}"
            raise InputError(f"cannot load a LEARN model from {cause}") from None
        return model.eval()


def _read_weights(path: Path) -> dict[str, torch.Tensor]:
    """The checksum is optional in this format."""
    if path.stat().st_size > MAX_MIB[WEIGHTS] << 20:
        raise ValueError(f"it is larger than the limit of {MAX_MIB[WEIGHTS]:,} MiB")
    with safe_open(path, "pt") as file:
        weights = {key: file.get_tensor(key) for key in file.offset_keys()}
        stored = (file.metadata() or {}).get("checksum")
    if stored not in (None, checksum(layout(weights), weights)):
        raise ValueError("its checksum is wrong")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError("a weight is nan or inf")
    return weights
