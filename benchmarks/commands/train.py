"""`verbgym train`. Its flags depend on the agent, env and preset, so those three are read first."""

import argparse
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Any

import tyro

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import agent_names, find_benchmark
from verbgym.benchmarks.harness.display import describe_score, progress_bar
from verbgym.benchmarks.harness.env_flags import EnvFlags
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.errors import require_extra

DEFAULT_ENV = "TextWorldCooking-D2-v0"


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Train an agent, choose its weights on `valid`, and score them on every split.

    The same command resumes an interrupted run, and leaves a finished one alone.
    """

    env: str = DEFAULT_ENV
    """The env's id."""
    out: Path | None = None
    """The run folder. The default is a folder under runs/, named after the agent, env, preset and seed."""
    preset: str = "fast"
    """`fast` or `paper`: a set of defaults for the settings."""
    seed: int = 0
    tasks: EnvFlags = field(default_factory=EnvFlags)
    resources: Resources = field(default_factory=Resources)


def parse(args: Sequence[str]) -> None:
    if not args or args[0].startswith("-"):
        print("usage: verbgym train AGENT [--env ID] [--out DIR] [--preset fast|paper] [--seed N] ...\n")
        print(f"AGENT is {', '.join(agent_names())}, or your own module:Class.")
        print("`verbgym train AGENT --help` lists all of its flags.")
        sys.exit(0 if {"-h", "--help"} & set(args) else 2)

    first = argparse.ArgumentParser("verbgym train", add_help=False, allow_abbrev=False)
    first.add_argument("--env", default=DEFAULT_ENV)
    first.add_argument("--preset", default="fast")
    chosen, _ = first.parse_known_args(args[1:])
    benchmark = find_benchmark(args[0])
    defaults = benchmark.defaults(chosen.env, chosen.preset)
    settings = ("settings", type(defaults), field(default_factory=lambda: defaults))
    all_flags = make_dataclass("Train", [settings], bases=(Flags,), frozen=True, kw_only=True)
    flags: Any = tyro.cli(
        all_flags,
        args=args[1:],
        prog=f"verbgym train {args[0]}",
        description=Flags.__doc__,
        config=[tyro.conf.OmitArgPrefixes],
    )

    config = benchmark.configure(flags.env, flags.preset, flags.seed, flags.settings, flags.tasks.options())
    name = re.sub(r"[^\w.-]", "_", f"{config.agent}-{config.env}-{config.preset}-seed{config.seed}")
    _run(config, RunFolder(flags.out or Path("runs", name)), flags.resources)


def _run(config: Any, folder: RunFolder, resources: Resources) -> None:
    require_extra("agents", "torch", "safetensors", "matplotlib", "filelock")
    from verbgym.benchmarks.harness.training import train

    was_finished = folder.finished
    try:
        with progress_bar(config.agent) as watch:
            result = train(config, folder, resources, watch)
    except KeyboardInterrupt:
        print(f"Stopped. The same command resumes the run in {folder.path}.", file=sys.stderr)
        raise
    state = "was already finished" if was_finished else "is finished"
    print(f"{config.agent} on {config.env} {state}: {result['steps']:,} steps in {result['seconds']:.0f} s")
    print(f"Its weights, metrics and learning curve are in {folder.path}")
    for split, score in result["scores"].items():
        print(describe_score(split, score))
