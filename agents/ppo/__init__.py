"""PPO from Stable-Baselines3, on our networks."""

from verbgym.agents.ppo.policy import CandidatePolicy

__all__ = ["CandidatePolicy"]
