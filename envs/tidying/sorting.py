"""Sorting tasks, whose instruction names kinds of things, drawn from the word lists of `kinds.toml`."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from verbgym.envs.phrasebook import capitalise, read_phrasebook
from verbgym.envs.stable_random import StableRandom
from verbgym.envs.tidying.goals import Rearrangement
from verbgym.envs.tidying.scene import Scene

FILE = Path(__file__).with_name("kinds.toml")
COUNTS = {"train": 2000, "valid": 100, "test": 100, "unseen": 100}
TARGETS, ITEMS = (2, 5), (4, 14)
"""The least and the most in one task."""
FLOORS = ("floor", "ground", "pile")
"""The loose items lie on the first of these that names nothing else in the task."""

_SCHEMES = ["category"] * 22 + ["material", "use"] * 3 + ["colour"] * 2
_SCHEMES += ["shade", "state", "season", "size", "handling", "waste", "keeping", "diet"]
_SPLIT_OF_HASH = ["valid", "test", *["train"] * 5]
_SUBCATEGORY, _SHARED_TARGET, _REST = 0.35, 0.25, 0.1  # the shares of tasks that try for each


@dataclass(frozen=True)
class Kind:
    """A kind of things has those of its items that belong to one split."""

    labels: Sequence[str]
    items: Sequence[str]
    parts: Sequence[str]
    rivals: frozenset[str]
    """The kinds to which a reader could give one of its items: itself, its parts and those it overlaps."""


def arrange(
    origin: str, room: str, rule: str, targets: Sequence[str], placements: Mapping[str, str]
) -> Rearrangement:
    """Build the task in which each item of `placements` lies on the floor, and must go to its target."""
    floor = next(name for name in FLOORS if name not in (room, *targets, *placements))
    roles = {target: _role(target) for target in targets}
    roles |= {floor: "surface"} | dict.fromkeys(placements, "item")
    scene = Scene(
        origin=origin,
        roles=dict(sorted((roles | {room: "room"}).items())),
        rooms=dict.fromkeys(roles, room),
        parents=dict.fromkeys(placements, floor),
        opened=frozenset(name for name in targets if roles[name] == "container"),
        facing=(),
    )
    return Rearrangement(scene, tuple(sorted(placements.items())), room, rule)


@cache
def _role(target: str) -> str:
    """A target is a container if its last word is that of a known one."""
    known = {name.split()[-1] for name in read_phrasebook(FILE)["containers"]}
    return "container" if target.split()[-1] in known else "surface"


def draw_tasks(split: str, count: int) -> list[Rearrangement]:
    """Draw the first `count` tasks of a split."""
    rng = StableRandom(f"sorting {split}")
    tasks: list[Rearrangement] = []
    while len(tasks) < count:
        if task := _draw_task(split, rng, f"{split} task {len(tasks)}"):
            tasks.append(task)
    return tasks


@cache
def read_kinds(split: str) -> dict[str, dict[str, Kind]]:
    """Give, for each scheme, the kinds that have items in a split. An item's name decides its split."""
    schemes: dict[str, dict[str, Kind]] = {}
    for scheme, kinds in read_phrasebook(FILE)["kinds"].items():
        whole_of = {part: name for name, kind in kinds.items() for part in kind.get("parts", [])}
        schemes[scheme] = {}
        for name, kind in kinds.items():
            parts = kind.get("parts", [])
            items = [item for one in (name, *parts) for item in _list_items(scheme, one)]
            if items := [
                item for item in items if split == ("unseen" if "unseen" in kind else _split_of(item))
            ]:
                relatives = [name, *parts, whole_of.get(name, name)]
                heads = [name, *(other for one in relatives for other in kinds[one].get("overlaps", []))]
                rivals = {*heads, *(part for head in heads for part in kinds[head].get("parts", []))}
                schemes[scheme][name] = Kind(kind["labels"], items, parts, frozenset(rivals))
    return schemes


def _list_items(scheme: str, name: str) -> list[str]:
    book = read_phrasebook(FILE)
    kind = book["kinds"][scheme][name]
    nouns = kind.get("nouns") or book["nouns"].get(scheme, [])
    modified = (f"{modifier} {noun}" for modifier in kind.get("modifiers", []) for noun in nouns)
    return [item.lower() for item in (*kind.get("items", []), *modified)]


def _split_of(item: str) -> str:
    return _SPLIT_OF_HASH[zlib.crc32(item.encode()) % len(_SPLIT_OF_HASH)]


