"""Deals the goals of some scenes into splits, so that no goal is in two of them."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from verbgym.envs.errors import InputError
from verbgym.envs.text.tasks import SPLITS
from verbgym.envs.tidying.dice import Dice
from verbgym.envs.tidying.scene import Scene

TRAIN_TASKS, HELD_OUT_TASKS = 100, 20
Goal = tuple[str, str]
"""An item, and the furniture that it must be in or on."""
_Offer = tuple[Scene, tuple[Goal, ...]]


@dataclass(frozen=True)
class Chore:
    """The source of a task."""

    scene: Scene
    goals: tuple[Goal, ...]
    start_room: str


def deal_chores(scenes: Sequence[Scene], goals_each: int, train_tasks: int) -> dict[str, list[Chore]]:
    """`unseen` gets the last two sevenths of the scenes. A split that runs out of goals repeats its own."""
    for scene in scenes:
        _check_playable(scene, goals_each)
    decks = [_offers(scene, goals_each, Dice(f"goals {goals_each} {i}")) for i, scene in enumerate(scenes)]
    seen = len(scenes) - math.ceil(2 * len(scenes) / 7)
    taken: set[Goal] = set()
    streams = {
        split: _take_turns(decks[seen:] if split == "unseen" else decks[: seen or 1], taken)
        for split in SPLITS
    }
    # One task a split in each round: a small scene is shared evenly, and `train_tasks` moves no other split.
    dealt: dict[str, list[_Offer]] = {split: [] for split in SPLITS}
    for _ in range(HELD_OUT_TASKS):
        for split, stream in streams.items():
            dealt[split] += islice(stream, 1)
    dealt["train"] += islice(streams["train"], max(0, train_tasks - HELD_OUT_TASKS))
    return {
        split: _fill(offers, train_tasks if split == "train" else HELD_OUT_TASKS, Dice(f"rooms {split}"))
        for split, offers in dealt.items()
    }


def _check_playable(scene: Scene, goals_each: int) -> None:
    if len(scene.having("container", "surface")) < 2:
        raise InputError(f"{scene.origin}: no usable item: there is no other furniture to carry one to")
    if len(scene.parents) < goals_each:
        raise InputError(f"{scene.origin}: too few usable items: this level needs {goals_each}")


def _offers(scene: Scene, goals_each: int, dice: Dice) -> Iterator[_Offer]:
    goals = _goals(scene, dice)
    while len(group := tuple(islice(goals, goals_each))) == goals_each:
        yield scene, group


def _goals(scene: Scene, dice: Dice) -> Iterator[Goal]:
    """Each goal that does not hold yet, once, made when asked for. Neighbours are on different items."""
    furniture = dice.shuffled(scene.having("container", "surface"))
    position = {name: i for i, name in enumerate(furniture)}
    others = len(furniture) - 1
    offsets = {item: dice.between(0, others - 1) for item in scene.having("item")}
    item = None
    for lap in range(others):
        items = dice.shuffled(offsets)
        if items[0] == item:
            items.reverse()
        for item in items:
            past_parent = 1 + (offsets[item] + lap) % others
            yield item, furniture[(position[scene.parents[item]] + past_parent) % len(furniture)]


def _take_turns(decks: Sequence[Iterator[_Offer]], taken: set[Goal]) -> Iterator[_Offer]:
    """One offer from each scene in turn. Scenes may share names, so `taken` goals are passed over."""
    queue = deque(decks)
    while queue:
        deck = queue.popleft()
        if offer := next((offer for offer in deck if taken.isdisjoint(offer[1])), None):
            taken.update(offer[1])
            queue.append(deck)
            yield offer


def _fill(offers: Sequence[_Offer], count: int, dice: Dice) -> list[Chore]:
    return [
        Chore(scene, goals, dice.pick(scene.having("room"))) for scene, goals in islice(cycle(offers), count)
    ]
