"""`verbgym play`."""

import sys
from pathlib import Path

import tyro

from verbgym.agents.runs.config import check_seed
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.players import choose_env, load_player
from verbgym.envs.errors import InputError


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
    tasks: tyro.conf.OmitArgPrefixes[EnvFlags] = EnvFlags(),  # noqa: B008
) -> None:
    """Play one episode of a text env in the terminal, or watch a trained agent play it.

    Args:
        env: The env's id. With --agent, the default is the one that it trained on.
        agent: The run folder of an agent to watch.
        split: train, valid, test or unseen.
        task: Which task of the split. The default is a random one.
        seed: Of that draw, and of the agent's sampling.
        partial: Show only what the player has seen.
        top: How many of the agent's actions to list on each step.
        delay: Seconds between the agent's steps, in a terminal.
        deterministic: Take the agent's best action, and do not sample.
    """
    from verbgym.benchmarks.harness.playing import Person, Spectator, play_episode
    from verbgym.wrappers import PartialObservation

    check_seed(seed)
    if top < 1 or not 0 <= delay <= 3600:
        raise InputError(f"--top must be at least 1 and --delay from 0 to 3600, not {top} and {delay:g}")
    with choose_env(env, agent, split, tasks) as game:
        if not hasattr(game.unwrapped, "vocabulary"):
            raise InputError("play is for the envs with text actions")
        game = PartialObservation(game) if partial else game
        player: Person | Spectator
        if agent is None:
            player = Person(game)
        else:
            pause = delay if sys.stdout.isatty() else 0.0
            player = Spectator(load_player(agent, game, seed), top, pause, deterministic)
        play_episode(game, player, seed, task)
