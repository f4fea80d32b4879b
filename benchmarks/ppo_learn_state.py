"""`ppo-learn` whose LEARN also reads the state (Yan, Zhang and Reddy): frames, or a text env's graph."""

from verbgym.agents.ppo.settings import ShapedPpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import env_options, presets

BENCHMARK = Benchmark(
    "ppo-learn-state",
    "verbgym.agents.ppo.shaped:ShapedPpo",
    presets(ShapedPpoSettings().changed(state=True), "ppo"),
    env_options,
)

if __name__ == "__main__":
    BENCHMARK.main()
