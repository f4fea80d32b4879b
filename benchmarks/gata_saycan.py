"""GATA-SayCan: a trained GATA that acts on Q times the LM score."""

from verbgym.agents.settings import SayCanSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import fast_network, paper_learner


def fast(env: str) -> SayCanSettings:
    return SayCanSettings(**fast_network(env))


def paper(env: str) -> SayCanSettings:
    return SayCanSettings(**paper_learner(env))


BENCHMARK = Benchmark("gata-saycan", "verbgym.agents.gata_saycan:GataSayCan", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
