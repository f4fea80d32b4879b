"""Reads a user's own described episodes, from a JSON Lines file or a Minari data set."""

import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from verbgym.agents.learn.annotations import MAX_ACTIONS, MAX_BYTES
from verbgym.agents.learn.clips import Clips, Corpus, running_totals
from verbgym.agents.learn.words import split_words
from verbgym.envs.errors import InputError, require_extra, warn
from verbgym.envs.files import blaming, read_bytes, read_json

MAX_SENTENCES = 100_000
MAX_COUNTS = 100_000_000
"""The most steps times the env's actions, since a clip keeps a count of each action at each step."""
_LONGEST_CLIP = 4  # in mean episodes, which bounds the padding after the short ones
_DECOYS = 256
_SPLITS = ("train", "valid")
_EXAMPLE = '{"instruction": "go left", "actions": [0, 2, 2]}'


@dataclass(frozen=True)
class Episode:
    """These are the actions of an episode, or of the part of it that has one instruction."""

    number: int  # of its line, or of its episode in a data set
    sentences: list[str]
    actions: np.ndarray  # (T,) counted from 0
    split: str | None = None


def names_episodes(data: str) -> bool:
    """Tell whether `data` is meant as a file or a Minari data set, and not as a folder of annotations."""
    path = Path(data)
    if path.is_dir():
        return not (path / "annotations.txt").exists() and _minari_data(path) is not None
    return path.exists() or re.search(r"(\.jsonl(\.gz)?|-v\d+)$", data, re.IGNORECASE) is not None


def read_episodes(data: str, space: Discrete, moves: Sequence[int], frames: bool) -> Corpus:
    """Read episodes with an action for each step. If `moves` are given, a span needs one of them."""
    if frames:
        raise InputError(f"--state needs a folder of annotations with frames, and {data} is not one")
    is_minari = Path(data).is_dir() or (not Path(data).exists() and data[-1].isdigit())
    episodes, sentences, steps, width = [], 0, 0, int(space.n)
    for episode in _read_minari(data, space) if is_minari else _read_lines(Path(data), space):
        sentences, steps = sentences + len(episode.sentences), steps + len(episode.actions)
        _check_size(data, sentences, steps, width)
        episodes.append(episode)
    if not episodes:
        raise InputError(f"{data} has no episodes")

    held_out, rng = _held_out(episodes), np.random.default_rng(0)

    def gather(split: str) -> Clips:
        if own := [one for one in episodes if (one.number in held_out) == (split == "valid")]:
            clips = _clips(own, width, moves, rng)
            if len(set(clips.described[clips.usable])) >= 2:
                return clips
        raise InputError(
            f"{data}: the {split} part needs at least 2 episodes in which the player moves; "
            "give 10 or more episodes, and if you mark their split, mark some for each part"
        )

    corpus = Corpus(gather("train"), gather("valid"))
    if len(set(corpus.train.sentences)) == 1:
        warn(f"The training episodes of {data} have one instruction, so LEARN cannot learn what words mean.")
    return corpus


