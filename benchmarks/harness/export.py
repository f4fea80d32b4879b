"""Episodes as a Minari data set."""

from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np

from verbgym.agents import Agent, Settings
from verbgym.agents.reference import Expert
from verbgym.envs.errors import InputError, require_extra

require_extra("minari", "minari", "h5py", "PIL")

import minari  # noqa: E402
from minari.data_collector import EpisodeBuffer  # noqa: E402
from minari.dataset.minari_dataset import parse_dataset_id  # noqa: E402
from minari.dataset.minari_storage import MinariStorage  # noqa: E402
from minari.namespace import create_namespace, list_local_namespaces  # noqa: E402
from minari.storage import get_dataset_path  # noqa: E402

_INFO_KEYS = ("score", "is_success")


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
        env: A single env with array observations.
        agent: Who plays; by default the expert.
        episodes: By default one for each task.
        seed: Episode `i` is reset with `seed + i`.
        deterministic: Take the agent's best action, and do not sample.
        track: Wraps the episodes' numbers, as a progress bar does.
    """
    namespace, folder = _locate(dataset_id)
    tasks = getattr(env.unwrapped, "num_tasks", None)
    episodes = (tasks or 1) if episodes is None else episodes
    if episodes < 1 or seed < 0:
        raise InputError(f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}")
    if isinstance(env, gym.vector.VectorEnv) or not env.observation_space.is_np_flattenable:
        raise InputError("a data set needs a single env with array observations")
    if agent is None and not hasattr(env.unwrapped, "expert_action"):
        raise InputError("this env has no expert; give a trained agent")
    player = agent or Expert(Settings(), env)

    # Minari does not list a hidden folder.
    with TemporaryDirectory(prefix=".partial-", dir=get_dataset_path()) as hidden:
        draft = Path(hidden, "dataset")
        draft.mkdir()
        storage = MinariStorage.new(
            draft / "data", env.observation_space, env.action_space, env.spec, jpeg_encoding=False
        )
        storage.update_metadata(_metadata(dataset_id, env, player))
        storage.update_episodes(
            _play(env, player, deterministic, seed + i, {"task": i % tasks} if tasks else None)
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


def _metadata(dataset_id: str, env: gym.Env, player: Agent) -> dict[str, Any]:
    metadata: dict[str, Any] = {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "algorithm_name": type(player).__name__,
    }
    if hasattr(env.unwrapped, "vocabulary"):
        metadata["vocabulary"] = list(env.unwrapped.vocabulary)
    return metadata


def _play(env: gym.Env, player: Agent, deterministic: bool, seed: int, options: Any) -> EpisodeBuffer:
    obs, info = env.reset(seed=seed, options=options)
    observations, infos, steps, ended = [obs], [info], [], False
    while not ended:
        action = player.act(obs, deterministic)
        obs, reward, terminated, truncated, info = env.step(action)
        observations.append(obs)
        infos.append(info)
        steps.append((action, reward, terminated, truncated))
        ended = terminated or truncated
    actions, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
    return EpisodeBuffer(
        seed=seed,
        options=options,
        observations=_stack(observations, obs) if isinstance(obs, dict) else np.array(observations),
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
        infos=_stack(infos, [key for key in _INFO_KEYS if key in info]),
    )


def _stack(rows: list[Any], keys: Iterable[str]) -> dict[str, np.ndarray]:
    return {key: np.array([row[key] for row in rows]) for key in keys}
