"""`verbgym train`. Its flags depend on the agent, env and preset, so those three are read first."""

import atexit
import gc
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.api import default_folder, train
from verbgym.benchmarks.harness.catalog import DEFAULT_ENV, agent_names, find_benchmark
from verbgym.benchmarks.harness.display import describe_score, progress_bar, say
from verbgym.benchmarks.harness.flags import parse_flags, peek
from verbgym.benchmarks.harness.presets import DECISIVE
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.errors import require_extra


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Train an agent, choose its weights on `valid`, and score them on every split.

    The same command resumes an interrupted run, and leaves a finished one alone.
    """

    env: str = DEFAULT_ENV
    """The env's id, `module:ID` for one that a module registers, or `module:function` for a factory."""
    out: Path | None = None
    """The run folder. The default is a folder under runs/, named after the agent, env, preset and seed."""
    preset: str = "fast"
    """`fast` or `paper`: a set of defaults for the settings."""
    seed: int = 0
    """On a CPU, the same seed and number of threads give the same run."""
    resources: Resources = field(default_factory=Resources)


def parse(args: Sequence[str]) -> None:
    """Run the command."""
    if not args or args[0].startswith("-"):
        print("usage: verbgym train AGENT [--env ID] [--out DIR] [--preset fast|paper] [--seed N] ...\n")
        print(f"AGENT is {', '.join(agent_names())}, or your own module:Class.")
        print("`verbgym train AGENT --help` lists all of its flags.")
        sys.exit(0 if {"-h", "--help"} & set(args) else 2)
    agent, *rest = args
    env, preset = peek(rest, "env", DEFAULT_ENV), peek(rest, "preset", "fast")
    chosen = {name: value for name in DECISIVE if (value := peek(rest, name, ""))}
    defaults = find_benchmark(agent).defaults(env, preset, chosen)
    flags, settings = parse_flags(Flags, defaults, rest, f"verbgym train {agent}")
    require_extra("agents", "torch")
    # Torch and transformers make millions of lasting objects, which the collector would scan again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from verbgym.agents.devices import set_up_cpu

    set_up_cpu(flags.resources.threads)
    out = flags.out or default_folder(agent, flags.env, flags.preset, flags.seed)
    was_finished = RunFolder(out).finished
    try:
        with progress_bar(agent) as watch:
            run = train(
                agent,
                flags.env,
                out=out,
                seed=flags.seed,
                preset=flags.preset,
                env_options=flags.tasks.options(),
                wrappers=flags.tasks.wrappers(),
                watch=watch,
                **asdict(flags.resources),
                **settings,
            )
    except KeyboardInterrupt:
        say(f"Stopped. The same command resumes the run in {out}.", sys.stderr)
        raise
    state = "was already finished" if was_finished else "is finished"
    say(f"{agent} on {run.config.env} {state}: {run.steps:,} steps in {run.seconds:.0f} s on {run.device}")
    say(f"Its weights, metrics and learning curve are in {out}")
    for score in run.scores.values():
        say(describe_score(score))
