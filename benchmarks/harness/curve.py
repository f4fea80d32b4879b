"""A run's learning curve as a picture. Pillow draws it, since importing Matplotlib takes far longer."""

import math
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from verbgym.envs.files import printable, replacing

_WIDTH, _HEIGHT = 1540, 924  # twice the picture's, which is shrunk to smooth the lines
_LEFT, _RIGHT, _TOP, _BOTTOM = 130, 1470, 130, 800
_LINES = [
    ("train_points", "training, with exploration", "#1f77b4"),
    ("valid_points", "valid", "#e8710a"),
    ("train_eval_points", "train, as in evaluation", "#e8710a"),
]


def draw_curve(result: dict[str, Any], path: Path) -> None:
    """Draw the points of training and validation against the steps, and the score of the chosen weights."""
    split = "test" if "test" in result["scores"] else "train"
    score, curve = result["scores"][split], result["curve"]
    lines = [
        (label, colour, [(x, y) for x, y in zip(curve["step"], curve[key], strict=True) if y is not None])
        for key, label, colour in _LINES
        if key in curve
    ]
    lines.append((f"{split}, of the chosen weights", "#188038", [(result["best_step"], score["points"])]))
    values = [0, score["max_points"] or 0, *(y for *_, points in lines for _, y in points)]
    xs, ys = _ticks(0, max(result["steps"], 5)), _ticks(min(values), max(values))

    def place(x: float, y: float) -> tuple[float, float]:
        return _LEFT + (_RIGHT - _LEFT) * x / xs[-1], _BOTTOM + (_TOP - _BOTTOM) * (y - ys[0]) / (
            ys[-1] - ys[0]
        )

    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(26)
    title = printable(f"Points per episode of {result['agent']} on {result['env']}, seed {result['seed']}")
    draw.text((_LEFT, 40), title, "black", font, "lm")
    draw.text(((_LEFT + _RIGHT) / 2, _HEIGHT - 40), "env steps", "black", font, "mm")
    for x in xs:
        draw.text((place(x, 0)[0], _BOTTOM + 30), f"{x:,.0f}", "black", font, "mm")
    for y in ys:
        draw.line([place(0, y), place(xs[-1], y)], "#dddddd", 2)
        draw.text((_LEFT - 20, place(0, y)[1]), f"{y:g}", "black", font, "rm")
    legend = float(_LEFT)
    for label, colour, points in (line for line in lines if line[2]):
        placed, radius = [place(*point) for point in points], 12 if len(points) == 1 else 4
        draw.line(placed, colour, 4)
        for x, y in placed:
            draw.ellipse([x - radius, y - radius, x + radius, y + radius], colour)
        draw.text((legend, 85), label, colour, font, "lm")
        legend += font.getlength(label) + 60
    with replacing(path) as partial:
        image.reduce(2).save(partial, compress_level=1)


def _ticks(low: float, high: float) -> list[float]:
    """About six round numbers that cover the range."""
    span = (high - low) or 1
    unit = 10.0 ** math.floor(math.log10(span / 6))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span <= 7 * unit * factor)
    return [i * step for i in range(math.floor(low / step), math.ceil((low + span) / step) + 1)]
