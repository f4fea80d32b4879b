"""The Explore level: cooking's rules, with a graph that also tells of a read cookbook and of full hands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from verbgym.envs.cooking import rules
from verbgym.envs.cooking.expert import expert, toward
from verbgym.envs.cooking.game import PLAYER, Game
from verbgym.envs.cooking.tasks import pack_games
from verbgym.envs.errors import InputError
from verbgym.envs.text.domain import Player, Triplet, Unread
from verbgym.envs.text.kernels import PLAYING, Rules, World, rule, write
from verbgym.envs.text.sight import UNEXPLORED
from verbgym.envs.text.tasks import TaskSet

UNREAD = Unread(
    instruction=("your", "goal", "is:", "find", "and", "examine", "the", "cookbook"),
    until="read",
    withheld="prepare",  # TextWorld lists it once the first ingredient is held, and so gives that away
)
SYMBOLS = (*rules.SYMBOLS, "cookbook", "read", "full", UNEXPLORED, *UNREAD.instruction)
COOKBOOK, READ, FULL = map(SYMBOLS.index, ["cookbook", "read", "full"])
HAS_READ = 1 << len(rules.TRAITS)  # one more trait, of the player

_READING = "examine cookbook"
_IS_READ, _HANDS_FULL = ("cookbook", "read", "is"), (PLAYER, "full", "is")


@rule
def play(world: World, action: np.ndarray) -> tuple[int, int]:
    """Run a cooking command, and note when the cookbook is read."""
    if action[0] == rules.EXAMINE and action[1] == COOKBOOK:
        world[rules.PLAYER]["traits"] |= HAS_READ
        return 0, PLAYING
    return rules.play(world, action)


@rule
def list_triplets(world: World, rows: np.ndarray) -> int:
    """Write cooking's triplets and those that this level adds, and return their number."""
    n, player = rules.list_triplets(world, rows), world[rules.PLAYER]
    if player["traits"] & HAS_READ:
        n = write(rows, n, COOKBOOK, READ, rules.IS)
    if rules.hands_are_full(world):
        n = write(rows, n, player["name"], FULL, rules.IS)
    return n


RULES = Rules(play, list_triplets, rules.list_actions)


def pack_explored(
    splits: Mapping[str, Sequence[Game]], absent: Mapping[str, str] | None = None
) -> dict[str, TaskSet]:
    """Turn games into tasks as `pack_games` does, with room for all that this level adds."""
    for split, games in splits.items():
        for number, game in enumerate(games):
            if "portable" not in game.traits.get("cookbook", ()) or "cookbook" not in game.places:
                raise InputError(f"game {number} of {split} has no cookbook, so its recipe cannot be read")

    def widen(tasks: TaskSet) -> TaskSet:
        lacking = max(len(UNREAD.instruction) - tasks.instructions.shape[1], 0)
        instructions = np.pad(tasks.instructions, [(0, 0), (0, lacking)])
        return replace(tasks, instructions=instructions, max_triplets=tasks.max_triplets + 2)

    packed = pack_games(splits, absent, SYMBOLS, tight=True)
    return {split: widen(tasks) for split, tasks in packed.items()}


def reading_expert(game: Game, triplets: Sequence[Triplet], actions: Sequence[str]) -> str:
    """Read the cookbook first, and then cook. TextWorld offers no command to examine what is held."""
    if _IS_READ in triplets:
        return expert(game, triplets, actions)
    if ("cookbook", PLAYER, "in") in triplets:
        return "drop cookbook" if "drop cookbook" in actions else expert(game, triplets, actions)
    return _READING if _READING in actions else toward("cookbook", game, triplets)


class ExploringPlayer:
    """This player adds the level's own facts to those of the compiled game."""

    def __init__(self, player: Player, game: Game) -> None:
        self._player, self._capacity, self._has_read = player, game.capacity, False
        self.actions, self.close = player.actions, player.close

    def play(self, command: str) -> tuple[int, int]:
        self._has_read |= command == _READING
        return self._player.play(command)

    @property
    def prose(self) -> str:
        return self._player.prose

    def triplets(self) -> Sequence[Triplet]:
        facts = self._player.triplets()
        is_full = sum(holder == PLAYER for _, holder, _ in facts) >= self._capacity
        return [*facts, *[_IS_READ] * self._has_read, *[_HANDS_FULL] * is_full]
