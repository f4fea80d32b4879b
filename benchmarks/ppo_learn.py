"""PPO that the instruction guides, through LEARN (Goyal, Niekum and Mooney, 2019), with `ppo`'s settings."""

from verbgym.agents.ppo.settings import ShapedPpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import env_options, presets

BENCHMARK = Benchmark(
    "ppo-learn", "verbgym.agents.ppo.shaped:ShapedPpo", presets(ShapedPpoSettings(), "ppo"), env_options
)

if __name__ == "__main__":
    BENCHMARK.main()
