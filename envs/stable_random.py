"""Random draws that stay the same on every machine."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


class StableRandom:
    """This generator uses only `Random.random`, the one stream that later Pythons promise to keep."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        """Draw True with this probability."""
        return self._random() < probability

    def randint(self, least: int, most: int) -> int:
        """Draw a whole number from `least` to `most`, both included."""
        return least + int(self._random() * (most - least + 1))

    def choice(self, options: Sequence[T]) -> T:
        """Draw one of the options."""
        return options[self.randint(0, len(options) - 1)]

    def shuffled(self, options: Iterable[T]) -> list[T]:
        """List the options in a random order."""
        return sorted(options, key=lambda _: self._random())
