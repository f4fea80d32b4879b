"""Distributions over each observation's available actions."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Distribution:
    """Both fields are 0 where there is no action, so sums need no mask."""

    probs: Tensor  # (B, A)
    log_probs: Tensor  # (B, A)

    def kl_from(self, other: "Distribution") -> Tensor:
        """(B,): KL(self ‖ other)."""
        return (self.probs * (self.log_probs - other.log_probs)).sum(dim=1)


def softmax(logits: Tensor, mask: Tensor, uniform: float = 0.0) -> Distribution:
    """`logits` are -inf off the `mask`. A share `uniform` of the result is spread evenly."""
    if not uniform:
        return Distribution(logits.softmax(dim=1), logits.log_softmax(dim=1).masked_fill(~mask, 0))
    probs = (1 - uniform) * logits.softmax(dim=1) + uniform * mask / mask.sum(dim=1, keepdim=True)
    return Distribution(probs, torch.where(mask, probs, 1).log())
