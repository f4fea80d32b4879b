"""PPO from Stable-Baselines3. On the text envs it is masked, and scores each available action."""

from verbgym.agents.settings import PpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import fast_network, paper_network


def fast(env: str) -> PpoSettings:
    return PpoSettings(**fast_network(env))


def paper(env: str) -> PpoSettings:
    """The MIPO paper has no PPO: this is its network and budget, at the rate of its actor."""
    return PpoSettings(**paper_network(env), learning_rate=5e-4, final_learning_rate=5e-4)


BENCHMARK = Benchmark("ppo", "verbgym.agents.ppo.text:TextPpo", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
