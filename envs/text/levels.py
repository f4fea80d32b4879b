"""Several levels of one domain, played as one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from verbgym.envs.errors import check_choice

Source = TypeVar("Source")


def list_levels(level: str, extra_levels: Any, known: Collection[str]) -> tuple[str, ...]:
    """Return the id's level, and then each of `extra_levels`, which is a name or a list of names, once."""
    extra = extra_levels if isinstance(extra_levels, list | tuple) else [extra_levels or level]
    for name in extra:
        check_choice("level", name, known)
    return tuple(dict.fromkeys([level, *extra]))


def join_levels(levels: Sequence[Mapping[str, Sequence[Source]]]) -> dict[str, list[Source]]:
    """Give each split the tasks that it has in any of the levels."""
    return {split: [task for level in levels for task in level[split]] for split in levels[0]}
