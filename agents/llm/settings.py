"""The settings of the `llm` agent."""

import os
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from verbgym.agents.settings import Count, NonNegative, Settings

LOCAL_MAX_TOKENS = 64
DELIVERY = ("concurrency", "timeout", "retries", "key_variable")
"""These decide only how replies are fetched. No result stores them, so a resume may change them."""


@dataclass(frozen=True)
class LlmSettings(Settings):
    """The chat model, and how it is prompted."""

    model: str = ""
    """A Hugging Face name or a folder. With an endpoint, it is the name that the server knows."""
    endpoint: str | None = None
    """The base URL of an OpenAI-compatible server, such as http://localhost:8000/v1. There is no default."""
    concurrency: Annotated[int, Meta(ge=1, le=1000)] = 16
    """How many episodes are played at a time. For a local model, this is the size of a batch."""
    temperature: NonNegative | None = None
    """By default a local model takes its likeliest tokens, and an endpoint uses its own temperature."""
    max_tokens: Count | None = None
    """The longest reply. By default it is 64 tokens for a local model, and an endpoint uses its own limit."""
    history: Annotated[int, Meta(ge=0)] = 8
    """How many of the latest moves a prompt holds."""
    chat: bool = False
    """Send a turn for each move, in place of one message with the whole prompt."""
    prose: bool = False
    """Show the game's own text in place of facts. It needs --backend textworld."""
    template: str | None = None
    """Your own prompt, as a format string with the fields that TextPrompt knows."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """The precision of a local model. With auto it is bfloat16 on a GPU that has it, and else float32."""
    extra_body: str | None = None
    """A JSON object with more fields for each request. It is stored, so it must hold no key."""
    key_variable: str | None = None
    """The name of the environment variable that holds the endpoint's key, if it is not OPENAI_API_KEY."""
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    """How many seconds a request waits for the endpoint."""
    retries: Annotated[int, Meta(ge=0)] = 6
    """How often a failed request is sent again before the evaluation stops."""

    def __post_init__(self) -> None:
        if isinstance(self.model, os.PathLike):
            object.__setattr__(self, "model", os.fspath(self.model))
        super().__post_init__()
