"""`verbgym speed`."""

import json as json_module
import sys
from dataclasses import asdict
from importlib.util import find_spec

from rich.console import Console
from rich.table import Column, Table

from verbgym.benchmarks.speed.timing import Timing
from verbgym.envs.errors import InputError


def command(seconds: float = 1.0, learners: bool = True, json: bool = False) -> None:
    """Time the envs and the agents on one core, beside each peer that is installed.

    Args:
        seconds: For each measurement.
        learners: Also time the agents' training, if the agents extra is installed.
        json: Print one JSON object.
    """
    from verbgym.benchmarks.speed.envs import time_envs
    from verbgym.benchmarks.speed.peers import time_peers

    timings: dict[str, list[Timing]] = {"envs": [], "peers": [], "training": [], "updates": []}
    with Console(stderr=True).status("timing"):
        timings["envs"] += time_envs(seconds)
        timings["peers"] += time_peers(2 * seconds)
        if learners and find_spec("transformers"):
            from verbgym.benchmarks.speed.learners import time_training, time_updates

            try:
                timings["training"] += time_training(2 * seconds)
                timings["updates"] += time_updates(2 * seconds)
            except InputError as error:  # the LM needs a download; the other timings still stand
                print(f"verbgym: some agents were not timed: {error}", file=sys.stderr)
    if json:
        print(json_module.dumps({kind: [asdict(t) for t in rows] for kind, rows in timings.items()}))
    else:
        _print_tables(**timings)


def _print_tables(
    envs: list[Timing], peers: list[Timing], training: list[Timing], updates: list[Timing]
) -> None:
    from verbgym.benchmarks.speed.envs import COPYING, VECTOR

    table = Table("task", "through", Column("steps/s", justify="right"), "times as fast as", box=None)
    for timing in envs + peers:
        rivals = peers if timing.interface.startswith("gym.") else []
        if timing.interface == COPYING:
            rivals = [other for other in envs if other.interface == VECTOR]
        ratios = ", ".join(
            f"{timing.per_second / rival.per_second:,.0f}x {rival.interface}"
            for rival in rivals
            if rival.task == timing.task
        )
        table.add_row(timing.task, timing.interface, f"{timing.per_second:,.0f}", ratios)
    console = Console(width=max(Console().width, 120))
    console.print(table)
    if training:
        table = Table(f"training on {training[0].task}", Column("steps/s", justify="right"), "", box=None)
        for timing in training:
            table.add_row(
                timing.interface,
                f"{timing.per_second:,.0f}",
                f"{timing.per_second / training[0].per_second:.1f}x",
            )
        console.print("", table)
    if updates:
        table = Table(f"on {updates[0].task}, batch 64", Column("seconds", justify="right"), box=None)
        for timing in updates:
            table.add_row(timing.interface, f"{1 / timing.per_second:.4f}")
        console.print("", table)
