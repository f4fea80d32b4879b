"""PPO with LEARN's language reward shaping (Goyal, Niekum and Mooney, 2019). PPO's settings are `ppo`'s."""

from verbgym.agents.ppo.settings import ShapedPpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import env_options, presets

BENCHMARK = Benchmark(
    "ppo-learn", "verbgym.agents.ppo.shaped:ShapedPpo", presets(ShapedPpoSettings(), "ppo"), env_options
)

if __name__ == "__main__":
    BENCHMARK.main()
