"""How each wrapper changes the first observation of one game."""

import argparse

import gymnasium as gym

from verbgym.wrappers import GataActionFilter, LanguageTruncation, PartialObservation, StringObservation

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="TextWorldCooking-D2-v0")
parser.add_argument("--lm", default="distilbert/distilbert-base-uncased", help="a name or a folder")
args = parser.parse_args()

for name, env in {
    "no wrapper": gym.make(args.env),
    "GataActionFilter": GataActionFilter(gym.make(args.env)),
    "LanguageTruncation": LanguageTruncation(gym.make(args.env), args.lm, threshold=0.6),
    "PartialObservation": PartialObservation(gym.make(args.env)),
}.items():
    obs, info = StringObservation(env).reset(options={"task": 0})
    print(f"{name}: {len(obs['triplets'])} triplets, {len(obs['actions'])} actions")
