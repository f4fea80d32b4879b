"""PPO with LEARN's language reward shaping (Goyal, Niekum and Mooney, 2019). PPO's settings are `ppo`'s."""

from dataclasses import asdict
from typing import Any

from verbgym.agents.settings import MontezumaShapedSettings, Settings, ShapingSettings, TextShapedSettings
from verbgym.benchmarks import ppo
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.envs.montezuma import is_montezuma


def fast(env: str) -> ShapingSettings:
    return _shaped(env, ppo.fast(env), scale=0.3, encoder="words" if is_montezuma(env) else "scratch")


def paper(env: str) -> ShapingSettings:
    """The original chooses λ from 1, 0.1 and 0.01 on the other tasks; this is the middle one."""
    return _shaped(env, ppo.paper(env), scale=0.1, mixup=0.0)


def _shaped(env: str, plain: Settings, **shaping: Any) -> ShapingSettings:
    return (MontezumaShapedSettings if is_montezuma(env) else TextShapedSettings)(**asdict(plain), **shaping)


def agent_class(env: str) -> str:
    return "verbgym.agents.ppo.shaped:" + ("ShapedMontezumaPpo" if is_montezuma(env) else "ShapedTextPpo")


BENCHMARK = Benchmark("ppo-learn", agent_class, {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
