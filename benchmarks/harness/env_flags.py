"""The env's own arguments, as flags of a command."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.harness.catalog import absolute_paths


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
        return {name: absolute_paths(name, value) for name, value in vars(self).items() if value is not None}

    def applied_to(self, config: RunConfig, env: str | None, split: str | None) -> RunConfig:
        """A run's env with these flags. Its own tasks stay, unless the flags or another id name others."""
        env, options = env or config.env, self.options()
        tasks = {"games", "scenes", "train_games"}
        dropped = set(vars(self)) if env != config.env else tasks if tasks & set(options) else set()
        if split != "train":  # no other split depends on it, and generating the games takes seconds
            dropped |= {"train_games"}
        kept = {name: value for name, value in config.env_options.items() if name not in dropped}
        return replace(config, env=env, env_options=kept | options)
