"""Scores an agent on a split, visiting each task equally often."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np

from verbgym.agents import Agent
from verbgym.agents.collector import play
from verbgym.agents.protocol import takes_info
from verbgym.agents.runs.result import Score
from verbgym.benchmarks.harness.held_out import Tasks
from verbgym.envs.errors import InputError
from verbgym.envs.text.sync import SyncTextEnvs
from verbgym.envs.text.vector import TextVectorEnv

REPEATS = 10
"""Episodes on each task, if the agent or the env is random."""
_MOST_ENVS = 200
_STEPS_BETWEEN_LOOP_CHECKS = 4

Outcomes = dict[int, list[float]]
"""By an episode's number: its points, the most points, its success and its steps."""


class Evaluation:
    """An evaluation holds the episodes on which one agent is scored, and the envs that play them.

    Args:
        repeats: How often each task is played, unless neither the agent nor the env is random.
        episodes: How many to play in all, taking the tasks in turn, in place of `repeats`.
    """

    def __init__(
        self,
        agent: Agent,
        tasks: Tasks,
        repeats: int = REPEATS,
        episodes: int | None = None,
        deterministic: bool = False,
    ) -> None:
        if episodes is not None and not (isinstance(episodes, int | np.integer) and 1 <= episodes <= 10**7):
            raise InputError(f"episodes must be a whole number from 1 to 10,000,000, not {episodes!r}")
        self.agent, self.tasks, self.deterministic = agent, tasks, deterministic
        numbers: list[Any] = list(range(len(tasks.keys))) or [None]
        may_sample = agent.samples or not tasks.keys
        sampled = not tasks.keys or (agent.samples and not deterministic)
        self.order = [numbers[i % len(numbers)] for i in range(episodes or len(numbers) * repeats**sampled)]
        count = min(episodes or len(numbers) * repeats**may_sample, _MOST_ENVS)
        self.envs = tasks.make_vec(count if agent.plays_side_by_side else 1)

    def score(
        self,
        outcomes: Outcomes | None = None,
        on_progress: Callable[[Outcomes], None] = lambda outcomes: None,
        cut_loops: bool = False,
    ) -> Score:
        """Play the episodes that are not among `outcomes` yet, and return the means over all of them.

        Args:
            on_progress: It is called whenever the outcomes so far can be kept for resuming.
            cut_loops: Stop once every episode that is left is sure to repeat itself until the horizon.
        """
        agent, outcomes, width = self.agent, outcomes or {}, self.envs.num_envs
        own_env, agent.env = agent.env, self.envs
        try:
            for start in range(0, len(self.order), width):
                if left := [
                    i for i in range(start, min(start + width, len(self.order))) if i not in outcomes
                ]:
                    self._play(left, outcomes, on_progress, cut_loops and self._can_tell_loops())
        finally:
            agent.env = own_env
        points, most, success_rate, steps = np.mean([outcomes[i] for i in sorted(outcomes)], axis=0).tolist()
        return Score(
            points, None if math.isnan(most) else most, success_rate, len(outcomes), steps, self.tasks.name
        )

    def _play(
        self, numbers: list[int], outcomes: Outcomes, on_progress: Callable[[Outcomes], None], cut_loops: bool
    ) -> None:
        """Play one episode in each env. Those that share a generator can only be kept together."""
        agent, tasks, visited = self.agent, [self.order[i] for i in numbers], set[Any]()
        independent = not agent.samples and self.tasks.keys
        for clock, step in enumerate(
            play(agent, self.envs, tasks, self.deterministic, agent.seed + numbers[0])
        ):
            for one in step.outcomes:
                outcomes[numbers[one.env]] = [one.points, one.max_points, float(one.success), one.steps]
                if isinstance(self.envs.unwrapped, SyncTextEnvs):
                    self.envs.unwrapped.pause(one.env)
            if step.outcomes and independent:
                on_progress(outcomes)
            if cut_loops and clock % _STEPS_BETWEEN_LOOP_CHECKS == 0:
                left = [env for env, number in enumerate(numbers) if number not in outcomes]
                state, info = self.envs.get_state(), step.next_info
                hidden = [state[part] for part in ("worlds", "sight") if part in state]
                now = {(env, info["score"][env], *(part[env].tobytes() for part in hidden)) for env in left}
                if now <= visited:
                    for env in left:
                        outcomes[numbers[env]] = [
                            info["score"][env],
                            info["max_score"][env],
                            0,
                            self.tasks.horizon,
                        ]
                    break
                visited |= now
        if not independent:
            on_progress(outcomes)

    def _can_tell_loops(self) -> bool:
        """A state that comes back will do so for ever, if the agent's choice depends on nothing else."""
        kind = type(self.agent)
        forgets = kind.reset is Agent.reset and kind.reset_batch is Agent.reset_batch
        is_plain = (
            type(self.envs) is TextVectorEnv and self.tasks.env.options.get("backend", "fast") == "fast"
        )
        return is_plain and forgets and not self.agent.samples and not takes_info(kind.act)

    def close(self) -> None:
        """Release the envs."""
        self.envs.close()


def score(agent: Agent, tasks: Tasks, repeats: int = REPEATS) -> Score:
    """Return the agent's score on these tasks."""
    with closing(Evaluation(agent, tasks, repeats)) as evaluation:
        return evaluation.score()
