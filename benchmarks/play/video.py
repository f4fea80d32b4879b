"""An episode as a video. Each frame has the world as the player saw it, its move and its best choices."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from verbgym.benchmarks.play.episode import Moment
from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.files import blaming, replacing

require_extra("render", "PIL")

from PIL import Image, ImageDraw  # noqa: E402

from verbgym.envs.text.picture import ACTIVE, FAINT, HEIGHT, INK, PAPER, THING, WIDTH, font, render_image  # noqa: E402

MOST_GIF_FRAMES = 1000  # Pillow holds them all, at more than 1 MB each
_SHORTEST_FRAME = 0.1  # seconds
_LINE = 32  # pixels; video codecs want multiples of 16
_LEFT, _COLUMNS, _COLUMN_WIDTH, _FONT = 24, 620, 130, 19


def check_video(path: Path, force: bool) -> None:
    """Refuse, before anything is played, a file that `write_video` could not or should not write."""
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"a video's name must end in .gif or .mp4, unlike {path}")
    if path.suffix.lower() == ".mp4":
        require_extra("video", "imageio", "imageio_ffmpeg")
    with blaming(path):
        if path.is_dir():
            raise ValueError("it is a folder")
        if path.exists() and not force:
            raise ValueError("the file exists; pass --force to replace it")
        path.parent.mkdir(parents=True, exist_ok=True)


def write_video(path: Path, game: Any, moments: Sequence[Moment], seconds: float) -> None:
    """Write a frame of so many `seconds` for each moment of an episode of `game`, whole or not at all."""
    frames, seconds = _frames(game, moments), max(seconds, _SHORTEST_FRAME)
    with blaming(path), replacing(path.absolute()) as partial:
        if path.suffix.lower() == ".mp4":
            import imageio.v2 as imageio

            with imageio.get_writer(partial, fps=1 / seconds) as writer:
                for frame in frames:
                    writer.append_data(np.asarray(frame))
        elif len(moments) > MOST_GIF_FRAMES:
            raise ValueError(f"a GIF has at most {MOST_GIF_FRAMES:,} frames; write an .mp4 file")
        else:
            duration = min(round(1000 * seconds), 655_350)  # the most that the format holds
            next(frames).save(partial, save_all=True, append_images=frames, duration=duration, loop=0)


def _frames(game: Any, moments: Sequence[Moment]) -> Iterator[Image.Image]:
    layout = game.floor_plan(_as_first_seen(moments, game.relations.bearings))
    choices = max(len(moment.move.best) if moment.move else 0 for moment in moments)
    for moment in moments:
        info, frame = moment.info, Image.new("RGB", (WIDTH, HEIGHT + _LINE * (choices + 1) + 16), PAPER)
        score, plan = f"{info['score']:g} / {info['max_score']:g}", game.floor_plan(info["triplets"])
        frame.paste(Image.fromarray(render_image(info["instruction"], score, plan, layout)))
        _draw_move(ImageDraw.Draw(frame), moment)
        yield frame


def _as_first_seen(moments: Sequence[Moment], bearings: Any) -> list[Any]:
    """Each thing's first facts, and all exits, so that a room appears in its place when it is found."""
    facts: dict[Any, None] = {}
    for moment in moments:
        known = {subject for subject, _, _ in facts}
        facts |= {one: None for one in moment.info["triplets"] if one[0] not in known or one[2] in bearings}
    return list(facts)


def _draw_move(draw: ImageDraw.ImageDraw, moment: Moment) -> None:
    draw.text((_LEFT, HEIGHT + 2), " ".join(moment.caption.split())[:200], ACTIVE, font(_FONT + 3))
    if moment.move is None:
        return
    for row, (command, values) in enumerate(moment.move.best.items(), 1):
        top = HEIGHT + _LINE * row + 4
        if command == moment.move.command:
            draw.rounded_rectangle((_LEFT - 8, top - 3, WIDTH - _LEFT + 8, top + _LINE - 6), 4, THING)
        draw.text((_LEFT, top), command, INK, font(_FONT))
        width = min(_COLUMN_WIDTH, (WIDTH - _COLUMNS - _LEFT) // len(values))
        for column, (name, value) in enumerate(values.items(), 1):
            right = _COLUMNS + width * column
            draw.text((right, top), f"{value:.3f}", INK, font(_FONT), anchor="ra")
            if row == 1:
                draw.text((right, HEIGHT + 4), name, FAINT, font(_FONT), anchor="ra")
