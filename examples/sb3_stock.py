"""Stable-Baselines3's own PPO, DQN and MaskablePPO, unchanged, on envs in subprocesses.

Their policies read symbol ids as plain numbers, so do not expect much of them: see sb3_candidates.py.
"""

import argparse

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecMonitor


def make_env():
    return gym.make("verbgym.envs:TextWorldCooking-D1-v0")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()

    envs = VecMonitor(SubprocVecEnv([make_env] * args.workers))
    for algorithm, options in [
        (PPO, {"n_steps": 128}),
        (DQN, {"buffer_size": 10_000}),
        (MaskablePPO, {"n_steps": 128}),
    ]:
        model = algorithm("MultiInputPolicy", envs, seed=0, **options).learn(args.steps)
        points = [episode["r"] for episode in model.ep_info_buffer]
        print(f"{algorithm.__name__}: {sum(points) / len(points):.2f} points in its last episodes")
    envs.close()
