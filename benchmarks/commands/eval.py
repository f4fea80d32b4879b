"""`verbgym eval`."""

import json as json_module
from dataclasses import asdict
from pathlib import Path

import tyro

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import check_env, has_splits
from verbgym.benchmarks.harness.display import describe_score
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.envs.errors import require_extra


def command(
    folder: Path,
    /,
    split: str | None = None,
    env: str | None = None,
    tasks: tyro.conf.OmitArgPrefixes[EnvFlags] = EnvFlags(),  # noqa: B008
    deterministic: bool = False,
    device: str = "auto",
    json: bool = False,
) -> None:
    """Score a run's chosen weights. An agent that samples plays each task 10 times.

    Args:
        folder: The run folder.
        split: train, valid, test or unseen. The default is test, or all the games of your own. A Montezuma
            task has only train.
        env: Another id than the run was trained on.
        deterministic: Take the best action, and do not sample.
        device: cpu, cuda or auto.
        json: Print one JSON object.
    """
    require_extra("agents", "torch", "safetensors")
    from verbgym.agents.devices import set_up_cpu
    from verbgym.benchmarks.harness.evaluation import evaluate_run

    set_up_cpu(1)
    run = RunFolder(folder)
    config = tasks.applied_to(run.read_config(), env, split)
    check_env(config.env)
    unsplit = "games" in config.env_options or not has_splits(config.env)
    split = split or ("train" if unsplit else "test")
    score = asdict(evaluate_run(run, config, split, device, deterministic))
    print(json_module.dumps({"split": split, **score}) if json else describe_score(split, score))
