"""Random actions that are not crowded out by a hundred look-alikes."""

import numpy as np

from verbgym.agents.batch import Batch


def even_over_kinds(batch: Batch, allowed: np.ndarray) -> np.ndarray:
    """(B, A) logits that give each kind of `allowed` action the same chance.

    Actions are of one kind if they have the same verb, and symbols of the instruction in the same places.
    """
    owners, columns = allowed.nonzero()
    actions = batch.actions[batch.first_actions[owners] + columns]
    in_instruction = np.zeros((len(batch), max(batch.instructions.max(), actions.max()) + 1), bool)
    np.put_along_axis(in_instruction, batch.instructions, True, axis=1)
    mentions = in_instruction[owners[:, None], actions] @ (1 << np.arange(actions.shape[1]))
    keys = (mentions * len(batch) + owners) << 16 | actions[:, 0]
    _, kinds, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    logits = np.full(allowed.shape, -np.inf)
    logits[owners, columns] = -np.log(sizes[kinds])
    return logits
