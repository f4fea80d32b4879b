"""GATA-TrufLL: GATA among the actions that a frozen LM scores high."""

from verbgym.agents.settings import TrufLLSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import fast_network, paper_learner, paper_truncation


def fast(env: str) -> TrufLLSettings:
    return TrufLLSettings(**fast_network(env))


def paper(env: str) -> TrufLLSettings:
    return TrufLLSettings(**paper_learner(env), **paper_truncation(env))


BENCHMARK = Benchmark("gata-trufll", "verbgym.agents.gata_trufll:GataTrufLL", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
