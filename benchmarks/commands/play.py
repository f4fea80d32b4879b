"""`verbgym play`."""

import sys
from pathlib import Path

import tyro

from verbgym.agents.runs.config import check_seed
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.players import choose_env, load_player
from verbgym.envs.errors import InputError
from verbgym.envs.files import printable


def command(
    env: str | None = None,
    /,
    agent: Path | None = None,
    split: str = "train",
    task: int | None = None,
    seed: int | None = None,
    partial: bool = False,
    top: int = 5,
    delay: float = 1.0,
    deterministic: bool = False,
    video: Path | None = None,
    force: bool = False,
    tasks: tyro.conf.OmitArgPrefixes[EnvFlags] = EnvFlags(),  # noqa: B008
) -> None:
    """Play one episode of a text env in the terminal, or watch a trained agent play it.

    Args:
        env: The env's id. With --agent, the default is the one that it trained on.
        agent: The run folder of an agent to watch.
        split: train, valid, test or unseen.
        task: Which task of the split. The default is a random one.
        seed: The seed of that draw, and of the agent's sampling.
        partial: Short for --observability partial.
        top: How many of the agent's actions to list on each step.
        delay: Seconds between the agent's steps, in a terminal or a video.
        deterministic: Take the agent's best action, and do not sample.
        video: Also write the episode to this .gif or .mp4 file.
        force: Replace that file if it exists.
    """
    from verbgym.agents.protocol import TextEnvironment
    from verbgym.benchmarks.play.episode import play_episode
    from verbgym.benchmarks.play.players import Person, Spectator

    check_seed(seed)
    if top < 1 or not 0 <= delay <= 3600:
        raise InputError(f"--top must be at least 1 and --delay from 0 to 3600, not {top} and {delay:g}")
    if video is not None:
        from verbgym.benchmarks.play.video import check_video, write_video

        check_video(video, force)
    with choose_env(env, agent, split, tasks, **{"observability": "partial"} if partial else {}) as game:
        if not isinstance(game.unwrapped, TextEnvironment):
            raise InputError("play is for the envs with text actions")
        player: Person | Spectator
        if agent is None:
            player = Person(game)
        else:
            pause = delay if sys.stdout.isatty() and video is None else 0.0
            player = Spectator(load_player(agent, game, seed), top, pause, deterministic)
        moments = play_episode(game, player, seed, task)
        if video is not None:
            write_video(video, game.unwrapped, moments, delay)
            print(printable(f"wrote {len(moments)} frames to {video}"))
