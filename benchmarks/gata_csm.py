"""GATA-CSM: GATA-TrufLL with its LM tuned on the best episodes."""

from verbgym.agents.offpolicy.settings import CsmSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import presets

BENCHMARK = Benchmark("gata-csm", "verbgym.agents.gata_csm:GataCsm", presets(CsmSettings(), "off-policy"))

if __name__ == "__main__":
    BENCHMARK.main()
