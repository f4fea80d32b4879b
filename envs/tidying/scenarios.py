"""Sorting tasks from files in the layout of TidyBot's benchmark (Wu et al., 2023)."""

from functools import lru_cache
from typing import Any

from verbgym.envs.errors import require_extra
from verbgym.envs.files import blaming, read_bytes
from verbgym.envs.task_files import find_files
from verbgym.envs.tidying.goals import Rearrangement
from verbgym.envs.tidying.rules import SYMBOLS
from verbgym.envs.tidying.sorting import FLOORS, arrange

MAX_BYTES = 2**20
MAX_SCENARIOS = 5000  # in one file
MAX_ITEMS = MAX_TARGETS = 28
"""An item takes four steps, so the level's step limit has room for no more."""
MAX_NAME, MAX_RULE = 60, 2000  # characters


def read_scenarios(paths: Any) -> list[Rearrangement]:
    """Read the scenarios of a YAML file, a folder or a list of those, in their order.

    Raises:
        InputError: A scenario cannot be played. The message names its file, its number and the cause.
    """
    require_extra("cli", "yaml")
    tasks = []
    for path in dict.fromkeys(find_files("scenarios", paths, (".yml", ".yaml"))):
        with blaming(path):
            scenarios = _parse(read_bytes(path, MAX_BYTES))
            if not isinstance(scenarios, list) or not 1 <= len(scenarios) <= MAX_SCENARIOS:
                raise ValueError(f"it is not a list of 1 to {MAX_SCENARIOS:,} scenarios")
        for number, scenario in enumerate(scenarios, 1):
            with blaming(origin := f"{path}: scenario {number}"):
                tasks.append(_task(scenario, origin))
    return tasks


@lru_cache(maxsize=4)  # a run makes several envs, and PyYAML is slow
def _parse(data: bytes) -> Any:
    import yaml  # type: ignore[import-untyped]

    class Loader(yaml.SafeLoader):
        def flatten_mapping(self, node: Any) -> None:
            """Keep each merged entry once, or a few lines of nested merges would fill the memory."""
            super().flatten_mapping(node)
            node.value = list(dict.fromkeys(reversed(node.value)))[::-1]

    try:
        return yaml.load(data, Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {error}") from None


def _task(scenario: Any, origin: str) -> Rearrangement:
    if not isinstance(scenario, dict):
        raise ValueError("it has no keys, such as annotator_notes")
    rule = scenario.get("annotator_notes")
    if not isinstance(rule, str) or not rule.strip():
        raise ValueError("it has no rule: annotator_notes must say in words where things go")
    if len(rule) > MAX_RULE:
        raise ValueError(f"its rule is over the limit of {MAX_RULE:,} characters")
    room = _name(scenario.get("room") or "room")
    targets = list(dict.fromkeys(map(_name, _entries(scenario, "receptacles", MAX_TARGETS))))
    placements: dict[str, str] = {}
    for key in ("seen_placements", "unseen_placements"):
        for pair in _entries(scenario, key, MAX_ITEMS):
            if not isinstance(pair, list) or len(pair) != 2:
                raise ValueError(f"each of its {key} must be a pair: [item, receptacle]")
            item, target = map(_name, pair)
            if target not in targets:
                raise ValueError(f"it places {item!r} on {target!r}, which is not among its receptacles")
            if placements.setdefault(item, target) != target:
                raise ValueError(f"it places {item!r} on both {placements[item]!r} and {target!r}")
    if not 1 <= len(placements) <= MAX_ITEMS:
        raise ValueError(f"it must place 1 to {MAX_ITEMS} items, and places {len(placements)}")
    names = [room, *targets, *placements]
    for name in names:
        if names.count(name) > 1 or name in SYMBOLS or name == FLOORS[-1]:
            raise ValueError(f"{name!r} names two things in it, or is a word of the game")
    return arrange(origin, room, " ".join(rule.split()), targets, placements)


def _entries(scenario: dict[Any, Any], key: str, most: int) -> list[Any]:
    entries = scenario.get(key) or []
    if not isinstance(entries, list) or len(entries) > most:
        raise ValueError(f"its {key} must be a list of at most {most}")
    return entries


def _name(value: Any) -> str:
    if not isinstance(value, str):
        shown = type(value).__name__ if isinstance(value, list | dict | set) else repr(value)
        raise ValueError(f"a name must be text, and YAML reads one as {shown}; put it in quotes")
    if len(value) > MAX_NAME or not (name := " ".join(value.lower().split())) or not name.isprintable():
        raise ValueError(f"{value[: MAX_NAME + 1]!r} is not a name of 1 to {MAX_NAME} printable characters")
    return name
