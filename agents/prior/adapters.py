"""Ways to split a language model into a frozen part, run once for each string, and a part that trains."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel, mixed_precision, native_bfloat16

HEAD_WIDTH = 64
_PROBE = "open the fridge, take the red onion from the fridge, and then slice it with the knife"


class Adapter(nn.Module, ABC):
    """The part of a language model that trains, and what it needs from the frozen part."""

    def features(self, lm: LanguageModel, texts: Sequence[str]) -> list[Tensor]:
        """What the frozen part makes of each text."""
        return list(lm.cached_vectors(texts))

    @abstractmethod
    def forward(self, features: Sequence[Tensor]) -> Tensor:
        """(texts, width). Before any training, these are the LM's own vectors."""


class Frozen(Adapter):
    """Trains nothing, and gives the model's own vectors."""

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(features))


class ResidualHead(Adapter):
    """Adds the output of a small network, which starts at zero, to the model's vectors."""

    def __init__(self, lm: LanguageModel) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(lm.width, HEAD_WIDTH), nn.Linear(HEAD_WIDTH, lm.width, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        vectors = torch.stack(list(features))
        return torch.addmm(vectors, self.down(vectors).relu(), self.up.weight.T)


class LastBlock(Adapter):
    """A copy of the model with only its last block, which is handed the cached states.

    The model itself still supplies that block's masks and positions, and any final norm.
    """

    def __init__(self, lm: LanguageModel) -> None:
        super().__init__()
        refusal = InputError(f"the last block of {lm.name!r} cannot be tuned alone; use --adapt head")
        blocks, embeddings = _blocks(lm.model), lm.model.get_input_embeddings()
        if blocks is None:
            raise refusal
        self.block = copy.deepcopy(blocks[-1]).requires_grad_(True)
        self.block.register_forward_pre_hook(self._hand_over)
        stand_ins = {
            id(blocks): nn.ModuleList([self.block]),
            id(embeddings): nn.Embedding.from_pretrained(embeddings.weight[:1].clone()),
        }
        self.tail = [copy.deepcopy(lm.model, stand_ins)]  # in a list, to keep it out of the saved weights
        self._states = torch.empty(0)

        # The block now counts as layer 0, which in some models has other masks or positions.
        probe, wanted = [_PROBE], lm.vectors([_PROBE])
        try:
            error_size = (self(self.features(lm, probe)) - wanted).norm() / wanted.norm()
        except (RuntimeError, TypeError, IndexError, ValueError) as error:
            raise refusal from error
        tolerance = 0.02 if native_bfloat16(lm.device) else 1e-4
        if not error_size <= tolerance:  # so that nan is refused too
            raise refusal

    def _hand_over(self, block: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return self._states, *args[1:]

    def features(self, lm: LanguageModel, texts: Sequence[str]) -> list[Tensor]:
        inputs: list[Tensor] = []
        last = _blocks(lm.model)[-1]  # type: ignore[index]
        with last.register_forward_pre_hook(lambda block, args: inputs.append(args[0])):
            return [states.clone() for states in lm.token_states(texts, read=inputs.pop)]

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        by_length = defaultdict(list)  # texts of one length need no padding
        for i, states in enumerate(features):
            by_length[len(states)].append(i)
        vectors, device = [], features[0].device
        for group in by_length.values():
            self._states = torch.stack([features[i] for i in group])
            with mixed_precision(device):
                output = self.tail[0](
                    input_ids=self._states.new_zeros(self._states.shape[:2], dtype=torch.long)
                )
            vectors.append(output.last_hidden_state.float().mean(dim=1))
        order = np.argsort([i for group in by_length.values() for i in group])
        return torch.cat(vectors)[torch.as_tensor(order, device=device)]


def _blocks(model: Any) -> nn.ModuleList | None:
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    return next((stack for stack in stacks if len(stack) == model.config.num_hidden_layers), None)
