"""One episode in the terminal."""

from dataclasses import dataclass
from typing import Any

from verbgym.agents.collector import Collector
from verbgym.agents.protocol import select
from verbgym.benchmarks.play.descriptions import describe, say
from verbgym.benchmarks.play.players import Info, Move, Person, Spectator

_LOOKING = ("look", "inventory")


@dataclass(frozen=True)
class Moment:
    """A moment is what the player saw at one point of an episode, and what it did then."""

    info: Info
    caption: str
    move: Move | None = None
    """There is none at the end."""


def play_episode(env: Any, player: Person | Spectator, seed: int | None, task: int | None) -> list[Moment]:
    """Show each state, and let `player` move, until the episode ends or the player stops."""
    game, collector = env.unwrapped, Collector(env, seed, None if task is None else {"task": task})

    def current() -> Info:
        info = select(collector.info, 0)
        return info if "actions" in info else info | game.decode(select(collector.obs, 0))

    moments: list[Moment] = []
    info, instruction, shown, ending = current(), None, None, "Stopped"
    while not collector.ended[0]:
        if info["instruction"] != instruction:  # it may have to be read first
            say(f"Task {info['task']}: {(instruction := info['instruction'])}", "bold")
        scene = describe(game.floor_plan(info["triplets"]))
        say("Nothing changes." if scene == shown else f"\n{scene}")
        if (move := player.choose(collector, info)) is None:
            break
        moments.append(Moment(info, f"Step {len(moments) + 1}: {move.command}", move))
        step, score = collector.step([move.action]), info["score"]
        info, shown = current(), None if move.command in _LOOKING else scene
        if gain := info["score"] - score:
            say(f"+{gain:g}: {info['score']:g} of {info['max_score']:g} points", "green")
        if collector.ended[0]:
            ending = "Won" if info["is_success"] else "Lost" if step.terminated[0] else "Out of steps"
    summary = f"{ending}: {info['score']:g} of {info['max_score']:g} points after step {len(moments)}."
    say(summary, "bold")
    return [*moments, Moment(info, summary)]
