"""GATA-CSM: GATA-TrufLL with its LM tuned on the best episodes."""

from verbgym.agents.settings import CsmSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import PAPER_ADAPTATION, fast_network, paper_learner, paper_truncation


def fast(env: str) -> CsmSettings:
    return CsmSettings(**fast_network(env))


def paper(env: str) -> CsmSettings:
    return CsmSettings(**paper_learner(env), **paper_truncation(env), **PAPER_ADAPTATION)


BENCHMARK = Benchmark("gata-csm", "verbgym.agents.gata_csm:GataCsm", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
