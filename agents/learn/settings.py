"""How LEARN is fitted. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Literal, get_args

from verbgym.envs.errors import InputError, check_choice

Encoder = Literal["sentence", "words", "scratch"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class FitSettings:
    data: str | None = None
    """A folder with annotations.txt and action_labels.txt. Without it, episodes are recorded in the env."""
    encoder: Encoder = "sentence"
    """A frozen sentence encoder, frozen word vectors under a GRU, or a GRU from scratch."""
    lm: str = MINILM
    """The Hugging Face model behind `sentence`, and behind `words` unless there is a GloVe file."""
    glove: str | None = None
    """A GloVe text file, for `words`."""
    state: bool = False
    """Also read the state: a text env's graph, or else a VAE's latents of five frames."""
    updates: int | None = None
    """By default 1,500 on annotations, 600 on recorded clips and 300 on a text env."""
    learning_rate: float = 3e-3
    """Adam's peak rate."""
    mixup: float = 0.5
    """The share of training pairs that are blended with random play, so that the potential grades an
    exploring agent. The original has 0."""
    clips: int = 1000
    """How many clips to record, in an env without text actions."""
    vae_updates: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("encoder", self.encoder, get_args(Encoder))
        if not 0 <= self.mixup <= 1:
            raise InputError(f"mixup must be from 0 to 1, not {self.mixup}")
        if self.glove is not None and self.encoder != "words":
            raise InputError("only the encoder `words` reads a GloVe file")
        for name, least in {
            "updates": 1,
            "learning_rate": 0,
            "clips": 40,
            "vae_updates": 1,
            "seed": 0,
        }.items():
            value = getattr(self, name)
            if value is not None and not value >= least:
                raise InputError(f"{name} must be at least {least}, not {value}")
