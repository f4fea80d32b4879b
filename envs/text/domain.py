"""What a text domain must provide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from verbgym.envs.text.kernels import Rules
from verbgym.envs.text.tasks import TaskSet

Triplet = tuple[str, str, str]


class Player(Protocol):
    """A player runs one episode of one task in the original engine."""

    @property
    def prose(self) -> str:
        """Return what the engine last printed. Not every engine has text."""

    def play(self, command: str) -> tuple[int, int]:
        """Run an available command. Return the points gained and PLAYING, WON or LOST."""

    def triplets(self) -> Sequence[Triplet]:
        """Return the facts of the world, in the order that our rules list them."""

    def actions(self) -> Sequence[Sequence[str]]:
        """Return the symbols of each available command, sorted by the command's text."""

    def close(self) -> None:
        """Release the engine."""


@dataclass(frozen=True)
class Relations:
    """These say which of a domain's triplets place things. Pictures and partial observation read them."""

    within: tuple[str, ...]
    """The relations whose subject lies in or on their object."""
    bearings: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The relations whose subject is the room or door next to a room, each with its step east and south."""
    holds: str | None = None
    """The relation whose subject carries its object."""
    near: str | None = None
    """The relation from the agent to what is within its reach."""
    open: str = "open"
    closed: str = "closed"
    """The two states of containers and doors. A closed one hides what is in it, or bars the way."""


@dataclass(frozen=True)
class Unread:
    """This instruction is written somewhere in the world, and under partial observation it must be read."""

    instruction: tuple[str, ...]
    """The symbols that are shown in its place."""
    until: str
    """The state whose first triplet reveals it."""
    withheld: str
    """The verb that is not offered before then."""


@dataclass(frozen=True)
class Domain:
    """A domain bundles the tasks, the rules, the expert and the original engine of one kind of game."""

    load_tasks: Callable[..., Mapping[str, TaskSet]]
    """From a level and the domain's own keyword arguments, the splits. Unsplit tasks are all `train`."""
    rules: Rules
    relations: Relations
    action_length: int
    """K, the most symbols in one command."""
    expert: Callable[[Any, Sequence[Triplet], Sequence[str]], str]
    """From a task's source, the triplets and the available commands, a command on the way to a win."""
    upstream: str
    """The value of `backend=` that selects the upstream engine."""
    load_upstream: Callable[[], Callable[[Any], Player]]
    """Imports the upstream engine. The result starts a `Player` on a task's source."""
    observability: str = "full"
    """The default of the env's argument."""
    unread: Unread | None = None
    verbs: tuple[str, ...] = ()
    """The first words of all commands, by which a prompt tells an unavailable command from other text."""
    refusable: tuple[str, ...] = ()
    """The verbs of the commands that may be listed although the game will refuse them."""
