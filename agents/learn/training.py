"""Trains and scores LEARN's classifier on a corpus."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from verbgym.agents.learn.clips import Clips, Kind, Pairs
from verbgym.agents.learn.network import Relatedness
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.learn.symbols import SymbolReader

_SENTENCES, _SPANS = 64, 6  # in one update: an encoded sentence serves several pairs
_SCORED_PAIRS = 40_000
_SCORED_AT_ONCE = 512  # sentences
ORIGINAL_NEGATIVES = (Kind.SWAPPED, Kind.RANDOM)


class Examples:
    """These are clips whose sentences are ready for one network."""

    def __init__(self, network: Relatedness, clips: Clips, reader: SymbolReader | None) -> None:
        self.network, self.clips, self._reader = network, clips, reader
        self._prepared = network.encoder.prepare(clips.sentences)

    def logits(
        self,
        chosen: np.ndarray,
        spans: int,
        negatives: Sequence[Kind],
        rng: np.random.Generator,
        mixup: float = 0,
        singles: float = 0,
    ) -> tuple[Tensor, Pairs]:
        """Draw fresh pairs of the chosen sentences, and return the network's logits and the pairs."""
        pairs = self.clips.pairs(chosen, spans, negatives, rng, mixup, singles)
        actions, states = pairs.frequencies, pairs.states
        if not len(actions):
            return torch.zeros(0), pairs
        if self._reader:
            texts = [self.clips.sentences[i] for i in chosen[pairs.sentences]]
            actions = self._reader.actions(actions, texts)
            states = None if states is None else self._reader.graphs(states[:, 0], texts)
        instructions = self.network.encoder(self._prepared[chosen])[pairs.sentences]
        flat_states = None if states is None else torch.from_numpy(states).flatten(1)
        return self.network(torch.from_numpy(actions), instructions, flat_states), pairs


def train(examples: Examples, updates: int, settings: FitSettings, rng: np.random.Generator) -> None:
    """Fit the network of `examples` to tell related pairs from unrelated ones."""
    network, clips = examples.network.train(), examples.clips
    negatives = [*ORIGINAL_NEGATIVES, *([] if clips.states is None else [Kind.OTHER_STATE])]
    optimizer = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, settings.learning_rate, total_steps=updates + 1)
    count = len(clips.sentences)
    size = min(count, _SENTENCES)
    for _ in range(updates):
        chosen = rng.choice(count, size, replace=False)
        spans = _SENTENCES * _SPANS // size
        logits, pairs = examples.logits(chosen, spans, negatives, rng, settings.mixup, settings.singles)
        optimizer.zero_grad()
        if len(logits):
            related = torch.from_numpy(pairs.relatedness)
            torch.nn.functional.binary_cross_entropy_with_logits(logits, related).backward()
        optimizer.step()
        schedule.step()
    network.eval()


def accuracies(examples: Examples) -> dict[str, float]:
    """Measure the accuracy on each kind of pair, and on the original's mix of them.

    That mix is half related, a quarter swapped and a quarter random.
    """
    right, kinds = _judge(examples, ORIGINAL_NEGATIVES)
    scores = {"accuracy": right.mean()}
    scores |= {f"accuracy_{kind.name.lower()}": right[kinds == kind].mean() for kind in Kind if kind in kinds}
    if examples.clips.states is not None:
        right, kinds = _judge(examples, [Kind.OTHER_STATE])
        scores["accuracy_other_state"] = right[kinds == Kind.OTHER_STATE].mean()
    return {name: float(score) for name, score in scores.items()}


@torch.no_grad()
def _judge(examples: Examples, negatives: Sequence[Kind]) -> tuple[np.ndarray, np.ndarray]:
    rng, count = np.random.default_rng(0), len(examples.clips.sentences)  # the same pairs for every model
    spans = int(np.clip(_SCORED_PAIRS // 2 // count, 1, 100))
    chunks = np.array_split(rng.permutation(count), -(-count // _SCORED_AT_ONCE))
    logits, pairs = zip(*(examples.logits(chunk, spans, negatives, rng) for chunk in chunks), strict=True)
    kinds = np.concatenate([some.kinds for some in pairs])
    return (torch.cat(logits).numpy() > 0) == (kinds == Kind.RELATED), kinds
