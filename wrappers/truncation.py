"""TrufLL's truncation (Martin et al., 2022) as a wrapper, for any agent."""

import gymnasium as gym
import numpy as np

from verbgym.envs.errors import InputError
from verbgym.envs.text.engine import Observation
from verbgym.wrappers.filters import ActionFilter, Info
from verbgym.wrappers.language_model import DISTILBERT, LanguageModel, truncate

# isort: split
import torch  # after language_model, which names the extra if torch is missing


class LanguageTruncation(ActionFilter):
    """This wrapper offers the actions whose LM score is above `threshold`, or else the best one.

    The score is the cosine between the vectors of the action and the instruction, as for `gata-trufll`.
    The LM reads each distinct string once.

    Args:
        env: A text env.
        lm: A Hugging Face encoder or decoder, by name or folder; or a `LanguageModel` that envs share.
        threshold: λ, from -1 to 1, on the scale of DistilBERT's cosines. Any other model's scores are put on
            that scale, so that it masks about the same share of the actions.

    Example:
        >>> env = LanguageTruncation(gym.make("verbgym.envs:TextWorldCooking-D1-v0"), threshold=1.0)
        >>> obs, info = env.reset(seed=0)
        >>> len(info["actions"])
        1
    """

    def __init__(self, env: gym.Env, lm: str | LanguageModel = DISTILBERT, threshold: float = 0.5) -> None:
        if not -1 <= threshold <= 1:
            raise InputError(f"threshold is a cosine, from -1 to 1, and cannot be {threshold!r}")
        gym.utils.RecordConstructorArgs.__init__(self, lm=lm, threshold=threshold, _disable_deepcopy=True)
        super().__init__(env)
        self.lm = lm if isinstance(lm, LanguageModel) else LanguageModel(str(lm))
        self.threshold, self._cutoff = threshold, self.lm.cutoff(threshold, self.vocabulary)
        self._vectors: dict[str, np.ndarray] = {}  # of unit length

    def keep(self, obs: Observation, info: Info) -> list[bool]:
        texts = [info["instruction"], *info["actions"]]
        if not all(text in self._vectors for text in texts):
            self._read(texts, [obs["instruction"], *obs["actions"]])
        vectors = np.array([self._vectors[text] for text in texts])
        return truncate(torch.from_numpy(vectors[1:] @ vectors[0]), self._cutoff).tolist()

    def _read(self, texts: list[str], rows: list[np.ndarray]) -> None:
        """The LM reads the symbols, as the agents' LMs do. A command may spell them in another case."""
        pairs = zip(texts, rows, strict=False)  # the rows are padded
        new = {text: self.vocabulary.join(row) for text, row in pairs if text not in self._vectors}
        self._vectors.update(zip(new, self.lm.unit_vectors(list(new.values())), strict=True))
