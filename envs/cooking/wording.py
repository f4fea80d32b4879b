"""Writes a game's recipe as a person might, from the phrasings of `wordings.toml`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from verbgym.envs.cooking.game import VERB_FOR, Game
from verbgym.envs.phrasebook import capitalise, read_phrasebook
from verbgym.envs.stable_random import StableRandom

FILE = Path(__file__).with_name("wordings.toml")

_VERBS = {**VERB_FOR, "fried": "fry", "roasted": "roast", "grilled": "grill"}
_PREFACE = "Gather all following ingredients and follow the directions to prepare this tasty meal."
_PLAIN = 0.05  # the share of training recipes that stay as TextWorld wrote them
_LITERAL_VERB, _LITERAL_NAME = 0.15, 0.3
_CASES = [*[capitalise] * 15, *[str.lower] * 4, str.upper]

_STEP = re.compile(r"(\w+ly |)(?!let )([\w-]+) \{\}(?!.* (?:and|to get) )(.*)")  # one verb, to inflect
# fmt: off
_DOUBLING = ("char", "chop", "cut", "drop", "flip", "pop", "prep", "put", "run", "set", "shut", "split",
             "stir", "tip")
_PARTICIPLES = {"break": "broken", "give": "given", "hew": "hewn", "lay": "laid", "leave": "left",
                "shake": "shaken", "slide": "slid", "stick": "stuck", "throw": "thrown",
                **{verb: verb for verb in ("cut", "put", "run", "set", "shut", "split", "spread")}}
# fmt: on


def reword(games: Sequence[Game], split: str) -> list[Game]:
    """Give each game a recipe in the split's phrasings. A text that is not TextWorld's own stays as it is."""
    return [
        replace(game, recipe=_Writer(game, split, i).recipe()) if game.recipe == plain_recipe(game) else game
        for i, game in enumerate(games)
    ]


def plain_recipe(game: Game) -> str:
    """Write the recipe as TextWorld does."""
    names = [name for name, _, _ in game.ingredients]
    steps = [
        f"{_VERBS[state]} the {name}"
        for name, cooking, cut in game.ingredients
        for state in (cut, cooking)
        if state in _VERBS
    ]
    return " ".join(
        ["Recipe #1 ---------", _PREFACE, "Ingredients:", *names, "Directions:", *steps, "prepare meal"]
    )


class _Writer:
    def __init__(self, game: Game, split: str, index: int) -> None:
        self.game, self.book, self.rng = game, read_phrasebook(FILE), StableRandom(f"wording {split} {index}")
        self.split = "test" if split == "unseen" else split

    def recipe(self) -> str:
        rng = self.rng
        if self.split == "train" and rng.chance(_PLAIN):
            return self.game.recipe
        parts = [self._draw("sentences", "opening")] if rng.chance(0.4) else []
        parts += [self._sentence(*ingredient) for ingredient in rng.shuffled(self.game.ingredients)]
        parts += [self._draw("sentences", "closing")] if rng.chance(0.6) else []
        text = rng.choice(_CASES)(" ".join(parts))
        return text.rstrip(".") if rng.chance(0.15) else text

    def _draw(self, table: str, key: str, literal: str = "", share: float = 0) -> str:
        options = self.book[table].get(key, {}).get(self.split)
        return literal if not options or self.rng.chance(share) else self.rng.choice(options)

    def _sentence(self, name: str, cooking: str, cut: str) -> str:
        states = [state for state in (cut, cooking) if state in _VERBS]
        states = states[::-1] if self.rng.chance(0.3) else states
        steps = [self._draw("steps", state, f"{_VERBS[state]} {{}}", _LITERAL_VERB) for state in states]
        food = f"the {self._name(name)}"
        fields = {"food": food}
        for letter, step, subject in zip("ab", steps, [food, "it"], strict=False):
            fields |= {f"{letter}{form}": text.format(subject) for form, text in _forms(step).items()}
            fields |= {f"{letter}_it": step.format("it"), f"{letter}_named": step.format(food)}
        while True:
            try:
                return self._draw("sentences", ["none", "one", "two"][len(steps)]).format_map(fields)
            except KeyError:  # the sentence needs a form that this step lacks
                continue

    def _name(self, name: str) -> str:
        """The colour is left out only where the game has no other food of the kind."""
        colour, _, kind = name.partition(" ")
        if colour not in self.book["colours"]:
            colour, kind = "", name
        if kind not in self.book["kinds"] or self.rng.chance(_LITERAL_NAME):
            return name
        noun = self._draw("kinds", kind, kind, 0.3 if colour else 0)
        alone = not any(other != name and other.endswith(kind) for other in self.game.traits)
        if not colour or (alone and self.rng.chance(0.6)):
            return noun
        return f"{self._draw('colours', colour, colour, 0 if noun == kind else 0.4)} {noun}"


@cache
def _forms(step: str) -> dict[str, str]:
    """The imperative and, of a step with a single verb, the gerund and the participle."""
    if not (parts := _STEP.fullmatch(step)):
        return {"": step}
    adverb, verb, rest = parts.groups()
    stem = verb + verb[-1] if verb in _DOUBLING else re.sub("(?<!saut)e$", "", verb)
    done = _PARTICIPLES.get(verb) or re.sub("fry$", "fri", stem) + "ed"
    return {"": step, "_ing": f"{adverb}{stem}ing {{}}{rest}", "_done": f"{adverb}{done}{rest}"}
