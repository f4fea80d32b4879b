"""Stable-Baselines3's own PPO, with and without the `LanguageGuidance` wrapper and with no other change.

On a BabyAI task, LEARN is fitted on episodes that BabyAI's bot plays, which are written as JSON Lines:

    python sb3_guidance.py --env minigrid:BabyAI-KeyCorridorS3R1-v0

On Montezuma, it is fitted on recorded clips:

    python sb3_guidance.py --env Montezuma-Task13-v0
"""

import argparse
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

from verbgym.agents.learn.fitting import fit_learn
from verbgym.agents.learn.model import Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.envs.montezuma.features import fine_features
from verbgym.wrappers import LanguageGuidance


def write_bot_episodes(env_id, path, count=200):
    env = gym.make(env_id)
    from minigrid.utils.baby_ai_bot import BabyAIBot

    with path.open("w") as file:
        for seed in range(count):
            obs, _ = env.reset(seed=10_000 + seed)
            bot, actions, ended = BabyAIBot(env), [], False
            while not ended:
                actions.append(int(bot.replan()))
                ended = any(env.step(actions[-1])[2:4])
            print(json.dumps({"instruction": obs["mission"], "actions": actions}), file=file)


def fit(env_id, folder, updates):
    if "Montezuma" in env_id:
        return fit_learn(env_id, folder, FitSettings(encoder="words", updates=updates))
    folder.parent.mkdir(parents=True, exist_ok=True)
    write_bot_episodes(env_id, episodes := folder.with_suffix(".jsonl"))
    return fit_learn(env_id, folder, FitSettings(str(episodes), encoder="scratch", updates=updates))


def features(obs):
    if isinstance(obs, dict):  # BabyAI's view has the kind, the colour and the state of each square
        kinds, states = np.eye(11)[obs["image"][..., 0]], np.eye(3)[obs["image"][..., 2]]
        return np.hstack([kinds.ravel(), states.ravel()], dtype=np.float32)
    return fine_features(obs[None])[0]


def make_env(env_id, model):
    env = gym.make(env_id, **({"obs_type": "ram"} if "Montezuma" in env_id else {}))
    space = gym.spaces.Box(0, 1, features(env.reset()[0]).shape)
    if model is not None:
        env = LanguageGuidance(env, model)
    return gym.wrappers.TransformObservation(env, features, space)


def count_successes(env_id, model, steps, seed):
    successes = 0

    def count(variables, _):
        nonlocal successes
        for reward, info in zip(variables["rewards"], variables["infos"], strict=True):
            successes += info.get("env_reward", reward) > 0
        return True

    envs = DummyVecEnv([lambda: make_env(env_id, model)] * 8)
    options = {"n_steps": 64, "batch_size": 128, "n_epochs": 4, "learning_rate": 3e-3, "ent_coef": 0.01}
    PPO("MlpPolicy", envs, gae_lambda=0.9, seed=seed, device="cpu", **options).learn(steps, count)
    envs.close()
    return successes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--env", default="minigrid:BabyAI-KeyCorridorS3R1-v0")
    parser.add_argument("--learn", type=Path, default="models/guidance", help="fitted if it does not exist")
    parser.add_argument("--updates", type=int, default=600, help="for fitting LEARN")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    model = Learn.load(args.learn) if args.learn.exists() else fit(args.env, args.learn, args.updates)
    for name, chosen in [("PPO", None), ("PPO with guidance", model)]:
        print(f"{name}: {count_successes(args.env, chosen, args.steps, args.seed)} successes")
