"""GATA-SayCan: a trained GATA that acts on Q times the LM score."""

from verbgym.agents.offpolicy.settings import SayCanSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark(
    "gata-saycan", "verbgym.agents.gata_saycan:GataSayCan", presets(SayCanSettings(), "off-policy")
)

if __name__ == "__main__":
    BENCHMARK.main()
