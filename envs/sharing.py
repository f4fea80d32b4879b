"""Lets the many envs and agents of one job share what is costly to load and never changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Loaded = TypeVar("Loaded")
_LOADED: ContextVar[dict[Any, Any] | None] = ContextVar("loaded", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """Within this block, `shared` loads each thing once. Afterwards, files are read anew."""
    outer = _LOADED.get()
    token = _LOADED.set({} if outer is None else outer)
    try:
        yield
    finally:
        _LOADED.reset(token)


def shared(load: Callable[..., Loaded], *args: Any, **kwargs: Any) -> Loaded:
    """Call `load`, or in a `sharing` block return what an equal call gave before."""
    loaded = _LOADED.get()
    if loaded is None:
        return load(*args, **kwargs)
    key = load, repr((args, sorted(kwargs.items())))
    if key not in loaded:
        loaded[key] = load(*args, **kwargs)
    return loaded[key]
