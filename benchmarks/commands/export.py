"""`verbgym export`."""

import sys
from functools import partial
from pathlib import Path

import tyro

from verbgym.agents.runs.config import check_seed
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.players import choose_env, load_player
from verbgym.envs.files import printable


def command(
    dataset_id: str,
    /,
    env: str | None = None,
    agent: Path | None = None,
    split: str = "train",
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    tasks: tyro.conf.OmitArgPrefixes[EnvFlags] = EnvFlags(),  # noqa: B008
) -> None:
    """Write episodes of the expert or of a trained agent as a new Minari data set.

    Args:
        dataset_id: Such as cooking/expert-v0. It goes under $MINARI_DATASETS_PATH, or ~/.minari/datasets.
        env: The env's id. With --agent, the default is the one that it trained on.
        agent: A run folder. Without it, the expert plays.
        split: train, valid, test or unseen.
        episodes: How many, taking the tasks in turn. The default is one for each task.
        seed: Of the agent's sampling.
        deterministic: Take the agent's best action, and do not sample.
    """
    from rich.progress import track

    from verbgym.benchmarks.harness.export import export_episodes

    check_seed(seed)
    bar = partial(track, description="playing", disable=not sys.stdout.isatty())
    with choose_env(env, agent, split, tasks) as game:
        player = None if agent is None else load_player(agent, game, seed)
        dataset = export_episodes(dataset_id, game, player, episodes, seed, deterministic, bar)
    folder = Path(dataset.storage.data_path).parent
    size = f"{dataset.total_episodes:,} episodes of {dataset.total_steps:,} steps in all"
    print(printable(f"wrote {size} to {folder}"))
