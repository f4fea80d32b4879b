"""A graph as short lines for a person to read."""

from collections import defaultdict
from collections.abc import Sequence

from verbgym.envs.text.floor_plan import FloorPlan


def describe(plan: FloorPlan, everywhere: bool = False) -> str:
    """The agent's room, or every room, and then what the agent holds."""
    agent = plan.agent
    here = next(room for room in plan.rooms if agent in dict(plan.contents[room]))
    rooms = [*(room for room in plan.rooms if everywhere and room != here), here]
    lines = [line for room in rooms for line in _room(plan, room, room == here)]
    lines.append(f"You hold: {_names(plan, plan.things(agent)) or 'nothing'}")
    if near := [thing for thing in plan.ties["close"] if thing not in plan.things(agent)]:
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
    exits = [f"{way.removesuffix('_of')}: {_names(plan, [to])}" for way, to in plan.exits[room].items()]
    return [*lines, f"  {'; '.join(exits)}"] if exits else lines


def _names(plan: FloorPlan, things: Sequence[str]) -> str:
    states = plan.states
    return ", ".join(f"{thing} ({', '.join(states[thing])})" if states[thing] else thing for thing in things)


def list_commands(commands: Sequence[str]) -> str:
    """One line for each verb."""
    by_verb = defaultdict(list)
    for command in commands:
        verb, _, rest = command.partition(" ")
        by_verb[verb].append(rest)
    return "\n".join(f"  {verb} {' | '.join(rests)}".rstrip() for verb, rests in by_verb.items())
