"""Who chooses the moves of an episode in the terminal: a person, or an agent that is watched."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from rich import box
from rich.table import Table

from verbgym.agents import Agent
from verbgym.agents.collector import Collector
from verbgym.agents.protocol import select
from verbgym.benchmarks.play.descriptions import describe, list_commands, say
from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.files import printable
from verbgym.envs.text.decoder import find_command
from verbgym.wrappers import parse_reply

Info = dict[str, Any]

_HELP = {
    "actions": "list the available commands",
    "hint": "ask the expert",
    "world": "show every room",
    "task": "show the instruction",
    "help": "show this list",
    "quit": "stop",
}


@dataclass(frozen=True)
class Move:
    """A move is a player's action, with what the player thought of its best ones."""

    action: Any
    command: str
    best: dict[str, dict[str, float]] = field(default_factory=dict)
    """By command, the best first, its value in each of the agent's columns."""


class Person:
    """This player reads commands from the terminal, with completion, or from the lines of a pipe."""

    def __init__(self, env: gym.Env) -> None:
        self.game: Any = env.unwrapped
        self.session: Any = None
        if sys.stdin.isatty():
            require_extra("cli", "prompt_toolkit")
            from prompt_toolkit import PromptSession

            self.session = PromptSession("> ", reserve_space_for_menu=6)
        say(f"Type a command; Tab completes it. These cost no step: {', '.join(_HELP)}.", "dim")

    def choose(self, collector: Collector, info: Info) -> Move | None:
        """Return an available command, or None to stop. A typing mistake costs no step."""
        while (line := self._read(info["actions"])).lower() != "quit":
            if line.lower() in _HELP:
                say(self._answer(line.lower(), info), "cyan")
            elif command := parse_reply(line, info["actions"]):
                return Move(command, command)
            elif line:
                verb = line.split()[0].lower()
                alike = [command for command in info["actions"] if command.startswith(verb)]
                say("That is not one available command.", "red")
                say(list_commands(alike) or "Type `actions` to list them.")
        return None

    def _read(self, commands: Sequence[str]) -> str:
        try:
            if self.session is None:
                line = input()
                say(f"> {line}")
                return line.strip()
            from prompt_toolkit.completion import WordCompleter

            completer = WordCompleter([*commands, *_HELP], ignore_case=True, sentence=True, match_middle=True)
            return self.session.prompt(completer=completer).strip()
        except EOFError:
            return "quit"

    def _answer(self, request: str, info: Info) -> str:
        match request:
            case "actions":
                return list_commands(info["actions"])
            case "world":
                return describe(self.game.floor_plan(info["triplets"]), everywhere=True)
            case "task":
                return info["instruction"]
            case "hint":
                try:
                    return f"Try: {info['actions'][self.game.expert_action()]}"
                except InputError:
                    return "The expert has no hint here. Look around first."
        return "\n".join(f"  {name:9}{meaning}" for name, meaning in _HELP.items())


class Spectator:
    """This player lets an agent choose, and shows what it thinks of its `top` actions."""

    def __init__(self, agent: Agent, top: int, pause: float, deterministic: bool) -> None:
        self.agent, self.top, self.pause, self.deterministic = agent, top, pause, deterministic

    def choose(self, collector: Collector, info: Info) -> Move:
        """Ask the agent for its move."""
        commands, columns = info["actions"], self.agent.explain(select(collector.obs, 0))
        [action] = collector.ask(self.agent, self.deterministic)
        chosen = find_command(action, commands) if isinstance(action, str) else int(action)
        if chosen is not None and 0 <= chosen < len(commands):
            command = commands[chosen]
        else:
            command = action if isinstance(action, str) else f"action {action}, which is not available"
        ranked_by = columns.get("policy", next(iter(columns.values()), np.zeros(0)))
        best = {
            commands[i]: {name: float(column[i]) for name, column in columns.items()}
            for rank, i in enumerate(np.argsort(-ranked_by, kind="stable").tolist())
            if rank < self.top or i == chosen
        }
        if best:
            table = Table("", "action", box=box.SIMPLE_HEAD, show_edge=False)
            for name in columns:
                table.add_column(name, justify="right")
            for own, values in best.items():
                cells = ["*" * (own == command), printable(own), *(f"{one:.3f}" for one in values.values())]
                table.add_row(*cells, style="bold" if own == command else None)
            say(table)
        say(f"> {command}")
        time.sleep(self.pause)
        return Move(action, command, best)
