"""MIPO: an actor-critic regularised toward an LM prior that adapts."""

from verbgym.agents.settings import MipoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import (
    PAPER_ADAPTATION,
    fast_actor,
    fast_network,
    paper_actor,
    paper_learner,
)


def fast(env: str) -> MipoSettings:
    return MipoSettings(**fast_network(env), **fast_actor(env))


def paper(env: str) -> MipoSettings:
    return MipoSettings(**paper_learner(env), **paper_actor(env), **PAPER_ADAPTATION)


BENCHMARK = Benchmark("mipo", "verbgym.agents.mipo:Mipo", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
