"""A policy that wins from any state that can be won, one goal at a time."""

from collections.abc import Sequence

from verbgym.envs.text.domain import Triplet
from verbgym.envs.tidying.goals import Rearrangement
from verbgym.envs.tidying.rules import HANDS


def expert(rearrangement: Rearrangement, triplets: Sequence[Triplet], actions: Sequence[str]) -> str:
    """Return a command on the way to a win, or any available one if there is nothing left to win."""
    return next((command for command in _wishes(rearrangement, triplets) if command in actions), actions[0])


def _wishes(rearrangement: Rearrangement, triplets: Sequence[Triplet]) -> list[str]:
    """The commands toward the next goal, the last step first."""
    roles = rearrangement.scene.roles
    parents = {a: b for a, b, relation in triplets if relation in ("inside", "on") and roles[b] != "room"}
    held = [b for _, b, relation in triplets if relation == "holds"]
    shut = {a for a, state, _ in triplets if state == "closed"}
    pending = [(item, target) for item, target in rearrangement.goals if parents.get(item) != target]
    if rearrangement.rule:  # an item that has left the floor has had its try
        floor = rearrangement.scene.parents
        pending = [(item, target) for item, target in pending if parents.get(item) in (None, floor[item])]
    if not pending:
        return []

    def put(item: str, target: str) -> str:
        return f"{'putin' if roles[target] == 'container' else 'putback'} {item} {target}"

    item, target = min(pending, key=lambda goal: (goal[0] not in held, goal[0] in held and goal[1] in shut))
    if len(held) == HANDS and (item not in held or target in shut):  # both `grab` and `open` need a hand
        spare = next(other for other in held if other != item)
        places = [name for name in rearrangement.scene.having("container", "surface") if name not in shut]
        return [put(spare, place) for place in places] + [f"walktowards {place}" for place in places]
    if item in held:
        return [put(item, target), f"open {target}", f"walktowards {target}"]
    return [f"grab {item}", f"open {parents[item]}", f"walktowards {item}"]
