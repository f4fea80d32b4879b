"""The 15 Montezuma's Revenge tasks of Goyal, Niekum and Mooney (2019), on ale-py."""

from typing import Literal

from verbgym.envs.families import Family, Option, register_level
from verbgym.envs.montezuma.tasks import TASKS

ENTRY_POINT = "verbgym.envs.montezuma.env:MontezumaEnv"
HORIZON = 1000
MONTEZUMA = Family(
    "Montezuma",
    __name__,
    measure="successes",
    recorder="verbgym.envs.montezuma.recorder:Recorder",
    annotations="atari-lang",
    options={
        "description": Option(
            int, "Which of the task's three descriptions is the instruction: 0, 1 or 2.", 0, replicate=True
        ),
        "instruction": Option(
            str, "Your own text, in place of the task's description.", tasks=True, names_row=True
        ),
        "obs_type": Option(Literal["ram", "pixels"], "Whether the agent sees 128 bytes or a grey frame."),
        "frameskip": Option(int | tuple[int, int], "The frames in a step, or the least and the most."),
        "repeat_action_probability": Option(float, "The chance that a frame keeps the last frame's action."),
        "noops": Option(
            int | tuple[int, int], "The idle steps before an episode, or the least and the most."
        ),
    },
)


def register_montezuma() -> None:
    """Register an id for each of the tasks."""
    for task in TASKS:
        register_level(
            MONTEZUMA,
            f"Task{task}",
            entry_point=ENTRY_POINT,
            max_episode_steps=HORIZON,
            kwargs={"task": task},
        )
