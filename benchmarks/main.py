"""The `verbgym` command. It imports only the subcommand that was asked for."""

import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

from verbgym.envs.errors import InputError, MissingExtraError, check_choice, require_extra
from verbgym.envs.files import printable

COMMANDS = {
    "train": "train an agent on an env, or resume a run",
    "eval": "score a trained agent, or one that does not learn",
    "play": "play in the terminal, or watch a trained agent",
    "export": "write expert or agent episodes as a Minari data set, or as chats for an LLM",
    "fit-learn": "fit LEARN, the model behind language reward shaping",
    "make-games": "write a set of cooking games from any tw-cooking settings",
    "sweep": "train a suite or a grid of runs, here or on a Ray cluster",
    "report": "make tables, curves and a page from a folder of runs",
    "speed": "time the envs and the learners beside their peers",
    "fetch": "download a public data set",
}
_NEED_AGENTS = ("train", "eval", "fit-learn", "sweep", "report")
_PARSE_THEIR_OWN = ("train", "eval")  # their flags depend on the agent


def main(args: Sequence[str] | None = None) -> None:
    """Run the `verbgym` command with these arguments, or with those of the process."""
    name, *rest = (sys.argv[1:] if args is None else args) or ["--help"]
    if name in ("-h", "--help"):
        print("usage: verbgym COMMAND [--help]\n")
        print("\n".join(f"  {command:12}{summary}" for command, summary in COMMANDS.items()))
        return
    with one_line_errors(), _harmless_echoes(rest), _notes_on_stderr():
        check_choice("command", name, COMMANDS)
        require_extra("agents" if name in _NEED_AGENTS else "cli", "tyro", "rich")
        import tyro

        module = import_module(f"verbgym.benchmarks.commands.{name.replace('-', '_')}")
        sys.path.append(str(Path.cwd()))  # where a user's `module:Class` is, as under `python -m`
        if name in _PARSE_THEIR_OWN:
            module.parse(rest)
        else:
            tyro.cli(module.command, args=rest, prog=f"verbgym {name}")


class _Escaping(io.TextIOBase):
    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, text: str) -> int:
        return self._stream.write(printable(text))


def _harmless_echoes(args: Sequence[str]) -> AbstractContextManager[Any]:
    """The parser quotes a wrong argument as it was given, with any control codes."""
    return nullcontext() if all(printable(arg) == arg for arg in args) else redirect_stderr(_Escaping())


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("verbgym"), logging.StreamHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the program with a message, not a traceback, on whatever the user can mend."""
    try:
        yield
    except (InputError, MissingExtraError, OSError, MemoryError) as error:
        sys.exit(printable(f"verbgym: {error}"))
    except KeyboardInterrupt:
        sys.exit(130)
