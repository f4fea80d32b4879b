"""The errors that a user can mend. The command line prints them as one line."""

from collections.abc import Collection
from importlib.util import find_spec


class InputError(ValueError):
    """An argument or a file cannot be used; the message says why."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise InputError(f"unknown {what} {value!r:.200}; choose from {', '.join(choices)}")


def require_extra(extra: str, *modules: str) -> None:
    """Name the install command unless all of `modules` can be imported."""
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtraError(
                f'{module} is not installed; in your verbgym checkout, run: pip install ".[{extra}]"'
            )
