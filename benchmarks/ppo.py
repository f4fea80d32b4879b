"""PPO from Stable-Baselines3. On the text envs it is masked, and scores each available action."""

from verbgym.agents.settings import MontezumaPpoSettings, PpoSettings
from verbgym.benchmarks.harness.catalog import Benchmark
from verbgym.benchmarks.harness.presets import Values, fast_network, paper_network
from verbgym.envs.montezuma import is_montezuma

_MONTEZUMA: Values = {
    "learning_rate": 7e-4,
    "final_learning_rate": 7e-4,
    "gamma": 0.99,
    "entropy_weight": 0.01,
}


def fast(env: str) -> PpoSettings | MontezumaPpoSettings:
    if not is_montezuma(env):
        return PpoSettings(**fast_network(env))
    return MontezumaPpoSettings(
        steps=150_000,
        envs=16,
        rollout_steps=32,
        batch_size=128,
        gae_lambda=0.95,
        **_MONTEZUMA,
    )


def paper(env: str) -> PpoSettings | MontezumaPpoSettings:
    """On Montezuma, the set-up of LEARN. The MIPO paper has no PPO: its network, budget and actor's rate."""
    if not is_montezuma(env):
        return PpoSettings(**paper_network(env), learning_rate=5e-4, final_learning_rate=5e-4)
    return MontezumaPpoSettings(
        steps=500_000,
        obs_type="pixels",
        envs=1,
        rollout_steps=64,
        batch_size=8,
        gae_lambda=1.0,
        **_MONTEZUMA,
    )


def agent_class(env: str) -> str:
    return "verbgym.agents.ppo." + ("montezuma:MontezumaPpo" if is_montezuma(env) else "text:TextPpo")


BENCHMARK = Benchmark("ppo", agent_class, {"fast": fast, "paper": paper})

if __name__ == "__main__":
    BENCHMARK.main()
