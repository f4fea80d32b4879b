"""The engines that ours replace, each through its own interface. One that is not installed is left out."""

import itertools
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import Any

import gymnasium as gym

from verbgym.benchmarks.speed.envs import LARGEST
from verbgym.benchmarks.speed.timing import Timing, rate
from verbgym.envs.cooking.domain import COOKING
from verbgym.envs.registration import HORIZON
from verbgym.envs.tidying.domain import TIDYING

_GAMES = 3
_JVM_WARM_UP_SECONDS = 3


def time_peers(seconds: float) -> Iterator[Timing]:
    """Give the steps that each installed simulator makes in a second."""
    if find_spec("textworld"):
        yield Timing(LARGEST["cooking"], "TextWorld", _textworld(seconds))
    if find_spec("textworld_express") and shutil.which("java"):
        yield Timing(LARGEST["cooking"], "TextWorldExpress", _textworld_express(seconds))
    if find_spec("virtualhome"):
        yield Timing(LARGEST["tidying"], "VirtualHome's executor", _executor(seconds))


def _textworld(seconds: float) -> float:
    """With facts and admissible commands, on games that are already compiled and loaded."""
    import textworld

    from verbgym.envs.cooking.compiler import story_file

    def episodes() -> int:
        steps = 0
        for env in envs:
            state = env.reset()
            for _ in range(HORIZON):
                state, _, ended = env.step(rng.choice(state.admissible_commands))
                steps += 1
                if ended:
                    break
        return steps

    rng, wanted = random.Random(0), textworld.EnvInfos(facts=True, admissible_commands=True)
    stories = [story_file(task.source) for task in COOKING.load_tasks("D4")["train"].tasks[:_GAMES]]
    with ExitStack() as stack:
        envs = [stack.enter_context(closing(textworld.start(str(story), wanted))) for story in stories]
        return rate(episodes, seconds)


def _textworld_express(seconds: float) -> float:
    """On its own cooking game, set like D4. It plays in another process, so this is wall time."""
    from textworld_express import TextWorldExpressEnv

    def episode() -> int:
        _, info = env.reset(seed=rng.randrange(1000), gameFold="train")
        steps, ended = 0, False
        while not ended and steps < HORIZON:
            _, _, ended, info = env.step(rng.choice(info["validActions"]))
            steps += 1
        return steps

    rng, env = random.Random(0), TextWorldExpressEnv(envStepLimit=HORIZON)
    env.load("cookingworld", "numLocations=6,numIngredients=3,includeDoors=1,limitInventorySize=0")
    rate(episode, _JVM_WARM_UP_SECONDS, time.perf_counter)
    return rate(episode, seconds, time.perf_counter)


def _executor(seconds: float) -> float:
    """It runs commands that our engine found, so it is spared listing actions and triplets."""

    def record(task: int) -> list[str]:
        _, info = env.reset(options={"task": task})
        commands = []
        for _ in range(HORIZON):
            commands.append(rng.choice(info["actions"]))
            info = env.step(commands[-1])[-1]
        return commands

    def episode() -> int:
        task, commands = next(recordings)
        player: Any = start(task.source)
        for command in commands:
            player.execute(command)
        return len(commands)

    rng, start, tasks = random.Random(0), TIDYING.load_upstream(), TIDYING.load_tasks("D2")["train"].tasks
    with closing(gym.make(LARGEST["tidying"])) as env:
        recordings = itertools.cycle([(task, record(i)) for i, task in enumerate(tasks[:20])])
    return rate(episode, seconds)
