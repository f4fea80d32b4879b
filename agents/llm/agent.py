"""The `llm` agent, which prompts a chat model for each move."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from verbgym.agents.llm.chat_model import ChatModel, Reply
from verbgym.agents.llm.settings import LlmSettings
from verbgym.agents.protocol import Agent, MakeEnvs
from verbgym.envs.errors import InputError
from verbgym.envs.text.protocol import TextEnvironment
from verbgym.wrappers.conversation import Conversation, Messages
from verbgym.wrappers.replies import Choice


@dataclass(frozen=True)
class Turn:
    """One prompt with its reply, and the command that the reply chose or else the `problem` with it."""

    messages: Messages
    reply: str
    command: str | None
    problem: str | None
    is_cut: bool
    prompt_tokens: int | None
    reply_tokens: int | None


class LlmAgent(Agent):
    """Plays any text env with a local chat model, or with one behind an OpenAI-compatible endpoint.

    `act` plays one episode of a single env. `evaluate` plays many at a time.
    """

    settings_type = LlmSettings

    def __init__(self, settings: LlmSettings, env: Any, seed: int = 0, device: str = "cpu") -> None:
        super().__init__(settings, env, seed, device)
        if not isinstance(env.unwrapped, TextEnvironment):
            raise InputError("the llm agent plays only the text envs")
        self.reset()
        self.counts: Counter[str] = Counter()
        self.model = self.make_model()

    def make_model(self) -> ChatModel:
        """Return the chat model that the settings name. A subclass may bring another kind."""
        settings = self.settings
        if not settings.model.strip():
            raise InputError(
                "the llm agent needs --model: a Hugging Face name, a folder, or an endpoint's model"
            )
        if settings.endpoint is not None:
            from verbgym.agents.llm.endpoint import Endpoint

            return Endpoint(settings)
        if settings.extra_body or settings.key_variable:
            raise InputError("extra_body and key_variable are for an endpoint, and none was given")
        from verbgym.agents.llm.local import LocalModel

        return LocalModel(settings, self.device)

    def make_conversation(self, env: Any) -> Conversation:
        """Return the memory of one episode in `env`."""
        settings = self.settings
        return Conversation(env.unwrapped, settings.history, settings.template, settings.prose, settings.chat)

    def reset(self) -> None:
        """Forget the last episode."""
        self._conversation = self.make_conversation(self.env)
        self._choice: Choice | None = None

    def act(self, obs: Any, deterministic: bool = False, info: dict[str, Any] | None = None) -> str:
        """Return the command that the model chooses, or an empty string, which is an invalid action."""
        if info is None:
            raise InputError("the llm agent reads the env's info, so call act(obs, info=info)")
        if self._choice is None:
            self._conversation.begin(info)
        else:
            self._conversation.observe(self._choice, info)
        self.model.cancel()
        self.model.send(0, messages := self._conversation.messages(), deterministic)
        self._choice, turn = read_turn(self._conversation, messages, self.model.receive()[1])
        self.count(turn)
        return turn.command or ""

    def count(self, turn: Turn) -> None:
        """Add a turn to the figures of `final_metrics`."""
        self.counts.update(
            replies=1,
            invalid_replies=int(turn.command is None),
            cut_replies=int(turn.is_cut),
            prompt_tokens=turn.prompt_tokens or 0,
            reply_tokens=turn.reply_tokens or 0,
            uncounted=int(None in (turn.prompt_tokens, turn.reply_tokens)),
        )

    def final_metrics(self) -> dict[str, Any]:
        """Return the counts of replies and tokens. The latter are None if the endpoint left any out."""
        counts = self.counts
        tokens = {name: counts[name] for name in ("prompt_tokens", "reply_tokens")}
        tokens = {"tokens": sum(tokens.values()), **tokens}
        return {
            "invalid_rate": counts["invalid_replies"] / max(counts["replies"], 1),
            **{name: counts[name] for name in ("replies", "invalid_replies", "cut_replies")},
            **(dict.fromkeys(tokens) if counts["uncounted"] else tokens),
        }

    def start_training(self, make_envs: MakeEnvs) -> None:
        """Refuse, since a run would pay for every split, one episode at a time, and could not resume."""
        raise InputError("the llm agent does not train; score it with `verbgym eval llm --model NAME`")


def read_turn(conversation: Conversation, messages: Messages, reply: Reply) -> tuple[Choice, Turn]:
    """Return what a reply chooses, and the record of it."""
    choice = conversation.read(reply.whole_lines)
    return choice, Turn(messages, reply.text, *choice, reply.is_cut, reply.prompt_tokens, reply.reply_tokens)
