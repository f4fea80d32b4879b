"""The env's own arguments, as flags of a command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class EnvFlags:
    games: list[Path] | None = None
    """Cooking: your own games (folders or files) in place of the level's."""
    scenes: list[Path] | None = None
    """Tidying: your own VirtualHome scene graphs (folders or files) in place of the generated ones."""
    train_games: int | None = None
    """How many tasks the train split has. Beyond the usual 100, new ones are generated."""
    reward: Literal["dense", "sparse"] | None = None
    """`sparse` pays 1 on success and nothing else. Scores are always in points."""

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}
