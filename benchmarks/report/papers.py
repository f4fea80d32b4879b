"""The papers' own figures, and the tables and pictures of theirs that a report repeats."""

from dataclasses import dataclass

Figure = tuple[float, float | None]
"""A mean, and its deviation if there is one."""


@dataclass(frozen=True)
class Cited:
    """One table of a paper, whose rows stand under those of our table with the title `table`."""

    table: str
    source: str
    caveat: str
    envs: list[str]
    rows: dict[str, list[Figure]]
    mark: str = "paper"


AGENT_ORDER = (
    "mipo",
    "gata",
    "gata-kl",
    "gata-trufll",
    "gata-csm",
    "gata-saycan",
    "ppo",
    "ppo-learn",
    "ppo-learn-state",
)
ADAPTATION = ("mipo", "gata-kl")
"""The agents of the MIPO paper's Figure 3: one with an adapted prior, and one with a frozen prior."""
LANGUAGE_MODEL_AGENTS, OTHER_LANGUAGE_MODEL = ("mipo", "gata-trufll", "gata-csm"), "gpt2"
"""What the MIPO paper's Table 4 compares."""


_MIPO = (
    "Wang, Li, Han, Ye and Lu, “Language Model Adaption for Reinforcement Learning with Natural Language "
    "Action Space”"
)
_LEARN = "Yan, Zhang and Reddy, “Improving Reward Shaping via Language Instruction”"
_NOT_COMPARABLE = "paper, not comparable"
_COOKING = [f"TextWorldCooking-D{number}-v0" for number in (1, 2, 3, 4)]
_MONTEZUMA = [f"Montezuma-Task{number}-v0" for number in (4, 6, 14)]
_WHILE_EXPLORING = (
    "Its figures are means of exploring episodes over 3 seeds, and ours score the chosen weights, so the "
    "test table is the closer comparison."
)

COOKING_TRAIN = Cited(
    "Points on train",
    f"Table 1 of {_MIPO}",
    _WHILE_EXPLORING,
    _COOKING,
    {
        "MIPO": [(3.53, 0.20), (1.94, 0.01), (2.57, 0.12), (2.95, 0.16)],
        "GATA": [(3.29, 0.13), (1.85, 0.07), (1.68, 0.18), (2.46, 0.11)],
        "GATA-TrufLL": [(2.94, 0.18), (1.77, 0.15), (0.99, 0.00), (2.59, 0.19)],
        "GATA-CSM": [(2.95, 0.53), (1.79, 0.11), (1.99, 0.26), (2.43, 0.33)],
        "GATA-SayCan": [(0.08, 0.02), (0.11, 0.00), (0.05, 0.00), (0.10, 0.02)],
    },
)
COOKING_TEST = Cited(
    "Points on test",
    f"Table 2 of {_MIPO}",
    "Its figures are of the final weights of 3 seeds, on GATA's games of the same levels.",
    _COOKING,
    {
        "MIPO": [(3.12, 0.20), (1.94, 0.04), (2.16, 0.04), (2.64, 0.21)],
        "GATA": [(2.73, 0.26), (1.77, 0.16), (1.47, 0.05), (2.25, 0.33)],
        "GATA-TrufLL": [(2.52, 0.24), (1.72, 0.09), (0.9, 0.0), (2.15, 0.57)],
        "GATA-CSM": [(2.58, 0.48), (1.78, 0.10), (1.75, 0.18), (2.47, 0.33)],
        "GATA-SayCan": [(0.08, 0.02), (0.08, 0.02), (0.1, 0.07), (0.05, 0.0)],
    },
)
TIDYING_TRAIN = Cited(
    "Points on train",
    f"Table 3 of {_MIPO}",
    "Its VirtualHome tasks and reward are not public, so its points are not comparable with ours.",
    ["VirtualHomeTidy-D1-v0", "VirtualHomeTidy-D2-v0"],
    {
        "MIPO": [(18.52, 6.35), (19.36, 1.86)],
        "GATA": [(5.05, 3.89), (9.66, 0.22)],
        "GATA-TrufLL": [(3.09, 3.35), (10.86, 0.23)],
        "GATA-CSM": [(3.15, 4.18), (9.8, 0.54)],
        "GATA-SayCan": [(11.23, 4.42), (10.46, 0.32)],
    },
    _NOT_COMPARABLE,
)
LANGUAGE_MODELS = Cited(
    "Points on train, by language model",
    f"Table 4 of {_MIPO}",
    _WHILE_EXPLORING,
    ["TextWorldCooking-D3-v0"],
    {
        "MIPO": [(2.57, 0.12)],
        "MIPO with GPT-2": [(2.44, 0.19)],
        "GATA-TrufLL with GPT-2": [(0.12, 0.01)],
        "GATA-CSM with GPT-2": [(1.40, 0.11)],
    },
)
FINAL_SUCCESSES = Cited(
    "Successes of the final policy",
    f"Table 1 of {_LEARN}",
    "Most of its counts exceed the 10,000 steps of its test, so they cannot be successes as we count them. "
    "It also gives the means over all 15 tasks of Goyal, Niekum and Mooney (2019): 903 without shaping and "
    "1,529 with LEARN.",
    _MONTEZUMA,
    {
        "No shaping": [(11761, None), (6382, None), (15434, None)],
        "LEARN": [(15379, None), (12797, None), (16069, None)],
        "LEARN with state": [(16443, None), (5132, None), (12377, None)],
    },
    _NOT_COMPARABLE,
)
MONTEZUMA_SUCCESS_RATE = Cited(
    "Episodes won, %",
    f"Table 1 of {_LEARN}",
    "Its rates are means of 9 runs, over a test of 10,000 steps.",
    _MONTEZUMA,
    {
        "No shaping": [(76.6, None), (0.0644, None), (15.2, None)],
        "LEARN": [(81.1, None), (0.445, None), (16.9, None)],
        "LEARN with state": [(84.2, None), (0.0866, None), (5.30, None)],
    },
)
TABLES = (
    COOKING_TRAIN,
    COOKING_TEST,
    TIDYING_TRAIN,
    LANGUAGE_MODELS,
    FINAL_SUCCESSES,
    MONTEZUMA_SUCCESS_RATE,
)
