"""GATA: double DQN with prioritised n-step replay."""

from verbgym.agents.settings import LearnerSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import fast_network, paper_learner


def fast(env: str) -> LearnerSettings:
    return LearnerSettings(**fast_network(env))


def paper(env: str) -> LearnerSettings:
    return LearnerSettings(**paper_learner(env))


BENCHMARK = Benchmark("gata", "verbgym.agents.gata:Gata", {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
