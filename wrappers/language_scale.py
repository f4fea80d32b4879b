"""One scale for the scores of every language model: DistilBERT's.

Each model has its own range of cosines: where DistilBERT's run from 0.3 to 0.8, GPT-2's all lie above 0.95.
A threshold is carried from DistilBERT to another model by its rank among the scores of fixed probe sentences,
so that both models mask the same share of them.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

_SAME_MODEL = 0.01  # bfloat16 moves a decile by less, and another model by far more


@dataclass(frozen=True)
class _Probes:
    """Model-written instructions and actions in one style, and the deciles of DistilBERT's cosines."""

    instructions: Sequence[str]
    commands: str  # with commas between them
    deciles: Sequence[float]

    @property
    def actions(self) -> list[str]:
        return self.commands.split(", ")


_RECIPE = (
    "your goal is: Recipe #1 --------- Gather all following ingredients and follow the directions to prepare "
    "this tasty meal. Ingredients: {} Directions: {} prepare meal"
)
_STYLES = (
    _Probes(
        [
            _RECIPE.format("red apple", "chop the red apple fry the red apple"),
            _RECIPE.format("purple potato", "dice the purple potato grill the purple potato"),
            _RECIPE.format("banana white onion", "slice the banana roast the banana chop the white onion"),
        ],
        "look, inventory, go east, go south, open fridge, close oven, open wooden door, examine table, "
        "examine stove, examine cookbook, examine counter, examine red apple, examine purple potato, "
        "drop knife, drop white onion, eat banana, take knife from counter, take cookbook from table, "
        "take white onion from fridge, take yellow potato from counter, take red apple from counter, "
        "put knife on stove, put purple potato on table, put banana on counter, insert red apple into oven, "
        "slice banana with knife, dice purple potato with knife, cook red apple with stove",
        [0.28, 0.454, 0.46, 0.488, 0.514, 0.599, 0.67, 0.703, 0.74, 0.748, 0.767],
    ),
    _Probes(
        [
            "put plate-141 into / on cabinet-208",
            "put mug-93 into / on sofa-112. put plate-141 into / on dishwasher-227",
            "put book-58 into / on desk-310",
        ],
        "walktowards bedroom-12, walktowards cabinet-208, walktowards kitchentable-231, "
        "walktowards plate-141, walktowards plate-144, walktowards cutleryfork-262, walktowards mug-97, "
        "walktowards bookshelf-105, walktowards waterglass-64, walktowards kitchencabinet-236, "
        "walktowards dishbowl-270, "
        "walktowards cupcake-195, walktowards book-61, walktowards fridge-305, walktowards nightstand-102, "
        "walktowards cutleryknife-283, grab mug-93, grab dishbowl-271, open dishwasher-227, "
        "putback book-58 desk-310",
        [0.695, 0.717, 0.737, 0.742, 0.748, 0.757, 0.767, 0.772, 0.78, 0.792, 0.922],
    ),
)


def carry_threshold(
    threshold: float, words: Collection[str], vectors: Callable[[Sequence[str]], np.ndarray]
) -> float:
    """Return the cosine of another model that has the rank which `threshold` has among DistilBERT's.

    Args:
        threshold: A cosine of DistilBERT's, from -1 to 1.
        words: The env's vocabulary, which picks the probes whose verbs it knows best.
        vectors: Gives the other model's vector, of unit length, for each text.
    """
    probes = max(_STYLES, key=lambda style: np.mean([text.split()[0] in words for text in style.actions]))
    own = np.quantile(vectors(probes.instructions) @ vectors(probes.actions).T, np.linspace(0, 1, 11))
    if np.allclose(own, probes.deciles, rtol=0, atol=_SAME_MODEL):
        return threshold
    return float(np.interp(threshold, [-1, *probes.deciles, 1], [-1, *own, 1]))
