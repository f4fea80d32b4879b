"""GATA-KL: MIPO with its prior frozen."""

from verbgym.agents.offpolicy.settings import KlSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark("gata-kl", "verbgym.agents.gata_kl:GataKl", presets(KlSettings(), "off-policy"))

if __name__ == "__main__":
    BENCHMARK.main()
