"""Sorts groups into sections that can be compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from verbgym.agents.runs.config import RunConfig
from verbgym.benchmarks.report.labels import (
    Speller,
    Variant,
    level,
    make_variants,
    natural,
    preset_of,
    sort_into,
)
from verbgym.benchmarks.report.papers import AGENT_ORDER
from verbgym.benchmarks.report.runs import Group


@dataclass(frozen=True)
class Section:
    """A section has the levels of one kind of env, with one preset, set of `options` and budget on each.

    Args:
        options: The env's arguments and wrappers.
        budget: It is given if the folder has other budgets on these envs.
    """

    name: str
    preset: str
    options: tuple[str, ...]
    budget: str | None
    variants: list[Variant]
    footnotes: tuple[str, ...]

    @property
    def title(self) -> str:
        """Return the section's heading."""
        return ", ".join(filter(None, [self.name, f"preset {self.preset}", *self.options, self.budget]))

    @property
    def groups(self) -> list[Group]:
        """Return the groups of all its rows."""
        return [group for variant in self.variants for group in variant.groups.values()]

    @property
    def envs(self) -> list[str]:
        """Return the ids of its envs, in order."""
        return sort_names(group.config.env for group in self.groups)

    @property
    def scored_in_points(self) -> bool:
        """Tell whether its measure is the points on each split, and not the successes in training."""
        return self.groups[0].config.description.family.measure == "points"

    @property
    def counts_successes(self) -> bool:
        """Tell whether only a success pays, which is the setting of LEARN."""
        return not self.scored_in_points or self.groups[0].config.env_options.get("reward") == "sparse"

    def column(self, env: str) -> str:
        """Return the heading of an env: its level, or such words as `your games`."""
        config = self.groups[0].config
        own = {
            name: one for name, one in config.description.family.options.items() if name in config.env_options
        }
        files = [name for name, option in own.items() if option.suffixes]
        for name in [*files, *(name.partition(".")[0] for name in config.files)]:
            if name in config.env_options:
                return f"your {name}" + (f", with the id {env}" if self.envs[1:] else "")
        more = [config.env_options[name] for name, one in own.items() if one.tasks and one.type == list[str]]
        return "+".join(map(str, [level(env), *chain(*(x if type(x) is list else [x] for x in more))]))


def make_sections(groups: list[Group]) -> list[Section]:
    """Return the sections, with those that are scored in points first."""
    spell, sections = Speller(), []

    def heading(group: Group) -> tuple[Any, ...]:
        config, family = group.config, group.config.description.family
        # An option that a setting decides, or that leaves the task as it is, tells rows apart instead.
        usual = preset_of(config)[1] | config.settings
        usual |= {
            k: config.env_options.get(k) for k, o in family.options.items() if o.replicate or o.names_row
        }
        options = {
            name: value
            for name, value in config.description.unusual_options.items()
            if usual.get(name, ...) != value
        }
        spelt = spell(config, options | ({"wrappers": config.wrappers} if config.wrappers else {}))
        return family.measure, config.env.partition("-")[0], config.preset, tuple(sorted(spelt.values()))

    def rank(agent: list[Group]) -> tuple[Any, ...]:
        name = agent[0].config.agent
        return not agent[0].learns, [*AGENT_ORDER, name].index(name), name

    for (_, name, preset, options), members in sorted(sort_into(groups, heading).items(), key=lambda x: x[0]):
        for budget, part in _split_by_budget(members):
            agents = sorted(sort_into(part, lambda group: group.config.agent).values(), key=rank)
            rows, footnotes = zip(
                *(make_variants(own[0].config.agent, own, spell) for own in agents), strict=True
            )
            sections.append(Section(name, preset, options, budget, [*chain(*rows)], footnotes))
    return sections


def sort_names(names: Iterable[str]) -> list[str]:
    """Return the distinct names, in their natural order."""
    return sorted(set(names), key=natural)


def describe_budget(config: RunConfig) -> str:
    """Return the budget in words, such as `80,000 steps`."""
    unit = "steps" if config.settings.get("steps") else "episodes"
    count = config.settings.get(unit)
    return f"{count:,} {unit}" if isinstance(count, int) else f"{count} {unit}"


def _split_by_budget(groups: list[Group]) -> list[tuple[str | None, list[Group]]]:
    budgets = {(group.config.env, describe_budget(group.config)) for group in groups if group.learns}
    if len(budgets) == len(trained_on := dict(budgets)):
        return [(None, groups)]

    def belongs(group: Group, budget: str) -> bool:
        if group.learns:
            return describe_budget(group.config) == budget
        return (group.config.env, budget) in budgets or group.config.env not in trained_on

    return [(one, [g for g in groups if belongs(g, one)]) for one in sort_names(b for _, b in budgets)]
