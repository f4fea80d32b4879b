"""Plays the compiled game in TextWorld.

TextWorld reads the score and the ending from the game. Its facts and commands come from a tracker, a second
model of the world, which we mend in the few places where it parts from the game.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from verbgym.envs.cooking.compiler import story_file
from verbgym.envs.cooking.game import HEAT_FOR, PLAYER, Game
from verbgym.envs.cooking.generator import TEXTWORLD_LOCK, textworld
from verbgym.envs.cooking.rules import DIRECTIONS, STATES
from verbgym.envs.cooking.tasks import thing_order
from verbgym.envs.text.domain import Triplet
from verbgym.envs.text.kernels import LOST, PLAYING, WON
from verbgym.envs.text.vocabulary import split_symbols

_PLACES = ("at", "in", "on")
_BEARINGS = tuple(f"{direction}_of" for direction in DIRECTIONS)
_RANKS = {predicate: rank for rank, predicate in enumerate([*_PLACES, *STATES, *_BEARINGS])}
_SCREEN_PARTS = re.compile(r"^(?:[ _|\\/$>]+|>.*|Would you like to RESTART.*)$", re.MULTILINE)


class TextWorldPlayer:
    """This player runs one episode in TextWorld's compiled game, and corrects its tracker."""

    def __init__(self, game: Game) -> None:
        path = story_file(game)
        with TEXTWORLD_LOCK:
            self._env = textworld.start(str(path), textworld.EnvInfos(last_action=True))
        state = self._env.reset()
        self._game, self._score, self._printed = game, 0, state.feedback
        self._tracker = state["_game_progression"]
        self._speller = textworld.generator.inform7.Inform7Game(state["game"])
        self._names = {key: info.name for key, info in state["game"].infos.items()}
        self._names |= {"P": PLAYER, "I": PLAYER}
        self._order = {name: i for i, name in enumerate(thing_order(game))}

    def play(self, command: str) -> tuple[int, int]:
        slots = len({fact for fact in self._slot_facts() if fact.name == "used"})
        state, score, _ = self._env.step(command)
        gain, self._score, self._printed = score - self._score, score, state.feedback
        if "You drink" in state.feedback:  # the tracker does not hear of it
            self._tracker.update(self._valid_actions()[command])
        if command == "prepare meal" and gain:
            self._use_up_ingredients(slots)
        if self._game.hands_never_empty():
            self._set_used_slots(len(self._held()))
        return gain, WON if state["won"] else LOST if state["lost"] else PLAYING

    @property
    def prose(self) -> str:
        """Return the game's last text, without its banner, status line or offer to restart."""
        return re.sub(r"\n{3,}", "\n\n", _SCREEN_PARTS.sub("", self._printed)).strip()

    def triplets(self) -> Sequence[Triplet]:
        return [(a.lower(), b.lower(), relation) for *_, a, b, relation in sorted(self._ranked_triplets())]

    def actions(self) -> Sequence[Sequence[str]]:
        listed = {*self._valid_actions(), "inventory"}  # older games obey it, but do not list it
        commands = (split_symbols(command, self._order) for command in sorted(listed))
        return [[symbol.lower() for symbol in command] for command in commands]

    def close(self) -> None:
        self._env.close()

    def _valid_actions(self) -> dict[str, Any]:
        actions = self._tracker.valid_actions
        return dict(zip(self._speller.gen_commands_from_actions(actions), actions, strict=True))

    def _ranked_triplets(self) -> Iterator[tuple[int, int, str, str, str]]:
        facts = [(fact.name, [self._names[key] for key in fact.names]) for fact in self._tracker.state.facts]
        doors = {(names[0], names[2]): names[1] for predicate, names in facts if predicate == "link"}
        for predicate, (subject, *others) in facts:
            if predicate not in _RANKS or subject not in self._order:
                continue
            if predicate in HEAT_FOR and ("burned", [subject]) in facts:
                continue
            if predicate in STATES:
                owner, triplet = subject, (subject, predicate, "is")
            elif predicate in _PLACES:
                owner, triplet = subject, (subject, others[0], predicate)
            else:
                owner, triplet = others[0], (doors.get((others[0], subject), subject), others[0], predicate)
            yield self._order[owner], _RANKS[predicate], *triplet

    def _held(self) -> list[Any]:
        return [fact for fact in self._tracker.state.facts if fact.name == "in" and fact.names[1] == "I"]

    def _slot_facts(self) -> list[Any]:
        return [fact for fact in self._tracker.state.facts if fact.types == ("slot",)]

    def _use_up_ingredients(self, slots: int) -> None:
        """With `--drop` the tracker may leave ingredients in hand, or a slot both free and used."""
        foods = [name for name, _, _ in self._game.ingredients]
        self._replace([fact for fact in self._held() if self._names[fact.names[0]] in foods], [])
        self._set_used_slots(max(slots - len(foods) + 1, min(slots, 1)))

    def _set_used_slots(self, count: int) -> None:
        old = self._slot_facts()
        slots = enumerate(sorted({fact.arguments for fact in old}))
        self._replace(
            old, [textworld.logic.Proposition("used" if i < count else "free", s) for i, s in slots]
        )

    def _replace(self, old: list[Any], new: list[Any]) -> None:
        self._tracker.update(textworld.logic.Action("mend", old, new))
