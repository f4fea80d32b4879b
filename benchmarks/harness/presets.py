"""The parts of the two presets that all agents share, so that each gets the same network and budget."""

from typing import Any

Values = dict[str, Any]

_FAST_BY_ENV: dict[str, Values] = {
    "TextWorldCooking-D3-v0": {"steps": 120_000, "rounds": 10},
    "TextWorldCooking-D4-v0": {"steps": 150_000, "rounds": 7},
    "VirtualHomeTidy-D1-v0": {"name_dropout": 1.0},
    "VirtualHomeTidy-D2-v0": {"steps": 120_000, "name_dropout": 1.0},
}
_PAPER_FINAL_ALPHA = {"TextWorldCooking-D1-v0": 0.15, "TextWorldCooking-D4-v0": 0.25}


def fast_network(env: str) -> Values:
    """What differs on this env from the defaults of the settings classes."""
    return _FAST_BY_ENV.get(env.rpartition(":")[2], {})


def fast_actor(env: str) -> Values:
    """α is in units of reward. Tidying pays 5 points at a time, and on D3 a point can be far away."""
    if _is_tidying(env):
        return {"alpha_start": 0.3, "alpha_end": 0.1}
    return {"alpha_end": 0.01} if env.endswith("TextWorldCooking-D3-v0") else {}


def paper_network(env: str) -> Values:
    episodes = 20_000 if _is_tidying(env) else 60_000
    return {
        "steps": None,
        "episodes": episodes,
        "validations": episodes // 1000,
        "network": "gata",
        "width": 64,
        "rounds": 6,
    }


def paper_learner(env: str) -> Values:
    network = paper_network(env)
    episodes = network["episodes"]
    return network | {
        "patience": 3,
        "envs": 25,
        "batch_size": 128 if _is_tidying(env) else 64,
        "updates": 0.5,
        "warmup": 100 / episodes,
        "optimizer": "radam",
        "learning_rate": 1e-3,
        "final_learning_rate": 1e-3,
        "max_n_step": 1 if _is_tidying(env) else 3,
        "cut_returns": False,
        "receipts": False,
        "replay_size": 500_000,
        "episode_filter": 0.1,
        "target_copies": episodes // 500,
        "epsilon_end": 0.1,
        "explore_by_kind": False,
        "anneal": 20_000 / episodes,
    }


def paper_truncation(env: str) -> Values:
    return {"threshold": 0.75 if _is_tidying(env) else 0.5}


def paper_actor(env: str) -> Values:
    return {
        "alpha_start": 0.5,
        "alpha_end": _PAPER_FINAL_ALPHA.get(env.rpartition(":")[2], 0.1),
        "actor_reads_q": False,
        "actor_learning_rate": 5e-4,
        "policy_uniform": 0.05,
    }


PAPER_ADAPTATION: Values = {"adapt": "last-block", "prior_updates": 1.0}


def _is_tidying(env: str) -> bool:
    return "VirtualHomeTidy" in env
