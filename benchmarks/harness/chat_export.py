"""Episodes as chats in JSON Lines, for the supervised training of a language model."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym

from verbgym.agents import Agent, Settings
from verbgym.agents.collector import Step, play
from verbgym.agents.protocol import select
from verbgym.agents.reference import Expert
from verbgym.envs.errors import InputError
from verbgym.envs.files import blaming, replacing
from verbgym.envs.text.decoder import find_command
from verbgym.wrappers.conversation import Conversation, Messages


def export_chats(
    path: str | os.PathLike[str],
    env: gym.Env,
    agent: Agent | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    track: Callable[[range], Iterable[int]] = iter,
    *,
    won_only: bool = False,
    **prompting: Any,
) -> int:
    """Play the env's tasks in turn, write a new file whole or not at all, and return its number of lines.

    A line is one move, as `{"messages": [...]}`: the prompt that the `llm` agent would send, and then the
    command as the assistant's reply. An invalid move gets no line.

    Args:
        env: A single text env.
        agent: Who plays; by default the expert.
        episodes: By default one for each task.
        seed: Episode `i` is reset with `seed + i`.
        deterministic: Take the agent's best action, and do not sample.
        track: Wraps the episodes' numbers, as a progress bar does.
        won_only: Leave out the episodes that were not won.
        prompting: `history`, `template`, `prose` and `chat`, as `TextPrompt` takes them.
    """
    file, game = Path(path), env.unwrapped
    if isinstance(env, gym.vector.VectorEnv) or not hasattr(game, "num_tasks"):
        raise InputError("chats can be exported only from a single text env")
    episodes = game.num_tasks if episodes is None else episodes
    if episodes < 1 or seed < 0:
        raise InputError(f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}")
    player, conversation, lines = agent or Expert(Settings(), env), Conversation(game, **prompting), 0
    _refuse_to_overwrite(file)
    with blaming(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as partial, partial.open("w", encoding="utf-8", newline="\n") as output:
        for i in track(range(episodes)):
            task, start = i % game.num_tasks, seed + i
            conversation.begin(env.reset(seed=start, options={"task": task})[1])
            chats, won = _chats(conversation, play(player, env, [task], deterministic, start))
            if won or not won_only:
                output.writelines(json.dumps({"messages": chat}) + "\n" for chat in chats)
                lines += len(chats)
        if not lines:
            cause = "won no episode" if won_only else "made no valid move"
            raise InputError(f"there is nothing to write: the agent {cause}")
        _refuse_to_overwrite(file)  # another process may have made it meanwhile
    return lines


def _chats(conversation: Conversation, steps: Iterator[Step]) -> tuple[list[Messages], bool]:
    """Return a chat for each valid move, and whether the episode was won."""
    chats = []
    for step in steps:
        action, info = step.actions[0], select(step.next_info, 0)
        if isinstance(action, str):  # the env reads a command's exact text, or TextPrompt names what it ran
            commands = step.info["actions"][0]
            index = find_command(info.get("command", action), commands)
            action = len(commands) if index is None else index
        if (choice := conversation.read(action)).command:
            chats.append([*conversation.messages(), {"role": "assistant", "content": choice.command}])
        conversation.observe(choice, info)
    return chats, step.outcomes[0].success


def _refuse_to_overwrite(file: Path) -> None:
    if os.path.lexists(file):
        raise InputError(f"{file} exists, and is never overwritten; choose another name")
