"""A frozen Hugging Face encoder or decoder, as a source of one vector for each text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from verbgym.envs.errors import InputError, require_extra

require_extra("agents", "torch", "transformers")

import torch  # noqa: E402
from torch import Tensor  # noqa: E402
from torch.nn.utils.rnn import pad_sequence  # noqa: E402
from torch.overrides import TorchFunctionMode  # noqa: E402

DISTILBERT = "distilbert/distilbert-base-uncased"
_CHUNK_TOKENS = 512
_UNUSED_PARTS = ("pooler.", "decoder.")


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU. A CPU keeps float32, which is exact on every make."""
    return torch.autocast("cuda", torch.bfloat16, enabled=device.type == "cuda")


class _OneDnnLinear(TorchFunctionMode):
    """Sends a CPU's linear layers to oneDNN, which on AMD's is twice as fast as torch's default, MKL."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and args[0].is_cpu and torch.backends.mkldnn.is_available():
            return func(args[0].to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return func(*args, **kwargs or {})


class LanguageModel:
    """The LM score of an action is the cosine between its vector and the instruction's."""

    def __init__(self, name: str = DISTILBERT, device: str = "cpu") -> None:
        from transformers import AutoModel, AutoTokenizer

        self.name, self.device = name, torch.device(device)
        try:
            with _quiet_loading(), torch.random.fork_rng(devices=[]):  # a missing pooler is drawn at random
                self.model, report = AutoModel.from_pretrained(
                    name,
                    dtype=torch.float32,
                    use_safetensors=True,
                    trust_remote_code=False,
                    output_loading_info=True,
                )
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            # transformers makes up whatever is missing: random weights, or a tokenizer that knows no word.
            if missing := [key for key in report["missing_keys"] if not key.startswith(_UNUSED_PARTS)]:
                raise ValueError(f"it has no weights for {min(missing)}")
            if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer; save one in the same folder")
            if self.model.config.is_encoder_decoder:
                self.model = self.model.get_encoder()
            self.model.requires_grad_(False).eval().to(self.device)
            self.model.config.use_cache = False
            self.width = self.vectors(["look"]).shape[1]
        except Exception as error:  # the hub, the file formats and each architecture have their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load the language model {name!r}: {cause}") from error

    def vectors(self, texts: Sequence[str]) -> Tensor:
        """(texts, width): the mean of each text's last hidden states."""
        return torch.stack([states.mean(dim=0) for states in self.token_states(texts)])

    @torch.no_grad()
    def token_states(self, texts: Sequence[str], read: Callable[[], Tensor] | None = None) -> list[Tensor]:
        """For each text, (tokens, width) of the last hidden states, or of what `read` gives after a pass."""
        tokens = [torch.tensor(ids) for ids in self.tokenizer(list(texts), verbose=False)["input_ids"]]
        waiting = sorted(range(len(texts)), key=lambda i: -len(tokens[i]))
        states = {}
        while waiting:
            longest = len(tokens[waiting[0]])
            if longest > self.tokenizer.model_max_length:
                raise InputError(
                    f"{texts[waiting[0]]!r:.40} has {longest:,} tokens, and {self.name} reads at most "
                    f"{self.tokenizer.model_max_length:,}"
                )
            chunk = [i for i in waiting[: _CHUNK_TOKENS // longest + 1] if 2 * len(tokens[i]) > longest]
            del waiting[: len(chunk)]
            ids = pad_sequence([tokens[i] for i in chunk], batch_first=True, padding_value=-1).to(self.device)
            with mixed_precision(self.device), _OneDnnLinear():
                output = self.model(input_ids=ids.clamp(min=0), attention_mask=ids >= 0).last_hidden_state
            for i, row in zip(chunk, read() if read else output, strict=True):
                states[i] = row[: len(tokens[i])].float()
        return [states[i] for i in range(len(texts))]


@contextmanager
def _quiet_loading() -> Iterator[None]:
    """A checkpoint's unused task head is expected, and needs no report."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def truncate(scores: Tensor, threshold: float) -> Tensor:
    """TrufLL's mask along the last axis: the scores above `threshold`, or else the best one."""
    return (scores > threshold).scatter(-1, scores.argmax(dim=-1, keepdim=True), True)
