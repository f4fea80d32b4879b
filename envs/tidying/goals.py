"""Deals the goals of some scenes into splits, so that no goal is in two of them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from verbgym.envs.registration import SPLITS
from verbgym.envs.stable_random import StableRandom
from verbgym.envs.text.tasks import content_key
from verbgym.envs.tidying.scene import Scene

TRAIN_TASKS, HELD_OUT_TASKS = 100, 20
Goal = tuple[str, str]
"""An item, and the furniture that it must be in or on."""
_Offer = tuple[Scene, tuple[Goal, ...]]


@dataclass(frozen=True)
class Rearrangement:
    """A rearrangement is the source of a task, and says where which items of a scene must go."""

    scene: Scene
    goals: tuple[Goal, ...]
    start_room: str
    rule: str = ""
    """The instruction of a sorting task, in which each item gets one try. Any other task spells its goals."""


def deal_goals(scenes: Sequence[Scene], goals_each: int, train_tasks: int) -> dict[str, list[Rearrangement]]:
    """Deal the scenes' goals to the splits, and give the last two sevenths of the scenes to `unseen`.

    A split that runs out of goals repeats its own.
    """
    decks = _decks(scenes, goals_each)
    seen = count_seen(scenes)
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
        split: _fill(
            offers, train_tasks if split == "train" else HELD_OUT_TASKS, StableRandom(f"rooms {split}")
        )
        for split, offers in dealt.items()
    }


def count_seen(scenes: Sequence[Scene]) -> int:
    """Count the scenes that come before those of `unseen`."""
    return len(scenes) - math.ceil(2 * len(scenes) / 7)


def deal_apart(
    splits: Mapping[str, Sequence[Scene]], goals_each: int, train_tasks: int
) -> dict[str, list[Rearrangement]]:
    """Give each split goals in its own scenes. A held-out split has at least one task for each scene."""
    dealt = {}
    for split, scenes in splits.items():
        count = train_tasks if split == "train" else max(HELD_OUT_TASKS, len(scenes))
        offers = list(islice(_take_turns(_decks(scenes, goals_each), None), count))
        dealt[split] = _fill(offers, count, StableRandom(f"rooms {split}"))
    return dealt


def shared_scene(trained: Iterable[Scene], held_out: Iterable[Scene]) -> str:
    """Say which held-out scene is a training scene by its content, or give an empty string if none is."""
    origins = {scene_key(scene): scene.origin for scene in trained}
    for scene in held_out:
        if twin := origins.get(scene_key(scene)):
            return f"the held-out scene {scene.origin} is also the training scene {twin}"
    return ""


def scene_key(scene: Scene) -> str:
    """Digest all that is kept of a scene, but for the name of its file."""
    return content_key(scene.roles, scene.rooms, scene.parents, sorted(scene.opened), scene.facing)


def _decks(scenes: Sequence[Scene], goals_each: int) -> list[Iterator[_Offer]]:
    return [
        _offers(scene, goals_each, StableRandom(f"goals {goals_each} {i}")) for i, scene in enumerate(scenes)
    ]


def _offers(scene: Scene, goals_each: int, rng: StableRandom) -> Iterator[_Offer]:
    goals = _goals(scene, rng)
    while len(group := tuple(islice(goals, goals_each))) == goals_each:
        yield scene, group


def _goals(scene: Scene, rng: StableRandom) -> Iterator[Goal]:
    """Each goal that does not hold yet, once, made when asked for. Neighbours are on different items."""
    furniture = rng.shuffled(scene.having("container", "surface"))
    position = {name: i for i, name in enumerate(furniture)}
    others = len(furniture) - 1
    offsets = {item: rng.randint(0, others - 1) for item in scene.having("item")}
    item = None
    for lap in range(others):
        items = rng.shuffled(offsets)
        if items[0] == item:
            items.reverse()
        for item in items:
            past_parent = 1 + (offsets[item] + lap) % others
            yield item, furniture[(position[scene.parents[item]] + past_parent) % len(furniture)]


def _take_turns(decks: Sequence[Iterator[_Offer]], taken: set[Goal] | None) -> Iterator[_Offer]:
    """One offer from each scene in turn. Scenes may share names, so any `taken` goals are passed over."""
    queue = deque(decks)
    while queue:
        deck = queue.popleft()
        if offer := next((offer for offer in deck if not taken or taken.isdisjoint(offer[1])), None):
            if taken is not None:
                taken.update(offer[1])
            queue.append(deck)
            yield offer


def _fill(offers: Sequence[_Offer], count: int, rng: StableRandom) -> list[Rearrangement]:
    return [
        Rearrangement(scene, goals, rng.choice(scene.having("room")))
        for scene, goals in islice(cycle(offers), count)
    ]