def _check_size(data: str, sentences: int, steps: int, width: int) -> None:
    if sentences > MAX_SENTENCES:
        raise InputError(f"{data} has more sentences than the limit of {MAX_SENTENCES:,}")
    if steps > (most := MAX_COUNTS // width):
        raise InputError(f"{data} has more steps than the limit, which with {width:,} actions is {most:,}")


def _held_out(episodes: Sequence[Episode]) -> set[int]:
    """Those marked `valid`, or else a fixed draw: every fifth could be all the episodes of one task."""
    if marked := {episode.number for episode in episodes if episode.split == "valid"}:
        return marked
    free = sorted({episode.number for episode in episodes if episode.split is None})
    return set(np.random.default_rng(0).permutation(free)[::5].tolist())


def _clips(episodes: Sequence[Episode], width: int, moves: Sequence[int], rng: np.random.Generator) -> Clips:
    """A long episode is cut into equal clips, which take its sentences in turn."""
    mean = sum(len(episode.actions) for episode in episodes) // len(episodes)
    longest = min(MAX_ACTIONS, _LONGEST_CLIP * mean)
    actions: list[np.ndarray] = []
    sentences, described = [], []
    for episode in episodes:
        count = -(-len(episode.actions) // longest)
        for turn in range(max(count, len(episode.sentences))):
            sentences.append(episode.sentences[turn % len(episode.sentences)])
            described.append(len(actions) + turn % count)
        actions += np.array_split(episode.actions, count)
    lengths = np.array([len(clip) for clip in actions])
    # Random actions of the same number, so that no span is told by its length. All clips share them.
    decoys = running_totals(list(rng.integers(width, size=(_DECOYS, lengths.max()))), width)
    return Clips(
        sentences,
        np.array(described),
        running_totals(actions, width),
        lengths,
        moves,
        decoys=np.broadcast_to(decoys, (len(actions), *decoys.shape)),
        shared_sentences=True,
        min_moves=1,
    )


def _episode(where: str, number: int, texts: Any, actions: Any, split: Any, space: Discrete) -> Episode:
    """Check the values that either format gives."""
    texts = [texts] if isinstance(texts, str) else texts
    known = range(int(space.start), int(space.start + space.n))
    try:
        if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
            raise InputError(f"the instruction must be a text or a list of texts, not {texts!r:.60}")
        if not (isinstance(actions, list) and actions):
            raise InputError(f"the actions must be a list of one or more numbers, not {actions!r:.60}")
        for action in actions:
            if type(action) not in (int, float) or action not in known:
                raise InputError(f"{action!r:.60} is not one of the env's actions, {known[0]} to {known[-1]}")
        if split is not None and (split := str(split).lower()) not in _SPLITS:
            raise InputError(f"the split must be train or valid, not {split!r:.60}")
        sentences = [" ".join(split_words(text)) for text in texts[: MAX_SENTENCES + 1]]
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return Episode(number, sentences, np.array(actions, np.int64) - known.start, split)


def _read_lines(path: Path, space: Discrete) -> Iterator[Episode]:
    content = read_bytes(path, MAX_BYTES, unzip=path.suffix.lower() == ".gz")
    try:
        lines = io.StringIO(content.decode("utf-8-sig"), newline=None)
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {number}: this is not UTF-8 text; save the file as UTF-8") from None
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        where = f"{path}, line {number}"
        try:
            row = json.loads(line.lstrip("\ufeff"))  # joined files each bring their byte order mark
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large")
            raise InputError(f"{where}: this is not JSON ({cause}); write a line as {_EXAMPLE}") from None
        for key in ("instruction", "actions"):
            if not isinstance(row, dict) or key not in row:
                raise InputError(f'{where}: there is no "{key}"; write a line as {_EXAMPLE}')
        yield _episode(where, number, row["instruction"], row["actions"], row.get("split"), space)


def _minari_data(folder: Path) -> Path | None:
    """A data set's folder has a `data` folder, and a user may name either."""
    return next((one for one in (folder / "data", folder) if (one / "metadata.json").is_file()), None)


def _read_minari(data: str, space: Discrete) -> Iterator[Episode]:
    require_extra("minari", "minari", "h5py", "PIL")
    from minari.dataset.minari_storage import MinariStorage
    from minari.storage import get_dataset_path

    folder = _minari_data(Path(data) if Path(data).is_dir() else get_dataset_path(data))
    if folder is None:
        raise InputError(f"{data} is neither a folder nor a Minari data set in {get_dataset_path()}")
    about = read_json(folder / "metadata.json", MAX_BYTES)
    try:
        with blaming(data):
            # Without its spaces, Minari would make the env that the file names, and so run its code.
            if not {"action_space", "observation_space"} <= about.keys():
                raise ValueError("its metadata.json does not state the action and observation spaces")
            _check_size(data, about["total_episodes"], about["total_steps"], int(space.n))
            storage = MinariStorage.read(folder)
            if storage.action_space != space:
                raise ValueError(f"its actions are {storage.action_space}, and the env's are {space}")
            for number, stored in enumerate(storage.get_episodes(range(about["total_episodes"]))):
                yield from _parts(f"{data}, episode {number}", number, stored, space)
    except (ImportError, AssertionError) as error:  # Minari names a missing package, and asserts its layout
        raise InputError(f"{data}: {str(error) or 'it is not laid out as a Minari data set'}") from None


def _parts(where: str, number: int, stored: Mapping[str, Any], space: Discrete) -> Iterator[Episode]:
    """Each action goes with the instruction that stood before it."""
    actions, start = np.ravel(stored["actions"]).tolist(), 0
    for source, key in [(stored["infos"], "instruction"), (stored["observations"], "mission")]:
        texts = np.ravel(np.array(source.get(key, []) if isinstance(source, Mapping) else [], object))
        if len(texts) and isinstance(texts[0], str | bytes):
            break
    else:
        raise InputError(
            f'{where}: there is no text in its infos\' "instruction" or observations\' "mission"'
        )
    if 1 < len(texts) < len(actions):
        raise InputError(f"{where}: it has {len(actions):,} steps, but only {len(texts):,} have their {key}")
    for text, same in groupby(np.resize(texts, len(actions))):
        end = start + len(list(same))
        sentence = text.decode() if isinstance(text, bytes) else text
        yield _episode(where, number, sentence, actions[start:end], None, space)
        start = end
