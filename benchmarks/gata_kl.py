"""GATA-KL: MIPO with its prior frozen."""

from verbgym.agents.settings import KlSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import fast_actor, fast_network, paper_actor, paper_learner


def fast(env: str) -> KlSettings:
    return KlSettings(**fast_network(env), **fast_actor(env))


def paper(env: str) -> KlSettings:
    return KlSettings(**paper_learner(env), **paper_actor(env))


BENCHMARK = Benchmark("gata-kl", "verbgym.agents.gata_kl:GataKl", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
