"""A chat model behind an OpenAI-compatible server."""

import ipaddress
import json
import os
import random
import threading
import time
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from verbgym.agents.llm.chat_model import ChatModel, Reply, RequestError
from verbgym.agents.llm.daemon_pool import DaemonPool
from verbgym.agents.llm.settings import LlmSettings
from verbgym.envs.errors import InputError, require_extra, warn
from verbgym.wrappers.conversation import Messages

require_extra("llm", "openai")

import msgspec  # noqa: E402
import openai  # noqa: E402

_USUAL_VARIABLE = "OPENAI_API_KEY"
_FIRST_PAUSE, _LONGEST_BACKOFF, _LONGEST_PAUSE = 0.5, 8.0, 600.0  # seconds
_RATE_LIMITED_SECONDS_PER_RETRY = 10.0
_RETRIES_TO_FIRST_CONNECT = 2
_SECONDS_BETWEEN_WARNINGS = 30.0
_SHORTEST_SECRET = 8  # a shorter key is a stand-in such as EMPTY, and may be a word of a reply


class _Part(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class _NoCompletionError(Exception):
    """The server said 200, and sent something else than a reply. Gateways report their errors so."""


class Endpoint(ChatModel):
    """Sends each prompt from a thread of its own, and retries the failures that may pass."""

    def __init__(self, settings: LlmSettings) -> None:
        self.settings, self.url = settings, check_url(settings.endpoint or "")
        self._key, self._about_key = find_key(self.url, settings.key_variable)
        self._body = _request_body(settings)
        # The library's own retries cannot be stopped, and would starve a request under a lasting rate limit.
        self._client = openai.OpenAI(
            base_url=self.url, api_key=self._key or "none", timeout=settings.timeout, max_retries=0
        )
        self._answers: SimpleQueue[tuple[int, Reply | Exception]] = SimpleQueue()
        self._cancelled, self._threads = threading.Event(), DaemonPool()
        self._answered_at = self._warned_at = -float("inf")

    def send(self, ticket: int, messages: Messages, deterministic: bool = False) -> None:
        body = self._body | {"messages": messages} | ({"temperature": 0} if deterministic else {})
        answers, cancelled = self._answers, self._cancelled

        def ask() -> None:
            try:
                answers.put((ticket, self._persist(body, cancelled)))
            except Exception as error:
                answers.put((ticket, error))

        self._threads.submit(ask)

    def receive(self) -> tuple[int, Reply]:
        ticket, answer = self._answers.get()
        if isinstance(answer, Exception):
            raise answer
        return ticket, answer

    def cancel(self) -> None:
        self._cancelled.set()
        self._answers, self._cancelled = SimpleQueue(), threading.Event()

    def _persist(self, body: dict[str, Any], cancelled: threading.Event) -> Reply:
        started, failures, retries = time.monotonic(), 0, self.settings.retries
        for attempt in count():
            try:
                return self._request(body)
            except (openai.OpenAIError, _NoCompletionError) as error:
                cause, pause = self._describe(error), _pause(error, attempt)
                if isinstance(
                    error, openai.RateLimitError
                ):  # it is waited out while any request gets through
                    silence = time.monotonic() - max(started, self._answered_at)
                    is_spent = attempt >= retries and silence >= retries * _RATE_LIMITED_SECONDS_PER_RETRY
                else:
                    failures += 1
                    never_there = type(error.__cause__).__name__ == "ConnectError" and self._answered_at < 0
                    is_spent = failures > (
                        min(retries, _RETRIES_TO_FIRST_CONNECT) if never_there else retries
                    )
            if pause is None or is_spent or cancelled.is_set():
                break
            if time.monotonic() - self._warned_at > _SECONDS_BETWEEN_WARNINGS:
                self._warned_at = time.monotonic()
                warn(f"Trying again, because {cause}")
            if cancelled.wait(pause):
                break
        # It is raised out here so that it has no cause, whose request would hold the key.
        raise RequestError(cause + (f" (after {attempt + 1} tries)" if attempt else ""))

    def _request(self, body: dict[str, Any]) -> Reply:
        # `chat.completions.create` would take twice the CPU time, and checks nothing of what comes back.
        data = self._client.post("/chat/completions", body=body, cast_to=bytes)
        try:
            completion = msgspec.convert(json.loads(data), _Completion)
            choice, usage = completion.choices[0], completion.usage or _Usage()
        except (ValueError, IndexError, RecursionError, msgspec.ValidationError):
            choice = None
        if choice is None or choice.finish_reason == "error":
            raise _NoCompletionError(data.decode(errors="replace"))
        self._answered_at, content = time.monotonic(), choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        is_cut = choice.finish_reason == "length"
        text = self._without_key(text) if len(self._key) >= _SHORTEST_SECRET else text
        return Reply(text, usage.prompt_tokens, usage.completion_tokens, is_cut)

    def _describe(self, error: Exception) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"the request to {self.url} timed out after {self.settings.timeout:g} s"
        said, problem = str(error), "sent no chat completion"
        if isinstance(error, openai.APIConnectionError):
            said, problem = str(error.__cause__), "cannot be reached"
        elif isinstance(error, openai.APIStatusError):
            said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
            problems = {
                401: f"refused the API key ({self._about_key})",
                403: f"denied access ({self._about_key})",
                404: f"has no model {self.settings.model!r}, or is not the base URL, which often ends in /v1",
                429: "is at its rate limit or quota",
            }
            problem = f"{problems.get(error.status_code, 'failed')}, with HTTP {error.status_code}"
        return f"{self.url} {problem}: {' '.join(self._without_key(said).split()):.300}"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def check_url(endpoint: str) -> str:
    """Return the base URL. A result stores it, so one that could hold a secret is refused."""
    with suppress(ValueError):
        url = urlsplit(endpoint)
        is_plain = endpoint.isprintable() and " " not in endpoint and "@" not in url.netloc
        if (
            url.scheme in ("http", "https")
            and url.hostname
            and url.port != 0
            and is_plain
            and not (url.query or url.fragment)
        ):
            return endpoint.rstrip("/").removesuffix("/chat/completions")
    raise InputError(
        "an endpoint is a URL such as http://localhost:8000/v1, with no user, password or query; "
        f"a key goes in the environment variable {_USUAL_VARIABLE}"
    )


def find_key(url: str, variable: str | None) -> tuple[str, str]:
    """Return the key for `url`, which may be empty, and where it came from in words.

    The usual variable may have been set for another service, so it does not cross a network unencrypted.
    """
    name = variable or _USUAL_VARIABLE
    if variable is not None and variable not in os.environ:  # it is not quoted, in case it is the key itself
        raise InputError("key_variable must be the name of an environment variable that is set")
    if not (key := os.environ.get(name, "").strip()):
        return "", f"{name} is not set"
    parts = urlsplit(url)
    if variable is None and parts.scheme == "http" and not _is_this_machine(parts.hostname or ""):
        return "", f"{name} goes to another machine over plain http only with --key-variable {name}"
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"the key in {name} has characters that no key has")
    return key, f"it was read from {name}"


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified
    return host == "localhost"


