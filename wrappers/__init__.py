"""Adapters around the environments. Those that need the `agents` extra are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from verbgym.wrappers.filters import ActionFilter, GataActionFilter
from verbgym.wrappers.guidance import LanguageGuidance, VectorLanguageGuidance
from verbgym.wrappers.numeric_info import NumericInfo
from verbgym.wrappers.partial import PartialObservation
from verbgym.wrappers.prompt import TextPrompt
from verbgym.wrappers.replies import parse_reply
from verbgym.wrappers.shaping import LanguageShaping, VectorLanguageShaping
from verbgym.wrappers.strings import StringObservation
from verbgym.wrappers.tool_env import ToolEnv

if TYPE_CHECKING:
    from verbgym.wrappers.sb3 import SB3VecEnv as SB3VecEnv
    from verbgym.wrappers.truncation import LanguageTruncation as LanguageTruncation

__all__ = [
    "ActionFilter",
    "GataActionFilter",
    "LanguageGuidance",
    "LanguageShaping",
    "NumericInfo",
    "PartialObservation",
    "StringObservation",
    "TextPrompt",
    "ToolEnv",
    "VectorLanguageGuidance",
    "VectorLanguageShaping",
    "parse_reply",
]
_LAZY = {"LanguageTruncation": "truncation", "SB3VecEnv": "sb3"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
