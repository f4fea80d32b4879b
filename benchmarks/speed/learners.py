"""One update of each learner, on one thread, with a replay of random play."""

from collections.abc import Iterator
from typing import Any

from verbgym.agents.batch import Batch
from verbgym.agents.devices import set_up_cpu
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.speed.timing import Timing, rate

ENV = "TextWorldCooking-D2-v0"
_REPLAY_STEPS = 3000


def time_learners(seconds: float) -> Iterator[Timing]:
    set_up_cpu(threads=1)
    for preset in ("fast", "paper"):
        for name, parts in [("gata", "critic"), ("mipo", "critic, actor and prior")]:
            yield Timing(ENV, f"{name} {preset}: {parts} update", _updates(name, preset, seconds))


def _updates(name: str, preset: str, seconds: float) -> float:
    benchmark = find_benchmark(name)
    config = benchmark.configure(ENV, preset, 0, benchmark.defaults(ENV, preset), {})
    agent: Any = config.make_agent(config.description.make_vec())
    agent.start_training(config.description.make_vec)
    while agent.replay.step_count < _REPLAY_STEPS:
        agent.train_step(progress=0.0)
    if name == "mipo":  # a run reads each string once, and then never again
        agent.scorer.target_scores(Batch.from_states(agent.replay.states))

    def update() -> int:
        agent.update(agent.replay.sample(agent.settings.batch_size, agent.rng))
        if name == "mipo":
            agent.update_prior()
        return 1

    return rate(update, 4 * seconds)
