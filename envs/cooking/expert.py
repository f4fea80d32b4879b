"""A policy that wins from any state that is not lost."""

from collections import deque
from collections.abc import Sequence

from verbgym.envs.cooking.game import HEAT_FOR, PLAYER, VERB_FOR, Game
from verbgym.envs.text.domain import Triplet


def expert(game: Game, triplets: Sequence[Triplet], actions: Sequence[str]) -> str:
    """Return a command on the way to a win, or any available one if the game has ended."""
    command = _Cook(game, triplets).next_command(actions)
    return command if command in actions else "look"


def toward(name: str, game: Game, triplets: Sequence[Triplet]) -> str:
    """Give the next command on the way to holding the thing of this name."""
    return _Cook(game, triplets).fetch(name, [])


class _Cook:
    def __init__(self, game: Game, triplets: Sequence[Triplet]) -> None:
        names = {name.lower(): name for name in game.traits}
        self.game = game
        self.places = {names[a]: names[b] for a, b, relation in triplets if relation in ("at", "in", "on")}
        self.states = {(names[a], b) for a, b, relation in triplets if relation == "is"}
        self.held = [name for name, place in self.places.items() if place == PLAYER]
        self.routes = self._find_routes()

    def next_command(self, actions: Sequence[str]) -> str:
        if "meal" in self.held:
            # TextWorld lists `eat` only once it counts a slot as used: see `starting_slots`.
            return "eat meal" if "eat meal" in actions else self.fetch(self._nearest(self._loose()), ["meal"])
        if "meal" in self.places:
            return self.fetch("meal", [])
        foods = [name for name, _, _ in self.game.ingredients]
        if not all(food in self.places for food in foods):
            return "look"

        cuts = {food: VERB_FOR[cut] for food, _, cut in self.game.ingredients if self._needs(food, cut)}
        heats = {
            food: self.game.having(HEAT_FOR[cooking])[0]
            for food, cooking, _ in self.game.ingredients
            if self._needs(food, cooking)
        }
        for food, heat in heats.items():
            if food in self.held and self._room(heat) == self.places[PLAYER]:
                return f"cook {food} with {heat}"
        if cuts:
            knife = self.game.having("sharp")[0]
            in_hand = [food for food in cuts if food in self.held]
            if in_hand and knife in self.held:
                return f"{cuts[in_hand[0]]} {in_hand[0]} with {knife}"
            return self.fetch(knife if in_hand else self._nearest(list(cuts)), [knife, *in_hand, *foods])
        if missing := [food for food in foods if food not in self.held]:
            return self.fetch(self._nearest(missing), foods)
        goal = self._room(next(iter(heats.values()))) if heats else self.game.having("kitchen")[0]
        return self.routes[goal][0] if self.routes[goal] else "prepare meal"

    def _needs(self, food: str, state: str) -> bool:
        return state not in ("raw", "uncut") and (food, state) not in self.states

    def _loose(self) -> list[str]:
        return [name for name in self.game.having("portable") if self.places.get(name, PLAYER) != PLAYER]

    def _room(self, name: str) -> str:
        while name in self.places:
            name = self.places[name]
        return name

    def _nearest(self, names: Sequence[str]) -> str:
        return min(names, key=lambda name: len(self.routes[self._room(name)]))

    def fetch(self, name: str, keep: Sequence[str]) -> str:
        """The next command toward holding `name`. Full hands drop what `keep` ranks last or leaves out."""
        if route := self.routes[self._room(name)]:
            return route[0]
        place = self.places[name]
        if (place, "closed") in self.states:
            return f"open {place}"
        if len(self.held) >= self.game.capacity:
            return f"drop {max(self.held, key=[*keep, *self.held].index)}"
        return f"take {name}" if place == self.places[PLAYER] else f"take {name} from {place}"

    def _find_routes(self) -> dict[str, list[str]]:
        """For each room, the commands that lead there through the fewest rooms."""
        routes: dict[str, list[str]] = {self.places[PLAYER]: []}
        frontier = deque(routes)
        while frontier:
            room = frontier.popleft()
            for direction, beyond in self.game.exits.get(room, {}).items():
                opening = [f"open {beyond}"] if (beyond, "closed") in self.states else []
                if "door" in self.game.traits[beyond]:
                    beyond = self.game.exits[beyond][direction]
                if beyond not in routes:
                    routes[beyond] = [*routes[room], *opening, f"go {direction}"]
                    frontier.append(beyond)
        return routes
