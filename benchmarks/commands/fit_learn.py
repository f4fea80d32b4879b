"""`verbgym fit-learn`."""

import json as json_module
from pathlib import Path

import tyro

from verbgym.agents.learn.settings import FitSettings
from verbgym.envs.description import check_env
from verbgym.envs.errors import require_extra


def command(
    env: str,
    out: Path,
    settings: tyro.conf.OmitArgPrefixes[FitSettings] = FitSettings(),  # noqa: B008
    json: bool = False,
) -> None:
    """Fit LEARN, which tells whether actions suit an instruction, and score it on held-out pairs.

    Args:
        env: The env's id. A model fitted for one Montezuma task serves them all.
        out: A new folder for the model.
        json: Print one JSON object.
    """
    require_extra("agents", "torch", "safetensors")
    check_env(env)
    import torch

    from verbgym.agents.learn.fitting import fit_learn

    torch.set_num_threads(1)
    scores = fit_learn(env, out, settings).card.fit["accuracies"]
    if json:
        print(json_module.dumps(scores))
    else:
        print(f"The model is in {out}")
        print("\n".join(f"{name:22}{score:.1%}" for name, score in scores.items()))
