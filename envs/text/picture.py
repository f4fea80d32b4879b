"""The graph as a picture: a box for each room, with each thing beside what holds it."""

from functools import cache, lru_cache
from itertools import accumulate
from math import sqrt
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from verbgym.envs.text.floor_plan import FloorPlan
from verbgym.envs.text.sight import UNEXPLORED
from verbgym.envs.text.vocabulary import split_symbols

Box = tuple[int, int, int, int]  # left, top, right, bottom, in pixels

WIDTH, HEIGHT = 1280, 832  # multiples of 16, which video codecs want
_HEADER: Box = (16, 8, 1264, 86)
_ROOMS: Box = (8, 82, 1272, 742)
_AGENT: Box = (16, 742, 1264, 824)
_GAP, _MARGIN, _LARGEST_FONT, _SMALLEST_FONT = 16, 6, 17, 7
PAPER, PANEL, INK, FAINT, WALL = "#ffffff", "#f5f5f2", "#1b1b1b", "#5f6368", "#b5b5ae"
FIXTURE, THING, NAMED, ACTIVE, SHUT = "#dcdcd5", "#d8e8f8", "#ffe08a", "#1a5fb4", "#c01c28"


class Chip(NamedTuple):
    """A chip is one label in the picture, with its colours."""

    text: str
    fill: str | None = None
    ink: str = INK
    outline: str | None = None


Lines = tuple[tuple[Chip, ...], ...]


def render_image(instruction: str, score: str, now: FloorPlan, first: FloorPlan) -> np.ndarray:
    """Draw the world `now`. The `first` one fixes the boxes and their lines, so only what moved moves."""
    image = Image.new("RGB", (WIDTH, HEIGHT), PAPER)
    words = tuple(map(Chip, instruction.split()))
    image.paste(_panel(((Chip(f"score {score}", ACTIVE, PAPER), *words),), _HEADER, None), _HEADER)
    image.paste(_panel(_agent_lines(now, instruction), _AGENT, ACTIVE), _AGENT)

    boxes = {room: box for room, box in _room_boxes(first).items() if room in now.rooms}
    for room, box in boxes.items():
        for _, neighbour, door in now.ways(room):
            colour = SHUT if now.relations.closed in now.states[door or ""] else WALL
            ImageDraw.Draw(image).line([_centre(box), _centre(boxes[neighbour])], colour, 14)
    for room, box in boxes.items():
        here = now.holders.get(now.agent) == room
        lines = _room_lines(room, now, first, instruction)
        image.paste(_panel(lines, box, ACTIVE if here else WALL), box)
    return np.array(image)


def _chip(name: str, plan: FloorPlan, instruction: str, fill: str) -> Chip:
    states = ", ".join(plan.states[name])
    named = name in split_symbols(instruction, [name])
    tied = any(name in things for things in plan.ties.values())
    text = f"{name} ({states})" if states else name
    return Chip(text, NAMED if named else fill, INK, ACTIVE if tied else None)


def _contents(holder: str, plan: FloorPlan, instruction: str) -> list[Chip]:
    chips = []
    for relation in dict.fromkeys(relation for _, relation in plan.contents[holder]):
        chips.append(Chip("holds" if holder == plan.agent else f"{relation}:", ink=FAINT))
        things = (thing for thing, own in plan.contents[holder] if own == relation)
        chips += [_chip(thing, plan, instruction, THING) for thing in things]
    return chips


def _agent_lines(plan: FloorPlan, instruction: str) -> Lines:
    ties = []
    for relation, things in plan.ties.items():
        ties += [Chip(relation, ink=FAINT), *(_chip(thing, plan, instruction, THING) for thing in things)]
    name = _chip(plan.agent, plan, "", ACTIVE).text
    return (Chip(name, ACTIVE, PAPER), *_contents(plan.agent, plan, instruction)), tuple(ties)


