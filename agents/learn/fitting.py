"""From an env to a folder with a fitted LEARN model."""

import hashlib
import inspect
import pkgutil
import shutil
import sys
import tempfile
import uuid
from collections.abc import Collection
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from filelock import FileLock

from verbgym.agents.learn import training
from verbgym.agents.learn.annotations import read_annotations
from verbgym.agents.learn.clips import Clips, Corpus
from verbgym.agents.learn.demonstrations import FITTED_TASKS, demonstrate, describe_tasks
from verbgym.agents.learn.encoders import UNKNOWN, WordEncoder, load_lm
from verbgym.agents.learn.episodes import names_episodes, read_episodes
from verbgym.agents.learn.frames import record_clips
from verbgym.agents.learn.model import Card, Learn
from verbgym.agents.learn.rewarded import record_rewarded
from verbgym.agents.learn.settings import FitSettings
from verbgym.agents.learn.symbols import SymbolReader, Symbols
from verbgym.agents.learn.vae import Vae, draw_reconstructions, train_vae
from verbgym.agents.learn.words import VECTOR_WIDTH, glove_vectors, lm_vectors, split_words
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.envs.files import cache_dir, replacing
from verbgym.envs.inputs import digest_files
from verbgym.wrappers.trajectories import Trajectories

RECONSTRUCTIONS = "reconstructions.png"


def fit_learn(env: Any, out: str | Path, settings: FitSettings) -> Learn:
    """Fit a model and write it to the new or empty folder `out`. `model.card.fit` holds its accuracies.

    The caller's random generators, those of a GPU too, are left as they were.

    Args:
        env: An id, an `EnvDescription`, or anything else that `EnvDescription.of` takes, such as an env.
    """
    out = Path(out).resolve()
    _check_free(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out if out.exists() else out.parent).close()  # fail now, not after the fit
    model, files = _fit(EnvDescription.of(env), settings)
    _write_folder(out, files)
    return model


def built_in_model(env: Any, settings: FitSettings) -> Learn:
    """Return the model for a run's training env, given as for `fit_learn`.

    It is fitted on first use and kept in the cache, so `settings.data` must be files that never change. It
    has met none of the tasks on which the run is validated or tested.
    """
    description, spared = EnvDescription.of(env), set[str]()
    code = [*Path(__file__).parent.glob("*.py")]
    if recorder := description.family.recorder:
        code += Path(inspect.getfile(pkgutil.resolve_name(recorder))).parent.glob("*.py")
    elif description.family.text:
        description, spared = _tasks_to_fit_on(description)
    # Other code would fit another model, and a run must not depend on what the cache happens to hold.
    contents = description.visit_files(lambda _, value, ends: [*digest_files(value, ends).values()] or value)
    source = recorder if recorder and not description.wrappers else [contents, sorted(spared)]
    key = hashlib.sha256(
        repr([source, settings, [path.read_text("utf-8") for path in sorted(code)]]).encode()
    )
    folder = cache_dir() / "learn" / key.hexdigest()[:16]
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock").acquire()
    except OSError:  # a read-only cache
        return Learn.load(folder) if folder.exists() else _fit(description, settings, spared)[0]
    with lock:
        if not folder.exists():
            print(f"Fitting LEARN, once, into {folder}", file=sys.stderr)
            _write_folder(folder, _fit(description, settings, spared)[1])
    return Learn.load(folder)


def _tasks_to_fit_on(description: EnvDescription) -> tuple[EnvDescription, set[str]]:
    """The run's own `train` tasks, unless they are few or also validate; then the level's, less the run's."""
    with closing(description.make_vec()) as envs:
        splits, count = envs.unwrapped.splits, envs.unwrapped.num_tasks
    if "valid" in splits and count >= FITTED_TASKS:
        return description, set()
    spared, own = set[str](), description.family.options
    for split in set(splits) - {"train"} if "valid" in splits else splits:
        with closing(replace(description, wrappers=[]).make(split=split)) as env:
            spared.update(describe_tasks(env.unwrapped))
    dropped = {name for name, option in own.items() if option.tasks or option.training_only}
    options = {name: value for name, value in description.options.items() if name not in dropped}
    return replace(description, options=options), spared