def _draw_task(split: str, rng: StableRandom, origin: str) -> Rearrangement | None:
    """Give None if the draw has too few kinds or items, or if its instruction names an item."""
    book = read_phrasebook(FILE)
    groups = _draw_groups(read_kinds(split)[rng.choice(_SCHEMES)], rng)
    count = min(rng.randint(*TARGETS), len(groups))
    if count < TARGETS[0]:
        return None
    groups = groups[: count + rng.chance(_SHARED_TARGET)]
    if rng.chance(_REST) and len(groups) == count and "other" not in groups[-1][0]:
        groups[-1] = rng.choice(book["clauses"]["rest"]), groups[-1][1]
    furniture = [*book["containers"], *book["surfaces"]]
    targets = [rng.choice(furniture) for _ in range(count)]

    size = rng.randint(max(ITEMS[0], len(groups)), ITEMS[1])
    homes = [targets[i % count] for i in range(len(groups))]
    turns = [*range(len(groups)), *(rng.randint(0, len(groups) - 1) for _ in range(size - len(groups)))]
    placements = {rng.choice(groups[i][1]): homes[i] for i in turns}
    labels = {
        target: [label for (label, _), home in zip(groups, homes, strict=True) if home == target]
        for target in targets
    }
    rule = _write_rule(labels, rng)
    if len(labels) < count or len(placements) < ITEMS[0] or any(item in rule.lower() for item in placements):
        return None
    return arrange(origin, rng.choice(book["rooms"]), rule, targets, placements)


def _draw_groups(kinds: Mapping[str, Kind], rng: StableRandom) -> list[tuple[str, Sequence[str]]]:
    """Draw the labels and items of distinct kinds. The first two may be a part and the rest of its whole."""
    names = rng.shuffled(kinds)
    chosen: list[str] = []
    groups: list[tuple[str, Sequence[str]]] = []
    pairs = [(part, name) for name in names for part in kinds[name].parts if part in kinds]
    if pairs and rng.chance(_SUBCATEGORY):
        part, whole = rng.choice(pairs)
        chosen += [part, whole]
        near = [one for one in kinds[whole].parts if one in kinds and _clash(kinds, one, part)]
        taken = {item for one in near for item in kinds[one].items}
        if rest := [item for item in kinds[whole].items if item not in taken]:
            others = rng.choice(read_phrasebook(FILE)["clauses"]["others"]).format(kinds[whole].labels[0])
            groups += [(rng.choice(kinds[part].labels), kinds[part].items), (others, rest)]
    for name in names:
        if len(groups) <= TARGETS[1] and not any(_clash(kinds, name, other) for other in chosen):
            chosen.append(name)
            groups.append((rng.choice(kinds[name].labels), kinds[name].items))
    return groups


def _clash(kinds: Mapping[str, Kind], first: str, second: str) -> bool:
    return first in kinds[second].rivals or second in kinds[first].rivals


def _write_rule(labels: Mapping[str, Sequence[str]], rng: StableRandom) -> str:
    """Say where each kind goes, in one command or in a clause for each target."""
    book = read_phrasebook(FILE)["clauses"]
    command, clauses = rng.choice(book["commands"]) if rng.chance(0.55) else "", []
    # "Other clothes" follows the kind that it leaves out, and "everything else" comes last.
    order = sorted(
        rng.shuffled(labels), key=lambda one: (labels[one][0] in book["rest"], "other" in labels[one][0])
    )
    for target in order:
        kinds = " and ".join(labels[target])
        at = f"{'in' if _role(target) == 'container' else 'on'} the {target}"
        plural = any(word.endswith("s") for word in kinds.split()) or " and " in kinds
        form = "{kinds} {at}" if command else rng.choice(book["whole"])
        fields = {"go": "go" if plural else "goes", "belong": "belong" if plural else "belongs"}
        clauses.append(form.format(kinds=kinds, at=at, to=at.replace(" ", "to ", 1), target=target, **fields))
    if command and rng.chance(0.2):
        text = ". ".join(f"{command} {clause}" for clause in clauses)
    elif command or rng.chance(0.3):
        last = rng.choice([" and ", ", and ", ", "])
        text = f"{command} {', '.join(clauses[:-1])}{last}{clauses[-1]}".strip()
    else:
        text = rng.choice([". ", ". ", "; "]).join(clauses)
    return capitalise(text) + "." * rng.chance(0.8)
