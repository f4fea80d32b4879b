"""Classes and functions by their names, as `module:attribute`, which is how a run stores them."""

import pkgutil
import sys
from itertools import accumulate
from typing import Any

from verbgym.envs.errors import InputError, MissingExtraError

_LOCALS: dict[str, Any] = {}
"""What was defined inside a function, and so can be found again by this process alone."""


def name_of(what: str, thing: Any) -> str:
    """Return the shortest name by which `find` gives `thing`. A name is returned as it is."""
    if isinstance(thing, str):
        return thing
    attribute = getattr(thing, "__qualname__", "<lambda>")
    if "<lambda>" in attribute:
        raise InputError(f"{what} must be a class or a function with a name, to be stored; not {thing!r:.80}")
    for module in accumulate(thing.__module__.split("."), "{}.{}".format):
        if getattr(sys.modules.get(module), attribute, None) is thing:
            _LOCALS.pop(f"{module}:{attribute}", None)  # a notebook has defined it anew
            return f"{module}:{attribute}"
    name = f"{thing.__module__}:{attribute.replace('<locals>.', '')}"
    _LOCALS[name] = thing
    return name


def find(what: str, name: str) -> Any:
    """Import and return the class or function of this name."""
    try:
        return _LOCALS.get(name) or pkgutil.resolve_name(name)
    except MissingExtraError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        hint = "; move it to a module, or use it where it is defined" if name.startswith("__main__:") else ""
        raise InputError(f"cannot import {what} {name}: {error}{hint}") from error