def _fit(
    description: EnvDescription, settings: FitSettings, spared: Collection[str] = ()
) -> tuple[Learn, dict[str, bytes]]:
    """The model and its files. Nothing is written, so a fit that is stopped or killed leaves nothing."""
    rng, files = np.random.default_rng(settings.seed), {}
    with torch.random.fork_rng(devices=[]), closing(description.make_vec()) as envs:
        torch.default_generator.manual_seed(settings.seed)  # torch.manual_seed would seed every GPU too
        progress = Trajectories(envs)
        corpus = _corpus(description, progress, settings, rng, spared)
        model = _new_model(description.id, progress, corpus.train, settings)
        if model.vae:
            model.vae = train_vae(_thumbnails(corpus.train), settings.vae_updates, rng)
            shown = rng.permutation(_thumbnails(corpus.valid))[:8]
            files[RECONSTRUCTIONS] = draw_reconstructions(model.vae, shown)
            corpus = Corpus(_with_latents(corpus.train, model.vae), _with_latents(corpus.valid, model.vae))

        symbols, vocabulary = model.card.symbols, progress.vocabulary
        reader = SymbolReader(symbols, vocabulary) if symbols and vocabulary else None
        updates = settings.updates or (300 if reader else 1500 if settings.data else 600)
        clips = corpus.train
        if settings.data or description.family.recorder:  # the other clips are short, and so are their spans
            clips = replace(clips, parts=progress.parts.astype(np.float32))
        training.train(training.Examples(model.network, clips, reader), updates, settings, rng)
        scores = training.accuracies(training.Examples(model.network, corpus.valid, reader))
    model.card = replace(model.card, fit={"settings": asdict(settings), "accuracies": scores})
    return model.eval(), files | model.files()


def _corpus(
    description: EnvDescription,
    progress: Trajectories,
    settings: FitSettings,
    rng: np.random.Generator,
    spared: Collection[str],
) -> Corpus:
    if progress.vocabulary is not None:
        if settings.data is not None:
            raise InputError("on a text env, LEARN is fitted on expert episodes and takes no data folder")
        return demonstrate(description, settings.state, rng, spared)
    width, name = progress.frequencies.shape[1], description.family.recorder
    recorder = pkgutil.resolve_name(name) if name else None
    if recorder and recorder.num_actions != width:  # a wrapper has numbered the actions anew
        recorder = None
    if settings.data is not None and names_episodes(settings.data):
        space = cast(Any, progress.env).single_action_space
        return read_episodes(settings.data, space, recorder.moves if recorder else (), settings.state)
    if settings.data is not None:
        return read_annotations(
            Path(settings.data), width, recorder.moves if recorder else (), settings.state
        )
    if recorder:
        return record_clips(recorder, settings.clips, settings.state, rng)
    if settings.state:
        raise InputError(
            f"verbgym cannot film {description}; for --state, give --data with the clips' frames"
        )
    return record_rewarded(description, settings.clips, rng)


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


def _check_free(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder; choose another")


def _write_folder(path: Path, files: dict[str, bytes]) -> None:
    """An empty folder is filled where it is, since Windows cannot replace one. The last file completes it."""
    draft = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    if path.exists():
        if not path.is_dir() or any(path.iterdir()):
            kept = path.with_name(draft.name.replace(".partial", "fitted", 1))
            _write_folder(kept, files)
            raise InputError(f"{path} was filled during the fit, so the model is in {kept}")
        draft = path
    with ExitStack() as undo:
        if draft != path:
            draft.mkdir()
            undo.callback(shutil.rmtree, draft, ignore_errors=True)
        for name, data in files.items():
            undo.callback((draft / name).unlink, missing_ok=True)
            with replacing(draft / name) as file:
                file.write_bytes(data)
        undo.pop_all()
    if draft != path:
        draft.rename(path)
