"""PPO, for any env with discrete actions. On the text envs it scores each available action."""

from verbgym.agents.ppo.settings import PpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import env_options, presets

BENCHMARK = Benchmark("ppo", "verbgym.agents.ppo.agent:Ppo", presets(PpoSettings(), "ppo"), env_options)

if __name__ == "__main__":
    BENCHMARK.main()
