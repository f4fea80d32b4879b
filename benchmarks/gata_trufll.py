"""GATA-TrufLL: GATA among the actions that a frozen LM scores high."""

from verbgym.agents.offpolicy.settings import TrufLLSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import FOR_TRUNCATION, presets

BENCHMARK = Benchmark(
    "gata-trufll",
    "verbgym.agents.gata_trufll:GataTrufLL",
    presets(TrufLLSettings(), "off-policy", FOR_TRUNCATION),
)

if __name__ == "__main__":
    BENCHMARK.main()
