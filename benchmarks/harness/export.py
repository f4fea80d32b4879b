"""Episodes as a Minari data set."""

import string
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.agents import Agent, Settings
from verbgym.agents.collector import play
from verbgym.agents.protocol import TextEnvironment
from verbgym.agents.reference import Expert
from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.text.decoder import find_command

require_extra("minari", "minari", "h5py", "PIL")

import minari  # noqa: E402
from minari.data_collector import EpisodeBuffer  # noqa: E402
from minari.dataset.minari_dataset import parse_dataset_id  # noqa: E402
from minari.dataset.minari_storage import MinariStorage  # noqa: E402
from minari.namespace import create_namespace, list_local_namespaces  # noqa: E402
from minari.storage import get_dataset_path  # noqa: E402

_INFO_KEYS = ("score", "is_success")
_MISSION = gym.spaces.Text(1000, charset=string.printable)


def export_episodes(
    dataset_id: str,
    env: gym.Env,
    agent: Agent | None = None,
    episodes: int | None = None,
    seed: int = 0,
    deterministic: bool = False,
    track: Callable[[range], Iterable[int]] = iter,
) -> minari.MinariDataset:
    """Play the env's tasks in turn, and write a new data set, whole or not at all.

    Args:
        dataset_id: `name-v0` or `namespace/name-v0`, under `$MINARI_DATASETS_PATH` or `~/.minari/datasets`.
        env: A single env with array observations, which may have a text as their `mission`.
        agent: Who plays; by default the expert.
        episodes: By default one for each task.
        seed: Episode `i` is reset with `seed + i`.
        deterministic: Take the agent's best action, and do not sample.
        track: Wraps the episodes' numbers, as a progress bar does.
    """
    namespace, folder = _locate(dataset_id)
    game: Any = env.unwrapped
    is_text = isinstance(game, TextEnvironment)
    tasks = game.num_tasks if is_text else None
    episodes = (tasks or 1) if episodes is None else episodes
    if episodes < 1 or seed < 0:
        raise InputError(f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}")
    space = env.observation_space
    if isinstance(space, gym.spaces.Dict) and getattr(space.get("mission"), "dtype", None) == np.dtype(str):
        space = gym.spaces.Dict({**space.spaces, "mission": _MISSION})  # Minari cannot store Minigrid's own
    if isinstance(env, gym.vector.VectorEnv) or not space.is_np_flattenable:
        raise InputError("a data set needs a single env with array observations")
    if agent is None and not is_text:
        raise InputError("this env has no expert; give a trained agent")
    player = agent or Expert(Settings(), env)

    # Minari does not list a hidden folder.
    with TemporaryDirectory(prefix=".partial-", dir=get_dataset_path()) as hidden:
        draft = Path(hidden, "dataset")
        draft.mkdir()
        storage = MinariStorage.new(draft / "data", space, env.action_space, env.spec, jpeg_encoding=False)
        about = {"dataset_id": dataset_id, "minari_version": minari.__version__}
        symbols = {"vocabulary": list(game.vocabulary)} if is_text else {}
        storage.update_metadata(about | {"algorithm_name": type(player).__name__} | symbols)
        storage.update_episodes(
            _record(env, player, deterministic, seed + i, i % tasks if tasks else None)
            for i in track(range(episodes))
        )
        _locate(dataset_id)  # another process may have taken the id meanwhile
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        draft.rename(folder)
    return minari.load_dataset(dataset_id)


def _locate(dataset_id: str) -> tuple[str | None, Path]:
    """The namespace and the folder of a data set that does not exist yet."""
    try:
        namespace, _, _ = parse_dataset_id(dataset_id)
    except (ValueError, TypeError):  # the latter if there is no version
        raise InputError(
            "a data set's id is name-v0 or namespace/name-v0, of letters, digits, - and _, with two or more "
            f"in a namespace; not {dataset_id!r}"
        ) from None
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise InputError(f"{folder} exists, and is never overwritten; choose another name or version")
    return namespace, folder


def _record(env: gym.Env, player: Agent, deterministic: bool, seed: int, task: int | None) -> EpisodeBuffer:
    steps = list(play(player, env, [task], deterministic, seed))
    infos = [steps[0].info, *(step.next_info for step in steps)]
    kept: dict[str, Any] = {
        key: _join([info[key] for info in infos]) for key in _INFO_KEYS if key in infos[-1]
    }
    stated: list[Any] = [info.get("instruction", [None])[0] for info in infos]
    if task is None and isinstance(stated[0], str):  # a text env has it in its observations
        kept["instruction"] = list(accumulate(stated, lambda old, new: new or old))
    return EpisodeBuffer(
        seed=seed,
        options=None if task is None else {"task": task},
        observations=_join([steps[0].obs, *(step.next_obs for step in steps)]),
        actions=np.array([_as_index(step.actions[0], step.info, env) for step in steps]),
        rewards=_join([step.rewards for step in steps]),
        terminations=_join([step.terminated for step in steps]),
        truncations=_join([step.truncated for step in steps]),
        infos=kept,
    )


def _as_index(action: Any, info: dict[str, Any], env: Any) -> Any:
    """An agent may answer with text. Text that is no command becomes an index that is not available."""
    if not isinstance(action, str):
        return action
    [commands] = info["actions"]
    if (index := find_command(action, commands)) is None and len(commands) == env.action_space.n:
        raise InputError(f"the agent's reply {action!r:.80} is no command, and no index can stand for it")
    return len(commands) if index is None else index


def _join(batches: list[Any]) -> Any:
    """Join batches of one into a batch of all."""
    if isinstance(batches[0], dict):
        return {key: _join([batch[key] for batch in batches]) for key in batches[0]}
    joined = np.concatenate(batches)
    return joined.tolist() if joined.dtype.kind in "OU" else joined
