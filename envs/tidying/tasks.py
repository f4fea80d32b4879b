"""From rearrangements to the arrays that the rules play."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from verbgym.envs.text.tasks import Task, TaskSet, content_key, pack_splits
from verbgym.envs.text.vocabulary import FULL_STOP, Vocabulary, split_symbols
from verbgym.envs.tidying import rules
from verbgym.envs.tidying.goals import Rearrangement, scene_key
from verbgym.envs.tidying.scene import CHARACTER, Scene

_BITS = {trait: 1 << bit for bit, trait in enumerate(rules.TRAITS)}
_GOAL_POINTS = rules.REACH_POINTS + rules.GRAB_POINTS + rules.PLACE_POINTS


def pack_rearrangements(
    scenes: Sequence[Scene], splits: Mapping[str, Sequence[Rearrangement]], absent: Mapping[str, str]
) -> dict[str, TaskSet]:
    """Turn the goals of each split into tasks with one vocabulary. `absent` is that of `pack_splits`."""
    texts = {split: [_instruction(one) for one in own] for split, own in splits.items()}
    symbols = {name for scene in scenes for name in scene.roles}
    symbols |= {symbol for own in texts.values() for text in own for symbol in text}
    vocabulary = Vocabulary.build([*rules.SYMBOLS, "put", "into", "/", FULL_STOP], symbols, rules.RELATIONS)
    layouts = {scene.origin: _Layout(scene, vocabulary) for scene in scenes}
    tasks = {
        split: [
            layouts[one.scene.origin].task(one, text) for one, text in zip(own, texts[split], strict=True)
        ]
        for split, own in splits.items()
    }
    return pack_splits(tasks, vocabulary, absent=absent)


class _Layout:
    """What the tasks of one scene share."""

    def __init__(self, scene: Scene, vocabulary: Vocabulary) -> None:
        self.scene, self.ids = scene, vocabulary.ids
        self.index = {name: i for i, name in enumerate([CHARACTER, *scene.roles])}
        character = (0, self.ids[CHARACTER], 0, rules.NOWHERE, rules.NOWHERE, 0)
        edges = [(rules.GAZE, 0, 0, self.index[start], self.index[end], 0) for start, end in scene.facing]
        self.world = np.array([character, *map(self._record, scene.roles), *edges], rules.THING)
        self.bounds = most_triplets(scene), most_actions(scene)
        self.key = scene_key(scene)

    def _record(self, name: str) -> tuple[int, ...]:
        scene = self.scene
        shut = scene.roles[name] == "container" and name not in scene.opened
        traits = _BITS[scene.roles[name]] | (rules.SHUT if shut else 0)
        place = self.index[scene.parents[name]] if name in scene.parents else rules.NOWHERE
        return traits, self.ids[name], self.ids[scene.rooms.get(name, name)], place, rules.NOWHERE, 0

    def task(self, rearrangement: Rearrangement, instruction: Sequence[str]) -> Task:
        start, goals = self.world.copy(), rearrangement.goals
        start["room"][rules.CHARACTER] = self.ids[rearrangement.start_room]
        for item, target in goals:
            start["target"][self.index[item]] = self.index[target]
        if rearrangement.rule:
            start["traits"][rules.CHARACTER] |= rules.SORTER
            start["traits"][self.index[self.scene.parents[item]]] |= rules.FLOOR
        points = len(goals) * (1 if rearrangement.rule else _GOAL_POINTS)
        key = f"{self.key}/{content_key(sorted(goals), rearrangement.rule)}"
        return Task(start, instruction, points, *self.bounds, rearrangement, key)


def _instruction(rearrangement: Rearrangement) -> list[str]:
    if rearrangement.rule:
        return split_symbols(rearrangement.rule, rearrangement.scene.rooms)
    sentences = [["put", item, "into", "/", "on", target, FULL_STOP] for item, target in rearrangement.goals]
    return [symbol for sentence in sentences for symbol in sentence][:-1]


def most_triplets(scene: Scene) -> int:
    """Return the most triplets that any state has, however long the episode.

    An item has four triplets whether it is held (room, `holds`, `close` both ways) or not (room, parent,
    `close` both ways). Only the character's furniture and the items there add to that: two each, for being
    close to it. An item that was not there from the start was carried there, and lost its `facing` edges.
    """
    items = scene.parents
    at_start = 1 + len(scene.rooms) + len(scene.having("container")) + 3 * len(items) + len(scene.facing)
    gazes = Counter(start for start, end in scene.facing if end not in items)
    losses = {item: min(2, gazes[item]) for item in items}  # one that would lose more stays where it is
    spared: Counter[str] = Counter()
    for item, parent in items.items():
        spared[parent] += losses[item]
    return at_start + 2 + 2 * len(items) - sum(losses.values()) + max(spared.values())


def most_actions(scene: Scene) -> int:
    """Return the most commands that any state offers.

    That is with free hands at an open container that has every item: each walk, each grab, and `close`.

    Taking an item in hand trades its walk and its grab for one put.
    """
    walks = len(scene.having("room", "container", "surface", "item"))
    return walks + len(scene.parents) + bool(scene.having("container"))
