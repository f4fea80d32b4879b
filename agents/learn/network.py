"""LEARN's classifier, and a copy of it that is quick on the few rows of one env step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from verbgym.agents.learn.encoders import WIDTH, SentenceEncoder, WordEncoder
from verbgym.envs.jit import kernel

Layers = tuple[np.ndarray, ...]
"""Each of three layers has its (inputs, outputs) weights, and then its bias."""


def mlp(inputs: int, outputs: int) -> nn.Sequential:
    """Build a perceptron with two hidden layers and batch normalisation."""
    return nn.Sequential(
        *(nn.Linear(inputs, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()),
        *(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()),
        nn.Linear(WIDTH, outputs),
    )


class Relatedness(nn.Module):
    """This network judges whether action frequencies, and any state, are related to an instruction."""

    def __init__(self, encoder: SentenceEncoder | WordEncoder, action_width: int, state_width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.actions = mlp(action_width, WIDTH)
        self.states = mlp(state_width, WIDTH) if state_width else None
        self.classifier = mlp((3 if state_width else 2) * WIDTH, 1)

    def forward(self, actions: Tensor, instructions: Tensor, states: Tensor | None = None) -> Tensor:
        """Return log P(related) − log P(unrelated) as (B,), for instructions that the encoder has read."""
        parts = [self.actions(actions), instructions]
        if self.states is not None:
            parts.append(self.states(states))
        return self.classifier(torch.cat(parts, dim=1)).squeeze(1)


class FoldedRelatedness:
    """This computes `Relatedness` in NumPy, with each batch norm folded into the layer before it.

    The classifier's first layer is a sum over its parts, so the instruction's and the state's terms are
    computed only when they change.
    """

    def __init__(self, network: Relatedness) -> None:
        first, bias, *self._classifier = _fold(network.classifier)
        self._instruction = first[WIDTH : 2 * WIDTH], bias
        self._actions = _then(_fold(network.actions), first[:WIDTH])
        self._states = network.states and _then(_fold(network.states), first[2 * WIDTH :])

    def instruction_terms(self, instructions: np.ndarray) -> np.ndarray:
        """Return what each encoded instruction adds to the classifier's first layer."""
        weights, bias = self._instruction
        return instructions @ weights + bias

    def state_terms(self, states: np.ndarray) -> np.ndarray:
        """Return what each state adds to the classifier's first layer."""
        return _run_mlp(states, self._states)

    def potentials(self, actions: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Return each episode's potential, from its actions and the sum of its other terms."""
        return _potentials(actions, terms, self._actions, *self._classifier)


def _fold(layers: Any) -> Layers:
    linears = [nn.utils.fuse_linear_bn_eval(layers[i], layers[i + 1]) for i in (0, 3)] + [layers[6]]
    return tuple(
        part.detach().contiguous().numpy() for layer in linears for part in (layer.weight.T, layer.bias)
    )


def _then(layers: Layers, weights: np.ndarray) -> Layers:
    return (*layers[:-2], layers[-2] @ weights, layers[-1] @ weights)


@kernel(fastmath=True)
def _dense(inputs: np.ndarray, weights: np.ndarray, bias: np.ndarray, rectify: bool) -> np.ndarray:
    """`inputs @ weights + bias`, after a ReLU if `rectify`. It skips the inputs that are 0: about half."""
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    for row in range(len(inputs)):
        for j in range(len(bias)):
            outputs[row, j] = bias[j]
        for i in range(inputs.shape[1]):
            value = inputs[row, i]
            if value > 0 or (value < 0 and not rectify):
                for j in range(len(bias)):
                    outputs[row, j] += value * weights[i, j]
    return outputs


@kernel
def _run_mlp(inputs: np.ndarray, layers: Layers) -> np.ndarray:
    hidden = _dense(_dense(inputs, layers[0], layers[1], False), layers[2], layers[3], True)
    return _dense(hidden, layers[4], layers[5], True)


@kernel
def _potentials(actions: np.ndarray, terms: np.ndarray, tower: Layers, *classifier: np.ndarray) -> np.ndarray:
    hidden = _dense(_run_mlp(actions, tower) + terms, classifier[0], classifier[1], True)
    logits = _dense(hidden, classifier[2], classifier[3], True)[:, 0]
    return np.tanh(logits / 2)  # P(related) − P(unrelated)
