"""Reads a folder in the layout of Goyal, Niekum and Mooney's annotations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verbgym.agents.learn.clips import Clips, Corpus
from verbgym.agents.learn.frames import STRIDE_FRAMES, filmed_clips, thumbnail
from verbgym.agents.learn.words import read_rows, split_words
from verbgym.envs.errors import InputError

CLIP_SPACING = 50  # frames between the starts of clip_N and the next
MAX_ACTIONS = 1000  # in one clip
MAX_CLIPS = 100_000
MAX_BYTES = 64 << 20  # of one text file
MAX_SIDE = 4096  # of a frame, in pixels
PARTS = ("train", "valid", "dropped")
_NAME = re.compile(r"([\w-]+)/(?:(\d{1,9})-\d+|clip_(\d{1,9}))\.mp4", re.IGNORECASE)


@dataclass(frozen=True)
class Clip:
    """A clip is known by its trajectory and its first frame."""

    trajectory: str
    start: int


def read_annotations(folder: Path, width: int, moves: Sequence[int], frames: bool) -> Corpus:
    """Read a folder of annotations for an env with `width` actions, and with `frames` its pictures too."""
    actions = _read_actions(_find(folder, "action_labels.txt"), width)
    sentences = _read_sentences(_find(folder, "annotations.txt"), actions)
    split_file = _find(folder, "split.tsv")
    described = list(dict.fromkeys(clip for clip, _ in sentences))
    parts = _read_split(split_file, described) if split_file.exists() else _split_by_trajectory(described)

    def gather(part: str) -> Clips:
        places = {clip: i for i, clip in enumerate(clip for clip in described if parts[clip] == part)}
        rows = [(places[clip], sentence) for clip, sentence in sentences if clip in places]
        if places:
            thumbnails = [_read_frames(folder, clip, len(actions[clip])) for clip in places if frames]
            which, texts = zip(*rows, strict=True)
            clips = filmed_clips(texts, which, [actions[clip] for clip in places], thumbnails, width, moves)
            if len(set(clips.described[clips.usable])) >= 2:
                return clips
        raise InputError(
            f"{folder}: the {part} part needs at least 2 described clips in which the player moves"
        )

    return Corpus(gather("train"), gather("valid"))


def _find(folder: Path, name: str) -> Path:
    """In any letter case, so that a folder reads the same on every file system."""
    spellings = [path for path in folder.glob("*.*") if path.name.lower() == name and path.is_file()]
    path = max(spellings, default=folder / name)  # lower case sorts last
    if spellings and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    return path


def _parse_clip(where: str, name: str) -> Clip:
    match = _NAME.fullmatch(name)
    if not match:
        raise InputError(f"{where}: {name[:60]!r} is no clip name like 12/150-300.mp4 or 12/clip_3.mp4")
    trajectory, start, number = match.groups()
    return Clip(trajectory, int(start) if start else int(number) * CLIP_SPACING)


def _read_actions(path: Path, width: int) -> dict[Clip, np.ndarray]:
    actions: dict[Clip, np.ndarray] = {}
    ids = {str(action): action for action in range(width)}
    for where, name, rest in read_rows(path):
        clip, fields = _parse_clip(where, name), rest.split()
        if len(fields) > MAX_ACTIONS:
            raise InputError(f"{where}: {name} has {len(fields):,} actions; the limit is {MAX_ACTIONS:,}")
        try:
            row = np.array([ids[field] for field in fields], np.int64)
        except KeyError as error:
            raise InputError(
                f"{where}: {error!s:.60} is not one of the env's actions, 0 to {width - 1}"
            ) from None
        if not np.array_equal(actions.setdefault(clip, row), row):
            raise InputError(f"{where}: {name} already has other actions")
        if len(actions) > MAX_CLIPS:
            raise InputError(f"{path} has more clips than the limit of {MAX_CLIPS:,}")
    return actions


def _read_sentences(path: Path, actions: dict[Clip, np.ndarray]) -> list[tuple[Clip, str]]:
    sentences, balance = [], 0
    for where, name, rest in read_rows(path):
        clip, (text, *others) = _parse_clip(where, name), rest.split("\t")
        balance += len(text.split()) - max((len(other.split()) for other in others), default=0)
        if not len(actions.get(clip, ())):
            raise InputError(f"{where}: {name} has no actions in action_labels.txt")
        try:
            sentences.append((clip, " ".join(split_words(text))))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if (
            ".mp4" in "".join([text, *others[:-1]]).lower()
        ):  # as when files without a last line break are joined
            raise InputError(f"{where}: the sentence has a clip's name in it; start a new line there")
    if not sentences:
        raise InputError(f"{path} has no annotations")
    if balance < 0:
        raise InputError(f"{path}: a later column has more words than the second, which must be the sentence")
    return sentences


def _read_split(path: Path, described: Sequence[Clip]) -> dict[Clip, str]:
    parts: dict[Clip, str] = {}
    for where, name, part in read_rows(path):
        if part.lower() not in PARTS:
            raise InputError(f"{where}: the part must be one of {', '.join(PARTS)}, not {part!r:.60}")
        if parts.setdefault(_parse_clip(where, name), part.lower()) != part.lower():
            raise InputError(f"{where}: {name} is already in another part")
    for clip in described:
        if clip not in parts:
            raise InputError(f"{path} has no line for the clip of {clip.trajectory} at frame {clip.start}")
    return parts


def _split_by_trajectory(described: Sequence[Clip]) -> dict[Clip, str]:
    """Clips of one trajectory overlap, so every fifth trajectory validates as a whole."""
    held_out = set(sorted({clip.trajectory for clip in described})[1::5])
    return {clip: "valid" if clip.trajectory in held_out else "train" for clip in described}


def _read_frames(folder: Path, clip: Clip, length: int) -> np.ndarray:
    from PIL import Image

    thumbnails = []
    for frame in range(clip.start, clip.start + length, STRIDE_FRAMES):
        path = folder / clip.trajectory / f"{frame}.png"
        try:
            with Image.open(path) as image:
                if max(image.size) > MAX_SIDE:
                    raise Image.DecompressionBombError
                thumbnails.append(thumbnail(np.asarray(image.convert("RGB"))))
        except Image.DecompressionBombError:
            raise InputError(f"{path} is larger than the limit of {MAX_SIDE:,} pixels a side") from None
        except (OSError, SyntaxError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is not a whole picture"
            raise InputError(f"the state extension needs the frame {path}: {cause}") from None
    return np.stack(thumbnails)