def _request_body(settings: LlmSettings) -> dict[str, Any]:
    """Only what the user has set is sent, because reasoning models refuse a temperature and `max_tokens`."""
    try:
        extra = msgspec.json.decode(settings.extra_body or "{}", type=dict[str, Any])
    except msgspec.DecodeError as error:
        raise InputError(f"extra_body must be a JSON object: {error}") from None
    if own := extra.keys() & {"model", "messages", "stream"}:
        raise InputError(f"extra_body cannot set {min(own)}")
    given = {"model": settings.model, "temperature": settings.temperature, "max_tokens": settings.max_tokens}
    return {name: value for name, value in given.items() if value is not None} | extra


def _pause(error: Exception, attempt: int) -> float | None:
    """Return the seconds to wait before the next try, or None if waiting will not help."""
    if isinstance(error, openai.APIStatusError):
        may_pass = error.status_code in (408, 409, 429) or error.status_code >= 500
        if not may_pass or "insufficient_quota" in (error.code, error.type):
            return None
        for header, unit in [("retry-after-ms", 1e-3), ("retry-after", 1.0)]:
            with suppress(KeyError, ValueError):
                if (asked := float(error.response.headers[header]) * unit) > 0:
                    return asked if asked <= _LONGEST_PAUSE else None
    return min(_FIRST_PAUSE * 2 ** min(attempt, 10), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
