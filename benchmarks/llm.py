"""A prompted chat model. It learns nothing, so this script is `verbgym eval llm`."""

import sys

from verbgym.agents.llm.settings import LlmSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.main import main

BENCHMARK = Benchmark(
    "llm",
    "verbgym.agents.llm.agent:LlmAgent",
    dict.fromkeys(["fast", "paper"], lambda env, chosen: LlmSettings()),
)

if __name__ == "__main__":
    main(["eval", "llm", *sys.argv[1:]])
