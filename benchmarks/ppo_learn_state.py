"""`ppo-learn` whose LEARN also reads the state (Yan, Zhang and Reddy): frames, or a text env's graph."""

from dataclasses import replace

from verbgym.agents.settings import ShapingSettings
from verbgym.benchmarks import ppo_learn
from verbgym.benchmarks.harness.catalog import Benchmark


def fast(env: str) -> ShapingSettings:
    return replace(ppo_learn.fast(env), state=True)


def paper(env: str) -> ShapingSettings:
    return replace(ppo_learn.paper(env), state=True)


BENCHMARK = Benchmark("ppo-learn-state", ppo_learn.agent_class, {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
