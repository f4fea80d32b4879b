"""How LEARN is fitted. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from verbgym.agents.settings import Count, Group, Meta, NonNegative, Share
from verbgym.envs.errors import InputError

Encoder = Literal["sentence", "words", "scratch"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class FitSettings(Group):
    """These settings choose the data, the encoder and the training of one LEARN model."""

    data: str | None = None
    """Your described episodes: a JSON Lines file, a Minari data set's folder or id, or a folder with
    annotations.txt and action_labels.txt. Without it, episodes are recorded in the env."""
    encoder: Encoder = "sentence"
    """A frozen sentence encoder, frozen word vectors under a GRU, or a GRU from scratch."""
    lm: str = MINILM
    """The Hugging Face model behind `sentence`, and behind `words` unless there is a GloVe file."""
    glove: str | None = None
    """A GloVe text file, for `words`."""
    state: bool = False
    """Also read the state, which is a text env's graph or else a VAE's latents of five frames."""
    updates: Count | None = None
    """How many updates to make. The default is 1,500 on annotations, 600 on clips and 300 on a text env."""
    learning_rate: NonNegative = 3e-3
    """Adam's peak rate."""
    mixup: Share = 0.5
    """The share of training pairs that are blended with random play, so that the potential grades an
    exploring agent. The original has 0."""
    singles: Share = 0.5
    """The share of training pairs that show a single action of the clip, which is what guidance asks about.
    The original has 0. A text env uses it only with `state`, and paid random play not at all."""
    clips: Annotated[int, Meta(ge=40)] = 1000
    """How many clips to record, in an env without text actions."""
    vae_updates: Count = 1000
    """How many updates the VAE gets, when the state is read from frames."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """The seed of the recorded clips, the first weights and the training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.glove is not None and self.encoder != "words":
            raise InputError("only the encoder `words` reads a GloVe file")
