"""MaskablePPO with a policy that scores each available action, on the native vector env."""

import argparse

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from verbgym.agents.ppo import CandidatePolicy
from verbgym.wrappers import SB3VecEnv

ENV = "verbgym.envs:TextWorldCooking-D1-v0"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=30_000)
parser.add_argument("--out", default="candidates.zip")
args = parser.parse_args()
torch.set_num_threads(1)  # the network is too small to share out

envs = gym.make_vec(ENV, 64, autoreset_mode="SameStep")
model = MaskablePPO(
    CandidatePolicy,
    SB3VecEnv(envs),
    policy_kwargs=CandidatePolicy.options(envs),
    n_steps=16,
    batch_size=128,
    n_epochs=4,
    learning_rate=2e-3,
    gamma=0.9,
    ent_coef=0.02,
    seed=0,
)
model.learn(args.steps).save(args.out)

valid = Monitor(gym.make(ENV, split="valid"))
valid.reset(seed=0)
points, _ = evaluate_policy(MaskablePPO.load(args.out), valid, n_eval_episodes=20, deterministic=False)
print(f"valid: {points:.2f} of 4 points")
