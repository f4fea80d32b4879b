"""A graph and its commands as short lines for a person to read."""

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from verbgym.envs.files import printable
from verbgym.envs.text.floor_plan import FloorPlan
from verbgym.envs.text.sight import UNEXPLORED


def say(text: str | Table, style: str | None = None) -> None:
    """Print to the terminal. A game's own text is never read as markup or as control codes."""
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(printable(text) if isinstance(text, str) else text, style=style)


def describe(plan: FloorPlan, everywhere: bool = False) -> str:
    """Describe the agent's room, or every room, and then what the agent holds."""
    here, held = plan.holders[plan.agent], plan.things(plan.agent)
    rooms = [*(room for room in plan.rooms if everywhere and room != here), here]
    lines = [line for room in rooms for line in _room(plan, room, room == here)]
    states = "".join(f" ({state})" for state in plan.states[plan.agent])
    lines.append(f"You hold{states}: {_names(plan, held) or 'nothing'}")
    if near := [thing for thing in plan.ties[plan.relations.near or ""] if thing not in held]:
        lines.append(f"You are close to: {', '.join(near)}")
    return "\n".join(lines)


def _room(plan: FloorPlan, room: str, is_here: bool) -> list[str]:
    things = plan.things(room)
    lines = [f"{room} (you are here)" if is_here else room]
    lines += [
        f"  {_names(plan, [one])}: {_names(plan, plan.things(one))}" for one in things if plan.things(one)
    ]
    if bare := [thing for thing in things if not plan.things(thing)]:
        lines.append(f"  {_names(plan, bare)}")
    exits = [
        f"{direction}: {_names(plan, [name for name in (beyond, UNEXPLORED * is_new) if name])}"
        for direction, beyond, is_new in plan.signposts(room)
    ]
    return [*lines, f"  {'; '.join(exits)}"] if exits else lines


def _names(plan: FloorPlan, things: Sequence[str]) -> str:
    states = plan.states
    return ", ".join(f"{thing} ({', '.join(states[thing])})" if states[thing] else thing for thing in things)


def list_commands(commands: Sequence[str]) -> str:
    """List the commands, with one line for each verb."""
    by_verb = defaultdict(list)
    for command in commands:
        verb, _, rest = command.partition(" ")
        by_verb[verb].append(rest)
    return "\n".join(f"  {verb} {' | '.join(rests)}".rstrip() for verb, rests in by_verb.items())
