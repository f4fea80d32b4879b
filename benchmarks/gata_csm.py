"""GATA-CSM: GATA-TrufLL with its LM tuned on the best episodes."""

from verbgym.agents.offpolicy.settings import CsmSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import FOR_TRUNCATION, presets

BENCHMARK = Benchmark(
    "gata-csm", "verbgym.agents.gata_csm:GataCsm", presets(CsmSettings(), "off-policy", FOR_TRUNCATION)
)

if __name__ == "__main__":
    BENCHMARK.main()
