"""A text env as the `environment_factory` of TRL's GRPOTrainer. Nothing here imports TRL."""

from typing import Any

import gymnasium as gym

from verbgym.wrappers.prompt import TextPrompt

_FIRST = """\
You are playing a text game. Call the tool `act` with one available command at a time, until the game is over.
Task: {instruction}

{world}

Available commands:
{commands}"""
_NEXT = "{feedback}\n\nAvailable commands:\n{commands}"


class ToolEnv:
    """One game that a model plays by calling the tool `act`.

    TRL offers the model every public method but `reset` and `get_reward`, so a subclass should add no others.

    Args:
        env: The id of a text env, or a single text env that no other `ToolEnv` has.
        prose: Show the game's own text in place of facts. It needs `backend="textworld"`.
        seed: Of the tasks that are drawn when `reset` is given none. Instances with one seed draw the same
            tasks, as the rollouts of a GRPO group must.
        options: With an id, the keyword arguments of `gym.make`.

    Example:
        >>> game = ToolEnv("TextWorldCooking-D2-v0")
        >>> prompt = game.reset(task=0)
        >>> game.act("open fridge").startswith("You chose: open fridge. Now: "), game.get_reward()
        (True, 0.0)
    """

    def __init__(
        self,
        env: str | gym.Env = "TextWorldCooking-D1-v0",
        prose: bool = False,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if options and not isinstance(env, str):
            raise TypeError(f"{min(options)} is an argument of gym.make, so it needs an id and not an env")
        self.env = TextPrompt(gym.make(env, **options) if isinstance(env, str) else env, prose=prose)
        _, self.info = self.env.reset(seed=seed)
        self._prose, self._reward, self._ending = prose, 0.0, ""

    def reset(self, task: int | None = None, **row: Any) -> str:
        """Start the game that the data set's column `task` names, or a random one, and return the prompt."""
        _, self.info = self.env.reset(options=None if task is None else {"task": task})
        self._reward, self._ending = 0.0, ""
        fields = self.env.conversation.fields()
        return _FIRST.format(
            world=fields["prose"] if self._prose else f"The world now:\n{fields['facts']}", **fields
        )

    def act(self, command: str) -> str:
        """Run one command in the game.

        Args:
            command: One of the available commands.

        Returns:
            What happened, and the commands that are available now.
        """
        if self._ending:
            return self._ending
        _, reward, terminated, truncated, self.info = self.env.step(str(command))
        self._reward += float(reward)
        if not (terminated or truncated):
            return _NEXT.format(**self.env.conversation.fields())
        result = "you won" if self.info["is_success"] else "you lost" if terminated else "time ran out"
        self._ending = f"The game is over: {result}."
        return f"{self.info['feedback']}\n\n{self._ending}"

    def get_reward(self) -> float:
        """Return the sum of the episode's rewards so far."""
        return self._reward
