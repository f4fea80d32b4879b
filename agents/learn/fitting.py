"""From an env's id to a folder with a fitted LEARN model."""

import hashlib
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from filelock import FileLock

from verbgym.agents.learn import recorder, training
from verbgym.agents.learn.annotations import read_annotations
from verbgym.agents.learn.clips import Clips, Corpus
from verbgym.agents.learn.demonstrations import demonstrate
from verbgym.agents.learn.encoders import UNKNOWN, WordEncoder, load_lm
from verbgym.agents.learn.model import Card, Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.learn.symbols import SymbolReader, Symbols
from verbgym.agents.learn.vae import Vae, draw_reconstructions, train_vae
from verbgym.agents.learn.words import VECTOR_WIDTH, glove_vectors, lm_vectors, split_words
from verbgym.envs.errors import InputError
from verbgym.envs.files import cache_dir
from verbgym.envs.montezuma import is_montezuma
from verbgym.wrappers.trajectories import Trajectories

RECONSTRUCTIONS = "reconstructions.png"


def fit_learn(env_id: str, out: str | Path, settings: FitSettings) -> Learn:
    """Fit a model and write it to the new folder `out`. `model.card.fit` holds its accuracies."""
    rng = np.random.default_rng(settings.seed)
    with _new_folder(Path(out)) as folder, torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        progress = Trajectories(gym.make(env_id))
        corpus = _corpus(env_id, progress, settings, rng)
        model = _new_model(env_id, progress, corpus.train, settings)
        if model.vae:
            model.vae = train_vae(_thumbnails(corpus.train), settings.vae_updates, rng)
            draw_reconstructions(
                model.vae, rng.permutation(_thumbnails(corpus.valid))[:8], folder / RECONSTRUCTIONS
            )
            corpus = Corpus(_with_latents(corpus.train, model.vae), _with_latents(corpus.valid, model.vae))

        symbols, vocabulary = model.card.symbols, progress.vocabulary
        reader = SymbolReader(symbols, vocabulary) if symbols and vocabulary else None
        updates = settings.updates or (300 if reader else 1500 if settings.data else 600)
        training.train(
            training.Examples(model.network, corpus.train, reader),
            updates,
            settings.learning_rate,
            settings.mixup,
            rng,
        )
        scores = training.accuracies(training.Examples(model.network, corpus.valid, reader))
        model.card = replace(model.card, fit={"settings": asdict(settings), "accuracies": scores})
        model.write(folder)
    return model.eval()


def built_in_model(env_id: str, settings: FitSettings) -> Learn:
    """It is fitted on first use and kept in the cache, so `settings.data` must be files that never change."""
    if is_montezuma(env_id):
        env_id = "Montezuma-Task1-v0"  # the clips are the same for every task
    # Other code would fit another model, and a run must not depend on what the cache happens to hold.
    code = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py"))]
    key = hashlib.sha256(repr([env_id, settings, code]).encode()).hexdigest()
    folder = cache_dir() / "learn" / key[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            print(f"Fitting LEARN, once, into {folder}", file=sys.stderr)
            fit_learn(env_id, folder, settings)
    return Learn.load(folder)


def _corpus(env_id: str, progress: Trajectories, settings: FitSettings, rng: np.random.Generator) -> Corpus:
    if progress.vocabulary is not None:
        if settings.data is not None:
            raise InputError("on a text env, LEARN is fitted on expert episodes and takes no data folder")
        return demonstrate(env_id, settings.state, rng)
    if settings.data is not None:
        moves = recorder.MOVES if is_montezuma(env_id) else ()
        return read_annotations(Path(settings.data), progress.frequencies.shape[1], moves, settings.state)
    if not is_montezuma(env_id):
        raise InputError("verbgym cannot record and describe this env; give it a data folder of annotations")
    return recorder.record_clips(settings.clips, settings.state, rng)


def _new_model(env_id: str, progress: Trajectories, clips: Clips, settings: FitSettings) -> Learn:
    symbols = Symbols.find(clips, progress.vocabulary) if progress.vocabulary else None
    card = partial(Card, env_id, settings.encoder, settings.lm, state=settings.state, symbols=symbols)
    card = partial(card, num_actions=progress.frequencies.shape[1])
    if settings.encoder == "sentence":
        return Learn(card(load_lm(settings.lm).width, words=[]))
    words = {word for sentence in clips.sentences for word in split_words(sentence)}
    if settings.encoder == "scratch":
        return Learn(card(VECTOR_WIDTH, sorted(words)))
    vectors = glove_vectors(Path(settings.glove), words) if settings.glove else lm_vectors(settings.lm, words)
    table = torch.from_numpy(np.stack(list(vectors.values())))
    model = Learn(card(table.shape[1], list(vectors)))
    assert isinstance(model.network.encoder, WordEncoder)
    model.network.encoder.vectors.weight.copy_(torch.nn.functional.pad(table, (0, 0, UNKNOWN + 1, 0)))
    return model


def _thumbnails(clips: Clips) -> np.ndarray:
    assert clips.states is not None
    return clips.states[np.arange(clips.states.shape[1]) * clips.stride < clips.lengths[:, None]]


def _with_latents(clips: Clips, vae: Vae) -> Clips:
    assert clips.states is not None
    return replace(clips, states=np.stack(list(map(vae.frozen_encoder(), clips.states))))


@contextmanager
def _new_folder(path: Path) -> Iterator[Path]:
    """Give a temporary folder, which becomes `path` if the block ends well."""
    path = path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder; choose another")
    partial_folder = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    partial_folder.mkdir(parents=True)
    try:
        yield partial_folder
        partial_folder.replace(path)
    finally:
        shutil.rmtree(partial_folder, ignore_errors=True)
