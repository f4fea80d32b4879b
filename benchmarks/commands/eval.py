"""`verbgym eval`. An agent that is given by name has flags of its own, so that is read first."""

import json
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from verbgym.agents.llm.chat_model import RequestError
from verbgym.agents.llm.settings import LlmSettings
from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.api import evaluate
from verbgym.benchmarks.harness.catalog import DEFAULT_ENV, find_benchmark, names_an_agent
from verbgym.benchmarks.harness.display import describe_score, progress_bar, say
from verbgym.benchmarks.harness.flags import parse_flags, peek
from verbgym.envs.description import check_env


@dataclass(frozen=True, kw_only=True)
class Flags:
    """Score a run's chosen weights, or an agent that does not learn."""

    dir_or_agent: Annotated[tyro.conf.Positional[str], tyro.conf.arg(metavar="DIR_OR_AGENT")]
    """A run folder; or expert, random, llm, another agent that does not learn, or your own module:Class."""
    split: str | None = None
    """train, valid, test or unseen. The default is test, or the only one that the tasks have."""
    env: str | None = None
    """Another id than the run was trained on."""
    episodes: int | None = None
    """How many to play. The default is 10 of each task if the agent or the env is random, and else one."""
    deterministic: bool = False
    """Take the best action, and do not sample."""
    seed: int | None = None
    """The seed of the sampling. The default is the run's, or else 0."""
    device: str = "auto"
    """Any device that torch knows, or `auto` for a GPU if there is one that it can use."""
    threads: int = 1
    """Torch's CPU threads. A local language model is faster with one for each core."""
    out: Path | None = None
    """A folder for a result that `verbgym report` reads. The same command resumes from it."""
    json: bool = False
    """Print one JSON object."""


@dataclass(frozen=True, kw_only=True)
class RunFlags(Flags):
    """Score a run's chosen weights, or an agent that does not learn."""

    lm: str | None = None
    """Where the run's local language model is now, if it has moved."""


def parse(args: Sequence[str]) -> None:
    """Run the command."""
    env = peek(args, "env", DEFAULT_ENV)
    check_env(env)  # a user's module may declare more flags
    defaults = None
    if args and names_an_agent(args[0]):
        defaults = find_benchmark(args[0]).defaults(env, "fast")
        flags, settings = parse_flags(Flags, defaults, args, "verbgym eval", training=False)
    else:
        flags, settings = parse_flags(RunFlags, None, args, "verbgym eval")
        settings = {"lm": flags.lm} if flags.lm else {}
    is_slow = isinstance(defaults, LlmSettings)
    try:
        with (
            progress_bar(flags.dir_or_agent)
            if is_slow
            else nullcontext(lambda progress, history: None) as watch
        ):
            score = evaluate(
                flags.dir_or_agent,
                flags.env,
                split=flags.split,
                episodes=flags.episodes,
                env_options=flags.tasks.options(),
                wrappers=flags.tasks.wrappers(),
                deterministic=flags.deterministic,
                seed=flags.seed,
                device=flags.device,
                threads=flags.threads,
                out=flags.out,
                watch=watch,
                **settings,
            )
    except KeyboardInterrupt:
        if flags.out:
            say(f"Stopped. The same command resumes the evaluation in {flags.out}.", sys.stderr)
        raise
    except RequestError:
        if flags.out and RunFolder(flags.out).config.exists():
            say(f"The finished episodes are kept in {flags.out}, and the same command resumes.", sys.stderr)
        raise
    if flags.json:
        unfinished = not (names_an_agent(flags.dir_or_agent) or RunFolder(flags.dir_or_agent).finished)
        notes = {"unfinished": True} if unfinished else {}
        print(json.dumps({"split": score.split, **score.figures(), **score.metrics, **notes}))
    else:
        shown = {name: round(x, 4) if isinstance(x, float) else x for name, x in score.metrics.items()}
        say("\n".join([describe_score(score), *(f"{name}: {value}" for name, value in shown.items())]))
