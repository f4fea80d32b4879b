"""A Hugging Face chat model in this process."""

import hashlib
from collections import deque
from pathlib import Path
from typing import Any

import torch

from verbgym.agents.llm.chat_model import ChatModel, Reply, RequestError
from verbgym.agents.llm.settings import LOCAL_MAX_TOKENS, LlmSettings
from verbgym.envs.errors import InputError
from verbgym.wrappers.conversation import Messages
from verbgym.wrappers.language_model import native_bfloat16, quick_and_quiet
from verbgym.wrappers.model_files import model_folder

_MOST_REMEMBERED = 100_000


class LocalModel(ChatModel):
    """Answers all waiting prompts in one batch.

    Without sampling, a prompt that was answered before gets that reply again at no cost. A weak model is
    often stuck on one prompt for most of an episode.
    """

    def __init__(self, settings: LlmSettings, device: str) -> None:
        self.settings, self.max_tokens = settings, settings.max_tokens or LOCAL_MAX_TOKENS
        is_half = (
            native_bfloat16(torch.device(device))
            if settings.dtype == "auto"
            else settings.dtype == "bfloat16"
        )
        folder = model_folder(settings.model)
        try:
            self.model, self.tokenizer = _load(folder, torch.bfloat16 if is_half else torch.float32, device)
        except Exception as error:  # the file formats and each architecture have their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load the chat model {settings.model!r}: {cause}") from error
        ends = self.model.generation_config.eos_token_id
        self._ends = sorted(
            {self.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        )
        self._waiting: dict[int, str] = {}
        self._answers: deque[tuple[int, Reply]] = deque()
        self._known: dict[bytes, Reply] = {}
        self._temperature = 0.0

    def send(self, ticket: int, messages: Messages, deterministic: bool = False) -> None:
        self._temperature = 0.0 if deterministic else self.settings.temperature or 0.0
        prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        if not self._temperature and (reply := self._known.get(_digest(prompt))):
            self._answers.append((ticket, reply))
        else:
            self._waiting[ticket] = prompt

    def receive(self) -> tuple[int, Reply]:
        if not self._answers:
            waiting, self._waiting = self._waiting, {}
            replies = self._generate(list(waiting.values()))
            self._answers.extend(zip(waiting, replies, strict=True))
            if not self._temperature and len(self._known) < _MOST_REMEMBERED:
                self._known.update(zip(map(_digest, waiting.values()), replies, strict=True))
        return self._answers.popleft()

    def cancel(self) -> None:
        self._waiting.clear()
        self._answers.clear()

    def _generate(self, prompts: list[str]) -> list[Reply]:
        inputs = self.tokenizer(
            prompts,
            padding=True,
            padding_side="left",
            add_special_tokens=False,
            return_tensors="pt",
            verbose=False,
        ).to(self.model.device)
        longest = inputs["input_ids"].shape[1]
        most = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if most and longest + self.max_tokens > most:
            raise RequestError(
                f"a prompt of {longest:,} tokens and a reply of {self.max_tokens:,} do not fit in the "
                f"{most:,} that {self.settings.model} reads; lower history or max_tokens, or use partial "
                "observability"
            )
        sampling = {"temperature": self._temperature} if self._temperature else {}
        try:
            with quick_and_quiet():
                tokens = self.model.generate(
                    inputs["input_ids"],
                    attention_mask=inputs["attention_mask"],
                    max_new_tokens=self.max_tokens,
                    do_sample=bool(sampling),
                    use_cache=True,
                    eos_token_id=self._ends or None,
                    pad_token_id=self.tokenizer.pad_token_id,
                    **sampling,
                )
        except torch.OutOfMemoryError:
            raise RequestError(
                f"{len(prompts)} prompts do not fit in memory at once; lower concurrency"
            ) from None
        return list(map(self._reply, tokens[:, longest:].tolist(), inputs["attention_mask"].sum(1).tolist()))

    def _reply(self, tokens: list[int], prompt_tokens: int) -> Reply:
        end = next((i for i, token in enumerate(tokens) if token in self._ends), None)
        text = self.tokenizer.decode(tokens[:end], skip_special_tokens=True)
        return Reply(text, prompt_tokens, len(tokens) if end is None else end + 1, end is None)


def _digest(prompt: str) -> bytes:
    return hashlib.sha256(prompt.encode()).digest()


def _load(folder: Path, dtype: torch.dtype, device: str) -> tuple[Any, Any]:
    with quick_and_quiet():
        from transformers import AutoModelForCausalLM, AutoTokenizer

        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise ValueError("its tokenizer has no chat template; choose an instruction-tuned model")
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    model, report = loaded
    if report["missing_keys"]:  # transformers would fill them at random
        raise ValueError(f"it has no weights for {min(report['missing_keys'])}")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return model.eval().to(device), tokenizer
