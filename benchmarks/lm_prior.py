"""The frozen LM prior acting alone. It learns nothing, so both presets are the same."""

from verbgym.agents.settings import PriorSettings
from verbgym.benchmarks.harness.catalog import Benchmark

BENCHMARK = Benchmark(
    "lm-prior",
    "verbgym.agents.lm_prior:LmPrior",
    dict.fromkeys(["fast", "paper"], lambda env: PriorSettings()),
)

if __name__ == "__main__":
    BENCHMARK.main()
