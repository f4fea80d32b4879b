"""How fast each agent trains on one thread, beside Stable-Baselines3's MaskablePPO on the same env."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium as gym

from verbgym.agents.devices import set_up_cpu
from verbgym.benchmarks.harness.catalog import agent_names, find_benchmark
from verbgym.benchmarks.speed.timing import Timing, rate
from verbgym.envs.sharing import sharing

ENV = "TextWorldCooking-D2-v0"
PEER = "Stable-Baselines3's MaskablePPO, with an MLP"
_WARM_UP_STEPS = 4000
_PEER_ENVS, _PEER_ROLLOUT = 64, 16


def time_training(seconds: float) -> Iterator[Timing]:
    """Give the env steps that each agent plays and learns from in a second, halfway through its budget."""
    set_up_cpu(threads=1)
    yield Timing(ENV, PEER, _time_peer(seconds))
    with sharing():
        for name in agent_names():
            if "learning_rate" in find_benchmark(name).defaults(ENV, "fast").flat():
                agent = _warmed_up(name, "fast")
                yield Timing(ENV, name, rate(lambda agent=agent: agent.train_step(0.5).steps, seconds))  # type: ignore[misc]


def time_updates(seconds: float) -> Iterator[Timing]:
    """Give the updates that the critic, with any actor, makes in a second under each preset."""
    set_up_cpu(threads=1)
    with sharing():
        for preset, name in ((preset, name) for preset in ("fast", "paper") for name in ("gata", "mipo")):
            yield Timing(
                ENV, f"{name} {preset}: update", _time_update(_warmed_up(name, preset).trainer, seconds)
            )


def _warmed_up(name: str, preset: str) -> Any:
    """Return an agent that has played for a while."""
    benchmark = find_benchmark(name)
    config = benchmark.configure(ENV, preset, 0, benchmark.defaults(ENV, preset), {})
    agent, steps = config.make_agent(config.description.make_vec()), 0
    agent.start_training(config.description.make_vec)
    while steps < _WARM_UP_STEPS:
        steps += agent.train_step(progress=0.0).steps
    return agent


def _time_update(trainer: Any, seconds: float) -> float:
    def update() -> int:
        trainer.update(trainer.prepare(0, 0.5))
        return 1

    return rate(update, seconds)


def _time_peer(seconds: float) -> float:
    """It has its own defaults, but for the short rollouts that keep a measurement short."""
    from sb3_contrib import MaskablePPO

    from verbgym.wrappers.sb3 import SB3VecEnv

    with closing(SB3VecEnv(gym.make_vec(ENV, _PEER_ENVS, autoreset_mode="SameStep"))) as envs:
        model = MaskablePPO("MultiInputPolicy", envs, n_steps=_PEER_ROLLOUT, seed=0, device="cpu")

        def train() -> int:
            model.learn(_PEER_ENVS * _PEER_ROLLOUT, reset_num_timesteps=False)
            return _PEER_ENVS * _PEER_ROLLOUT

        return rate(train, seconds)
