"""One episode in the terminal, played by a person or by an agent."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from verbgym.agents import Agent
from verbgym.benchmarks.harness.scenery import describe, list_commands
from verbgym.envs.errors import InputError, require_extra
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
_LOOKING = ("look", "inventory")


def say(text: Any, style: str | None = None) -> None:
    """A game's names are never read as markup."""
    Console(markup=False, highlight=False, emoji=False).print(text, style=style)


class Person:
    """Reads commands from the terminal, with completion, or from the lines of a pipe."""

    def __init__(self, env: gym.Env) -> None:
        self.game: Any = env.unwrapped
        self.session: Any = None
        if sys.stdin.isatty():
            require_extra("cli", "prompt_toolkit")
            from prompt_toolkit import PromptSession

            self.session = PromptSession("> ", reserve_space_for_menu=6)
        say(f"Type a command; Tab completes it. These cost no step: {', '.join(_HELP)}.", "dim")

    def choose(self, obs: Any, info: Info) -> str | None:
        """An available command, or None to stop. A typing mistake costs no step."""
        while (line := self._read(info["actions"])).lower() != "quit":
            if line.lower() in _HELP:
                say(self._answer(line.lower(), info), "cyan")
            elif command := parse_reply(line, info["actions"]):
                return command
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
    """Lets an agent choose, and shows what it thinks of its best actions."""

    def __init__(self, agent: Agent, top: int, pause: float, deterministic: bool) -> None:
        self.agent, self.top, self.pause, self.deterministic = agent, top, pause, deterministic

    def choose(self, obs: Any, info: Info) -> int:
        columns, action = self.agent.explain(obs), self.agent.act(obs, self.deterministic)
        if columns:
            say(self._table(info["actions"], columns, action))
        commands = info["actions"]
        say(f"> {commands[action] if action < len(commands) else f'action {action}, which is not available'}")
        time.sleep(self.pause)
        return action

    def _table(self, commands: Sequence[str], columns: dict[str, np.ndarray], chosen: int) -> Table:
        """The best actions by the policy, or else by the first column, and the chosen one."""
        ranking = np.argsort(-columns.get("policy", next(iter(columns.values()))), kind="stable").tolist()
        table = Table("", "action", box=box.SIMPLE_HEAD, show_edge=False)
        for name in columns:
            table.add_column(name, justify="right")
        for rank, i in enumerate(ranking):
            if rank < self.top or i == chosen:
                values = [f"{column[i]:.3f}" for column in columns.values()]
                table.add_row(
                    "*" * (i == chosen), commands[i], *values, style="bold" if i == chosen else None
                )
        return table


def play_episode(env: Any, player: Person | Spectator, seed: int | None, task: int | None) -> None:
    obs, info = env.reset(seed=seed, options=None if task is None else {"task": task})
    say(f"Task {info['task']}: {info['instruction']}", "bold")
    steps, shown, terminated, truncated = 0, None, False, False
    while not (terminated or truncated):
        scene = describe(env.unwrapped.floor_plan(info["triplets"]))
        say("Nothing changes." if scene == shown else f"\n{scene}")
        if (action := player.choose(obs, info)) is None:
            break
        obs, reward, terminated, truncated, info = env.step(action)
        steps, shown = steps + 1, None if action in _LOOKING else scene
        if reward:
            say(f"+{reward:g}: {info['score']:g} of {info['max_score']:g} points", "green")
    ending = (
        "Won" if info["is_success"] else "Lost" if terminated else "Out of steps" if truncated else "Stopped"
    )
    say(f"{ending}: {info['score']:g} of {info['max_score']:g} points after step {steps}.", "bold")
