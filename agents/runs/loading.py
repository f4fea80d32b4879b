"""From a run folder to an agent that acts."""

import os
from dataclasses import replace
from typing import Any

from verbgym.agents.protocol import Agent
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.envs.errors import InputError, require_extra
from verbgym.envs.inputs import Suffixes, digest_files


def load(
    run_dir: str | os.PathLike[str],
    env: Any,
    *,
    device: str = "cpu",
    seed: int | None = None,
    lm: str | os.PathLike[str] | None = None,
) -> Agent:
    """Return the best weights of a run, ready to act in `env`: any split or level, or a user's own games.

    Args:
        run_dir: The run folder.
        env: The env that the agent will play.
        device: Any device that torch knows, or `auto`, wherever the run was trained.
        seed: The seed of the agent's sampling. The default is the run's.
        lm: Where the run's local language model is now, if it has moved.

    Raises:
        InputError: A file of the run is damaged, or its language model is no longer the same.
    """
    require_extra("agents", "torch", "safetensors")
    from verbgym.agents.devices import choose_device

    folder = RunFolder(run_dir)
    config, weights = folder.read_config(), folder.read_weights()
    if lm is not None:
        if "lm" not in config.settings or ("lm" not in config.files and hub_revisions(config)):
            raise InputError(f"{folder.path} has no local language model that could have moved")
        config = replace(config, settings=config.settings | {"lm": os.fspath(lm)})
    check_language_models(folder, config)
    device = choose_device(device)
    try:
        agent = config.make_agent(env, device, seed)
    except InputError as error:
        raise InputError(f"cannot make the agent of {folder.config}: {error}") from error
    try:
        agent.set_weights(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{folder.weights} does not fit its {folder.config.name} and this env: {cause}"
        ) from error
    return agent


def hub_revisions(config: RunConfig) -> dict[str, str]:
    """Return the commit of each of the run's language models that is in the cache of the Hugging Face hub."""
    from verbgym.wrappers.model_files import cached_revision

    revisions = {name: cached_revision(name) for name, _ in _language_models(config).values()}
    return {name: revision for name, revision in revisions.items() if revision}


def check_language_models(folder: RunFolder, config: RunConfig) -> None:
    """Refuse a language model that is not the run's. One that is absent is left to agents that need it."""
    found = {name: digest_files(*model) for name, model in _language_models(config).items()}
    changes = config.changed_files(replace(config, files={name: one for name, one in found.items() if one}))
    noted = folder.read_provenance().revisions
    for name, now in hub_revisions(config).items() if noted else ():
        if (then := noted.get(name, now)) != now:
            changes.append(f"{name} was at the revision {then}, and is now at {now}")
    if changes:
        raise InputError(f"{folder.path} was trained with another language model: {'; '.join(changes)}")


def _language_models(config: RunConfig) -> dict[str, tuple[str, Suffixes]]:
    used = ("lm", "word_lm") if config.settings.get("word_vectors") == "lm" else ("lm",)
    return {name: model for name, model in config.named_files().items() if name.rpartition(".")[2] in used}
