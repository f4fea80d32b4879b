"""From an instruction to its words, and from words to frozen vectors."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from verbgym.envs.errors import InputError

MAX_CHARACTERS = 1000
COMMON_WORDS = 20_000
"""Besides the words it is fitted on, a model keeps this many, for instructions that it has not met."""
VECTOR_WIDTH = 50


def split_words(instruction: str) -> list[str]:
    """Split a text into lower-case words, without accents or punctuation."""
    if len(instruction) > MAX_CHARACTERS:
        raise InputError(
            f"the instruction has {len(instruction):,} characters; the limit is {MAX_CHARACTERS:,}"
        )
    letters = unicodedata.normalize("NFKD", instruction.casefold())
    words = re.findall(r"\w+", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    if not words:
        raise InputError(f"the instruction is empty: {instruction!r} has no words")
    return words


def read_rows(path: Path) -> Iterator[tuple[str, str, str]]:
    """Give the place, the first field and the rest of each line that is not blank."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if fields := line.split(maxsplit=1):
                    yield f"{path}, line {number}", fields[0], "".join(fields[1:]).strip()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def glove_vectors(path: Path, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Read the vectors of the `wanted` words and of the file's first words, which are the commonest."""
    vectors: dict[str, np.ndarray] = {}
    for where, word, numbers in read_rows(path):
        if len(vectors) < COMMON_WORDS or word in wanted:
            try:
                vector = np.array(numbers.split(), np.float32)
            except ValueError:
                raise InputError(f"{where}: expected a word and then numbers") from None
            first = next(iter(vectors.values()), vector)
            if not 0 < len(vector) == len(first) or not np.isfinite(vector).all():
                raise InputError(f"{where}: expected as many finite numbers as on the first line")
            vectors.setdefault(word, vector)
    if not any(word in vectors for word in wanted):
        raise InputError(f"{path} has none of the words of the instructions")
    return vectors


def lm_vectors(name: str, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Return an LM's input embeddings, averaged over each word's pieces, along their main axes."""
    from verbgym.wrappers.language_model import LanguageModel

    lm = LanguageModel(name)
    ids = lm.tokenizer.get_vocab()
    common = [word for word in sorted(ids, key=ids.__getitem__) if re.fullmatch("[a-z]+", word)][
        :COMMON_WORDS
    ]
    words = sorted({*wanted, *common})
    table = lm.model.get_input_embeddings().weight.numpy()
    pieces = lm.tokenizer(words, add_special_tokens=False)["input_ids"]
    vectors = np.stack([table[own or [0]].mean(axis=0) for own in pieces])
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -VECTOR_WIDTH:]
    return dict(zip(words, vectors / vectors.std(), strict=True))
