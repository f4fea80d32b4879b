"""GATA: deep Q-learning with prioritised n-step replay."""

from verbgym.agents.offpolicy.settings import GataSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark("gata", "verbgym.agents.gata:Gata", presets(GataSettings(), "off-policy"))

if __name__ == "__main__":
    BENCHMARK.main()
