"""Distributions over each observation's available actions."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Distribution:
    """This is a distribution over actions. Its fields are 0 where there is none, so sums need no mask."""

    probs: Tensor  # (B, A)
    log_probs: Tensor  # (B, A)

    def kl_from(self, other: "Distribution") -> Tensor:
        """Return KL(self ‖ other) for each observation, as (B,)."""
        return (self.probs * (self.log_probs - other.log_probs)).sum(dim=1)


def softmax(logits: Tensor, mask: Tensor, uniform: float = 0.0) -> Distribution:
    """Turn `logits`, which are -inf off the `mask`, into a distribution with a `uniform` share."""
    if not uniform:
        return Distribution(logits.softmax(dim=1), logits.log_softmax(dim=1).masked_fill(~mask, 0))
    probs = (1 - uniform) * logits.softmax(dim=1) + uniform * mask / mask.sum(dim=1, keepdim=True)
    return Distribution(probs, torch.where(mask, probs, 1).log())