def _room_lines(room: str, now: FloorPlan, first: FloorPlan, instruction: str) -> Lines:
    """Its name, its doors, a line for each thing that began in it, and one for what came later."""
    things, original = now.things(room), first.things(room)
    agent = [Chip(now.agent, ACTIVE, PAPER)] * (now.holders.get(now.agent) == room)
    lines = [[Chip(room.upper()), *agent]]
    for direction, beyond, is_new in now.signposts(room):
        door = [_chip(beyond, now, "", FIXTURE)] if beyond and beyond not in now.rooms else []
        if door or is_new:
            lines.append([Chip(direction, ink=FAINT), *door, *[Chip(UNEXPLORED, ink=ACTIVE)] * is_new])
    for thing in original:
        line = [_chip(thing, now, instruction, FIXTURE), *_contents(thing, now, instruction)]
        lines.append(line if thing in things else [])
    lines.append([_chip(thing, now, instruction, THING) for thing in things if thing not in original])
    return tuple(map(tuple, lines))


def _room_boxes(plan: FloorPlan) -> dict[str, Box]:
    """A column is wider, and a row taller, the more its fullest room has to show."""
    cells = plan.cells()
    widths: dict[int, float] = {}
    heights: dict[int, float] = {}
    for room, (column, row) in cells.items():
        lines = _room_lines(room, plan, plan, "")
        letters = [sum(len(chip.text) + 2 for chip in line) for line in lines]
        width = max(28, min(max(letters), 3.5 * sqrt(sum(letters))))  # in letters
        widths[column] = max(widths.get(column, 0), width)
        heights[row] = max(heights.get(row, 0), 1 + sum(1 + length // (width + 1) for length in letters))
    left, top, right, bottom = _ROOMS
    columns, rows = _share(widths, left, right), _share(heights, top, bottom)
    return {room: (columns[x][0], rows[y][0], columns[x][1], rows[y][1]) for room, (x, y) in cells.items()}


def _share(weights: dict[int, float], start: int, end: int) -> dict[int, tuple[int, int]]:
    keys, scale = sorted(weights), (end - start) / sum(weights.values())
    edges = [
        round(start + scale * total) for total in accumulate(map(weights.__getitem__, keys), initial=0.0)
    ]
    gap = min(_GAP, round(scale * min(weights.values())) // 3) // 2
    return {key: (edges[i] + gap, edges[i + 1] - gap) for i, key in enumerate(keys)}


def _centre(box: Box) -> tuple[int, int]:
    return (box[0] + box[2]) // 2, (box[1] + box[3]) // 2


@lru_cache(maxsize=32)  # a step changes one or two panels
def _panel(lines: Lines, box: Box, border: str | None) -> Image.Image:
    """Draws the lines in the largest font that fits."""
    width, height = box[2] - box[0], box[3] - box[1]
    for size in range(_LARGEST_FONT, _SMALLEST_FONT - 1, -1):
        placed = _flow(lines, size, width)
        if all(
            right <= width - _MARGIN and bottom <= height - _MARGIN for _, (_, _, right, bottom) in placed
        ):
            break
    image = Image.new("RGB", (width, height), PANEL if border else PAPER)
    draw = ImageDraw.Draw(image)
    if border:
        draw.rectangle((0, 0, width - 1, height - 1), None, border, 3 if border == ACTIVE else 1)
    for chip, place in placed:
        if chip.fill:
            draw.rounded_rectangle(place, 3, chip.fill, chip.outline, 2)
        draw.bitmap((place[0] + _padding(chip, size), place[1] + 1), _lettering(chip.text, size), chip.ink)
    return image


def _flow(lines: Lines, size: int, width: int) -> list[tuple[Chip, Box]]:
    """Sets each line's chips from left to right, and indents what runs over."""
    placed, y, tall = [], _MARGIN, size + size // 3
    for line in lines:
        x = _MARGIN
        for i, chip in enumerate(line):
            wide = _lettering(chip.text, size).width + 2 * _padding(chip, size)
            if i and x + wide > width - _MARGIN:
                x, y = _MARGIN + size, y + tall + 3
            placed.append((chip, (x, y, x + wide, y + tall)))
            x += wide + size // 3
        y += tall + 3
    return placed


def _padding(chip: Chip, size: int) -> int:
    return size // 3 if chip.fill else 0


@lru_cache(maxsize=8192)
def _lettering(text: str, size: int) -> Image.Image:
    image = Image.new("L", (round(font(size).getlength(text)) + 1, 2 * size))
    ImageDraw.Draw(image).text((0, 0), text, 255, font(size))
    return image


@cache
def font(size: int) -> Any:
    """Give Pillow's own font, which is the same on every machine."""
    return ImageFont.load_default(size)
