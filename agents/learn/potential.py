"""A fitted model at work inside one shaping wrapper."""

import numpy as np
import torch

from verbgym.agents.learn.encoders import WIDTH
from verbgym.agents.learn.frames import STRIDE_STEPS, WINDOW, thumbnail
from verbgym.agents.learn.network import FoldedRelatedness, Relatedness
from verbgym.agents.learn.symbols import SymbolReader
from verbgym.agents.learn.vae import LATENTS, Vae
from verbgym.envs.errors import InputError
from verbgym.wrappers.trajectories import Trajectories, ask

_KEPT_INSTRUCTIONS = 10_000


class FrameHistory:
    """This keeps the latents of each episode's last frames, as far apart as in LEARN's clips."""

    def __init__(self, vae: Vae, folded: FoldedRelatedness, progress: Trajectories, first: int) -> None:
        try:
            ask(progress.env, "screen", [0])
        except AttributeError:
            raise InputError("a LEARN model that reads frames needs an env with a screen() method") from None
        self._encode, self._folded, self._first = vae.frozen_encoder(), folded, first
        progress.memory["latents"] = np.zeros((len(progress.steps), WINDOW, LATENTS), np.float32)
        progress.memory["terms"] = np.zeros((len(progress.steps), WIDTH), np.float32)

    def terms(self, progress: Trajectories) -> np.ndarray:
        """Return the state's term for each episode, after taking a frame of those that are due one."""
        steps, latents, terms = progress.steps.tolist(), progress.memory["latents"], progress.memory["terms"]
        if due := [slot for slot, step in enumerate(steps) if step % STRIDE_STEPS == self._first]:
            newest = self._encode(
                np.array([thumbnail(screen) for screen in ask(progress.env, "screen", due)], np.float32)
            )
            for slot, latest in zip(due, newest, strict=True):
                history = latents[slot]
                history[:-1] = history[1:] if steps[slot] > self._first else latest
                history[-1] = latest
                terms[slot] = self._folded.state_terms(history.reshape(1, -1))
        return terms


class LearnPotential:
    """This potential is P(related) − P(unrelated) for each episode so far.

    Args:
        first: The first step of an episode on which it is asked.
    """

    def __init__(
        self,
        network: Relatedness,
        progress: Trajectories,
        reader: SymbolReader | None,
        vae: Vae | None,
        first: int = 1,
    ) -> None:
        self._encoder, self.folded = network.encoder, FoldedRelatedness(network)
        self._reader = reader
        self._frames = vae and FrameHistory(vae, self.folded, progress, first)
        self._reads_graphs = reader is not None and network.states is not None
        self._known: dict[str, np.ndarray] = {}
        self._instructions: list[str] = []

    def __call__(self, progress: Trajectories) -> np.ndarray:
        actions = progress.frequencies
        if self._reader:
            actions = self._reader.actions(actions, progress.instructions)
        return self.folded.potentials(actions, self.terms(progress))

    def terms(self, progress: Trajectories) -> np.ndarray:
        """Return what each episode's instruction, and any state, add to the classifier's first layer."""
        if progress.instructions != self._instructions:
            self._read(progress.instructions)
        terms = self._instruction_terms
        if self._reader and self._reads_graphs:
            triplets = np.array([obs["triplets"] for obs in progress.observations()])
            return terms + self.folded.state_terms(self._reader.graphs(triplets, self._instructions))
        return terms + self._frames.terms(progress) if self._frames else terms

    @torch.no_grad()
    def _read(self, instructions: list[str]) -> None:
        if len(self._known) > _KEPT_INSTRUCTIONS:
            self._known.clear()
        # One at a time, so that a vector does not depend on which others were new with it.
        for text in instructions:
            if text not in self._known:
                encoded = self._encoder(self._encoder.prepare([text])).numpy()
                self._known[text] = self.folded.instruction_terms(encoded)[0]
        self._instruction_terms = np.array([self._known[text] for text in instructions])
        self._instructions = list(instructions)
