"""`verbgym export`."""

import sys
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import tyro

from verbgym.agents.runs.config import check_seed
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.players import choose_env, load_player
from verbgym.envs.errors import InputError
from verbgym.envs.files import printable


@dataclass(frozen=True)
class ChatFlags:
    """These flags are only for a .jsonl file of chats."""

    won_only: bool = False
    """Leave out the episodes that were not won."""
    history: int = 8
    """How many of the latest moves a prompt holds."""
    chat: bool = False
    """Give each of those moves a turn, in place of one message with the whole prompt."""
    prose: bool = False
    """Show the game's own text in place of facts. It needs --backend textworld."""
    template: str | None = None
    """Your own prompt, as a format string with the fields that TextPrompt knows."""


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
    chats: tyro.conf.OmitArgPrefixes[ChatFlags] = ChatFlags(),
) -> None:
    """Write episodes of the expert or of a trained agent as a new Minari data set, or as chats for an LLM.

    Args:
        dataset_id: Such as cooking/expert-v0. It goes under $MINARI_DATASETS_PATH, or ~/.minari/datasets.
            A name that ends in .jsonl is a file of chats instead, with one line for each move.
        env: The env's id. With --agent, the default is the one that it trained on.
        agent: A run folder. Without it, the expert plays.
        split: train, valid, test or unseen.
        episodes: How many, taking the tasks in turn. The default is one for each task.
        seed: The seed of the agent's sampling.
        deterministic: Take the agent's best action, and do not sample.
    """
    from rich.progress import track

    is_chats = dataset_id.lower().endswith(".jsonl")
    if not is_chats and chats != ChatFlags():
        raise InputError("the flags for chats need a file name that ends in .jsonl")
    check_seed(seed)
    bar = partial(track, description="playing", disable=not sys.stdout.isatty())
    with choose_env(env, agent, split, tasks) as game:
        player = None if agent is None else load_player(agent, game, seed)
        arguments = dataset_id, game, player, episodes, seed, deterministic, bar
        if is_chats:
            from verbgym.benchmarks.harness.chat_export import export_chats

            size, place = f"{export_chats(*arguments, **asdict(chats)):,} chats", Path(dataset_id)
        else:
            from verbgym.benchmarks.harness.export import export_episodes

            dataset = export_episodes(*arguments)
            size = f"{dataset.total_episodes:,} episodes of {dataset.total_steps:,} steps in all"
            place = Path(dataset.storage.data_path).parent
    print(printable(f"wrote {size} to {place}"))
