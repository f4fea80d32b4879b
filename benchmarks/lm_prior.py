"""The frozen LM prior acting alone. It learns nothing."""

from verbgym.agents.prior.settings import LmPriorSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark("lm-prior", "verbgym.agents.lm_prior:LmPrior", presets(LmPriorSettings(), "prior"))

if __name__ == "__main__":
    BENCHMARK.main()
