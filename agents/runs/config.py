"""Everything that decides a run's result."""

import pkgutil
from dataclasses import asdict, dataclass
from typing import Any

from verbgym.agents.protocol import Agent
from verbgym.agents.settings import Settings
from verbgym.envs.errors import InputError, MissingExtraError, check_choice


@dataclass(frozen=True)
class RunConfig:
    agent: str
    """As the user names it: `mipo`, or `module:Class`."""
    agent_class: str
    """Where its class is, as `module:Class`."""
    env: str
    env_options: dict[str, Any]
    """Keyword arguments of `gym.make`, apart from the split."""
    preset: str
    seed: int
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        check_seed(self.seed)

    def make_settings(self, kind: type[Settings]) -> Settings:
        for name in self.settings:
            check_choice(f"setting of {self.agent}", name, kind.__dataclass_fields__)
        return kind(**self.settings)

    def make_agent(self, env: Any, device: str = "cpu", seed: int | None = None) -> Agent:
        agent_class = find_agent_class(self.agent_class)
        settings = self.make_settings(agent_class.settings_type)
        return agent_class(settings, env, self.seed if seed is None else seed, device)

    def differences(self, other: "RunConfig") -> list[str]:
        """Each as `name: own value, not the other's`."""
        own, theirs = self._flat(), other._flat()
        names = ["agent"] if self.agent != other.agent else own | theirs
        return [f"{n} {own.get(n)}, not {theirs.get(n)}" for n in names if own.get(n) != theirs.get(n)]

    def _flat(self) -> dict[str, Any]:
        flat = asdict(self)
        options, settings = flat.pop("env_options"), flat.pop("settings")
        return flat | {f"env option {name}": value for name, value in options.items()} | settings


def check_seed(seed: int | None) -> None:
    if seed is not None and seed < 0:
        raise InputError(f"a seed cannot be negative, and this one is {seed}")


def find_agent_class(path: str) -> type[Agent]:
    try:
        found = pkgutil.resolve_name(path)
    except MissingExtraError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the agent {path}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"{path} is not a subclass of verbgym.agents.Agent")
    return found
