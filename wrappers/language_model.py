"""A frozen Hugging Face encoder or decoder, as a source of one vector for each text."""

import gc
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.sharing import shared
from verbgym.wrappers.language_scale import carry_threshold
from verbgym.wrappers.model_files import model_folder, model_revision
from verbgym.wrappers.vector_store import stored_vectors

require_extra("agents", "torch", "transformers")

import numpy as np  # noqa: E402
import torch  # noqa: E402
from torch import Tensor  # noqa: E402
from torch.overrides import TorchFunctionMode  # noqa: E402

DISTILBERT = "distilbert/distilbert-base-uncased"
_CHUNK_TOKENS = 512
_FEWEST_TOKENS, _PADDED_TO = 16, 4
"""A smaller pass or other padding rounds otherwise, and a vector must not depend on the texts beside it."""
_UNUSED_PARTS = ("pooler.", "decoder.")


@cache
def native_bfloat16(device: torch.device) -> bool:
    """Say whether `device` is a GPU with bfloat16 in its hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.version.hip is None and torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "xpu" and torch.xpu.is_bf16_supported(including_emulation=False)


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """Compute in bfloat16 where a GPU has it natively. All other devices, and every CPU, keep float32."""
    return torch.autocast(device.type, torch.bfloat16) if native_bfloat16(device) else nullcontext()


class _OneDnnLinear(TorchFunctionMode):
    """Sends a CPU's linear layers to oneDNN, which on AMD's is twice as fast as torch's default, MKL."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.linear and args[0].is_cpu and torch.backends.mkldnn.is_available():
            return func(args[0].to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return func(*args, **kwargs or {})


class LanguageModel:
    """This is a frozen model. It scores an action by the cosine of its vector with the instruction's.

    Args:
        name: A folder, or a name on the Hugging Face hub. The model must have safetensors weights.
        device: Any device that torch knows.

    Attributes:
        revision: The hub's commit of the loaded files, or None for a folder.
        width: The length of a vector.
    """

    def __init__(self, name: str = DISTILBERT, device: str | torch.device = "cpu") -> None:
        self.name, self.device = name, torch.device(device)
        folder, self.revision = model_folder(name), model_revision(name)
        try:
            self.model, self.tokenizer = shared(_load, folder, self.device)
            self.width = self.vectors(["look"]).shape[1]
        except Exception as error:  # the file formats and each architecture have their own
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"cannot load the language model {name!r}: {cause}") from error

    def vectors(self, texts: Sequence[str]) -> Tensor:
        """Return the mean of each text's last hidden states, as (texts, width)."""
        return torch.stack([states.mean(dim=0) for states in self.token_states(texts)])

    def cached_vectors(self, texts: Sequence[str]) -> Tensor:
        """Return `vectors`. On a CPU, those of a model from the hub are kept in the user's cache folder."""
        if self.revision is None or self.device.type != "cpu":
            return self.vectors(texts)
        return torch.from_numpy(stored_vectors(self.revision, texts, lambda new: self.vectors(new).numpy()))

    def cutoff(self, threshold: float, vocabulary: Collection[str]) -> float:
        """Return this model's own cosine for a truncation threshold λ, which is on DistilBERT's scale.

        Call it once, and hand the result to `truncate` with the raw cosines. Every model then masks about the
        same share of an env's actions at the same λ. For DistilBERT the result is `threshold` itself. To
        compare raw cosines with λ instead, as runs of format 1 did, hand `threshold` to `truncate` directly.

        Args:
            threshold: λ, from -1 to 1.
            vocabulary: The env's words, which choose the style of the probe sentences that are measured.
        """
        return carry_threshold(threshold, vocabulary, self.unit_vectors)

    def unit_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Return `vectors` on the host, scaled to length 1, so that their products are cosines."""
        vectors = self.cached_vectors(texts).cpu().numpy()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @torch.no_grad()
    def token_states(self, texts: Sequence[str], read: Callable[[], Tensor] | None = None) -> list[Tensor]:
        """Return each text's last hidden states as (tokens, width), or what `read` gives after a pass."""
        tokens = self.tokenizer(list(texts), verbose=False)["input_ids"]
        limit, states = self.tokenizer.model_max_length, {}
        for text, own in zip(texts, tokens, strict=True):
            if len(own) > limit:
                raise InputError(
                    f"{text!r:.40} has {len(own):,} tokens, and {self.name} reads at most {limit:,}"
                )
        padded = [own + [-1] * min(-len(own) % _PADDED_TO, limit - len(own)) for own in tokens]
        for length, group in groupby(sorted((len(own), i) for i, own in enumerate(padded)), lambda x: x[0]):
            waiting, rows = [i for _, i in group], _CHUNK_TOKENS // length + 1
            for start in range(0, len(waiting), rows):
                chunk = waiting[start : start + rows]
                chunk *= -(-_FEWEST_TOKENS // (len(chunk) * length))
                ids = torch.tensor([padded[i] for i in chunk], device=self.device)
                with mixed_precision(self.device), _OneDnnLinear():
                    output = self.model(input_ids=ids.clamp(min=0), attention_mask=ids >= 0).last_hidden_state
                for i, row in zip(chunk, read() if read else output, strict=True):
                    states[i] = row[: len(tokens[i])].float()
        return [states[i] for i in range(len(texts))]


def _load(folder: Path, device: torch.device) -> tuple[Any, Any]:
    with quick_and_quiet(), torch.random.fork_rng(devices=[]):  # a missing pooler is drawn at random
        from transformers import AutoModel, AutoTokenizer

        model, report = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # transformers makes up whatever is missing: random weights, or a tokenizer that knows no word.
    if missing := [key for key in report["missing_keys"] if not key.startswith(_UNUSED_PARTS)]:
        raise ValueError(f"it has no weights for {min(missing)}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer; save one in the same folder")
    if model.config.is_encoder_decoder:
        model = model.get_encoder()
    model.requires_grad_(False).eval().to(device)
    model.config.use_cache = False
    return model, tokenizer


@contextmanager
def quick_and_quiet() -> Iterator[None]:
    """Hold off the garbage collector, which takes a third of the time of transformers' imports, and the logs.

    A checkpoint's unused task head is expected, and needs no report.
    """
    with ExitStack() as restore:
        if gc.isenabled():
            gc.disable()
            restore.callback(gc.enable)
        from transformers.utils import logging

        restore.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            logging.disable_progress_bar()
            restore.callback(logging.enable_progress_bar)
        yield


def truncate(scores: Tensor, cutoff: float) -> Tensor:
    """Return TrufLL's mask along the last axis: the cosines above `cutoff`, or else the best one.

    `LanguageModel.cutoff` gives the cutoff for a threshold λ.
    """
    return (scores > cutoff).scatter(-1, scores.argmax(dim=-1, keepdim=True), True)
