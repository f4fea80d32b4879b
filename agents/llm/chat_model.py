"""What the `llm` agent asks of a chat model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from verbgym.envs.errors import InputError

if TYPE_CHECKING:  # `--help` must not wait for the wrappers' imports
    from verbgym.wrappers.conversation import Messages


class RequestError(InputError):
    """A prompt cannot be answered. No reply is made up for it, so it never counts against the model."""


@dataclass(frozen=True)
class Reply:
    """A model's answer to one prompt. The counts of tokens are None if an endpoint does not give them."""

    text: str
    prompt_tokens: int | None
    reply_tokens: int | None
    is_cut: bool = False
    """Whether the limit on tokens ended the reply."""

    @property
    def whole_lines(self) -> str:
        """The text without a line that was cut short, in which "eat carrot" may have gone on "is unwise"."""
        return self.text.rpartition("\n")[0] if self.is_cut else self.text


class ChatModel(ABC):
    """Answers many prompts at a time, in any order."""

    @abstractmethod
    def send(self, ticket: int, messages: "Messages", deterministic: bool = False) -> None:
        """Ask for a reply without waiting for it."""

    @abstractmethod
    def receive(self) -> tuple[int, Reply]:
        """Wait for a reply to any prompt that was sent, and return it with that prompt's ticket.

        Raises:
            RequestError: A prompt cannot be answered.
        """

    @abstractmethod
    def cancel(self) -> None:
        """Forget the prompts that are still unanswered."""
