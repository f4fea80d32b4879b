"""Write expert episodes as a Minari data set, and read them back."""

import argparse

import gymnasium as gym
import minari

from verbgym.benchmarks.harness.export import export_episodes

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--id", default="cooking-d2/expert-v0")
parser.add_argument("--episodes", type=int, default=100)
args = parser.parse_args()

export_episodes(args.id, gym.make("verbgym.envs:TextWorldCooking-D2-v0"), episodes=args.episodes)

dataset = minari.load_dataset(args.id)
print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps. The first:")
game, episode = dataset.recover_environment().unwrapped, dataset[0]
for step, (action, reward) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
    obs = {key: values[step] for key, values in episode.observations.items()}
    print(f"  {game.decode(obs)['actions'][action]}: {reward:g}")
