"""The errors that a user can mend. The command line prints them as one line."""

import logging
from collections.abc import Collection, Iterable
from importlib.util import find_spec


class InputError(ValueError):
    """An argument or a file cannot be used; the message says why, with any control codes escaped."""

    def __str__(self) -> str:
        from verbgym.envs.files import printable

        return printable(super().__str__())


class UnknownArgumentError(InputError, TypeError):
    """An env has no such argument. Libraries such as TorchRL try one, and expect Python's own error."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def warn(message: str) -> None:
    """Tell the user what they would not expect, through the logger `verbgym`, and so by default on stderr."""
    logging.getLogger("verbgym").warning("%s", InputError(message))


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Raise an `InputError` that lists the choices, unless `value` is one of them."""
    if value not in list(choices):
        raise InputError(f"unknown {what} {value!r:.200}; choose from {', '.join(choices)}")


def check_arguments(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the first of the `given` keyword arguments that is not `known`."""
    for name in given:
        if name not in known:
            raise UnknownArgumentError(
                f"unknown argument {name!r:.200}; choose from {', '.join(known)} "
                f"(the env got an unexpected keyword argument {name!r:.200})"
            )


def require_extra(extra: str, *modules: str) -> None:
    """Name the install command unless all of `modules` can be imported."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f'{module} is not installed; in your verbgym checkout, run: pip install ".[{extra}]"'
            )
