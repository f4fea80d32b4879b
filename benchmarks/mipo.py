"""MIPO: an actor-critic regularised toward an LM prior that adapts."""

from verbgym.agents.offpolicy.settings import MipoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark("mipo", "verbgym.agents.mipo:Mipo", presets(MipoSettings(), "off-policy"))

if __name__ == "__main__":
    BENCHMARK.main()
