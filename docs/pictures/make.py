"""Draws the picture on each env's page, and trains and records the agent in the README's GIF."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
from PIL import Image

from verbgym.benchmarks.main import main

HERE = Path(__file__).parent
TEXT_ENVS = {  # for each picture, its id and how many moves the expert has made
    "cooking": ("TextWorldCooking-D4-v0", 3),
    "cooking-reworded": ("TextWorldCooking-Reworded-v0", 0),
    "cooking-explore": ("TextWorldCooking-Explore-v0", 12),
    "tidying": ("VirtualHomeTidy-D2-v0", 2),
    "tidying-sort": ("VirtualHomeTidy-Sort-v0", 4),
}
ONE_ROOM = ("cooking-reworded", "tidying-sort")  # the rest of their frames is empty


def draw_envs() -> None:
    """Write a PNG file for each env's page."""
    for name, (env_id, moves) in TEXT_ENVS.items():
        env = gym.make(f"verbgym.envs:{env_id}", split="test", render_mode="rgb_array")
        env.reset(options={"task": 0})
        for _ in range(moves):
            env.step(env.unwrapped.expert_action())
        frame = env.render()[:300] if name in ONE_ROOM else env.render()
        Image.fromarray(frame).save(HERE / f"{name}.png", optimize=True)
    env = gym.make("Montezuma-Task8-v0", render_mode="rgb_array")
    env.reset(seed=0)
    Image.fromarray(env.render()).resize((480, 420), Image.Resampling.NEAREST).save(HERE / "montezuma.png")


def record_agent() -> None:
    """Train MIPO with its defaults, and record it on a test game."""
    with TemporaryDirectory() as run:
        main(["train", "mipo", "--env", "TextWorldCooking-D4-v0", "--out", run])
        watch = ["play", "--agent", run, "--split", "test", "--task", "4", "--deterministic", "--top", "3"]
        main([*watch, "--video", str(HERE / "mipo.gif"), "--force"])


if __name__ == "__main__":
    draw_envs()
    record_agent()
