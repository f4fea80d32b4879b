"""`verbgym fit-learn`."""

import json as json_module
from pathlib import Path

import tyro

from verbgym.agents.learn.settings import FitSettings
from verbgym.benchmarks.harness.display import say
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import require_extra


def command(
    env: str,
    out: Path,
    settings: tyro.conf.OmitArgPrefixes[FitSettings] = FitSettings(),  # noqa: B008
    tasks: tyro.conf.OmitArgPrefixes[EnvFlags] = EnvFlags(),  # noqa: B008
    json: bool = False,
) -> None:
    """Fit LEARN, which tells whether actions suit an instruction, and score it on held-out pairs.

    Args:
        env: The env, as for `verbgym train`. A model serves every level of its family.
        out: A new folder for the model.
        json: Print one JSON object.
    """
    require_extra("agents", "torch", "safetensors")
    description = EnvDescription.of(env, tasks.options(), tasks.wrappers())
    from verbgym.agents.learn.fitting import fit_learn
    from verbgym.benchmarks.harness.process import catching_signals, own_process

    with own_process(1, settings.seed), catching_signals(deferred=False):
        scores = fit_learn(description, out, settings).card.fit["accuracies"]
    if json:
        print(json_module.dumps(scores))
    else:
        say(f"The model is in {out}")
        print("\n".join(f"{name:22}{score:.1%}" for name, score in scores.items()))
