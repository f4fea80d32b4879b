"""Where a Hugging Face model's files are on this machine. Nothing here imports torch."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from verbgym.envs.errors import InputError, require_extra

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SMALL_FILES = ["config.json", "tokenizer*", "vocab.*", "merges.txt", "*tokens*.json", "*.model", _INDEX]
_SMALL_FILES += ["chat_template.*", "generation_config.json"]


def model_folder(name: str) -> Path:
    """Return the folder of a model, given by its folder or by its name on the hub.

    A model in the hub's cache is used as it is, without a request to the network. Any other is downloaded,
    with a progress bar. Only safetensors weights are taken, and the hub is never asked to convert others.
    """
    if Path(name).is_dir():
        return Path(name)
    require_extra("agents", "huggingface_hub")
    import huggingface_hub as hub

    try:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        # The weights come last, so that a download which was cut short is not taken for a whole one.
        folder = Path(hub.snapshot_download(name, allow_patterns=_SMALL_FILES, ignore_patterns="*/*"))
        hub.snapshot_download(name, revision=folder.name, allow_patterns=_weight_files(folder))
    except Exception as error:  # the hub and its HTTP client have their own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the language model {name!r}: it is no folder, and {cause}") from error
    if not all((folder / file).is_file() for file in _weight_files(folder)):
        raise InputError(
            f"cannot load the language model {name!r}: it has no safetensors weights, or they cannot be "
            "downloaded; if you trust its other weights, store it with save_pretrained and give that folder"
        )
    return folder


def model_revision(name: str) -> str | None:
    """Return the hub's commit of the model that `name` loads, or None if `name` is a folder.

    A model that is not yet in the cache is downloaded.
    """
    return None if Path(name).is_dir() else model_folder(name).name


def cached_revision(name: str) -> str | None:
    """Return `model_revision` for a model that is in the hub's cache, or else None. Nothing is downloaded."""
    if Path(name).is_absolute() or Path(name).is_dir() or find_spec("huggingface_hub") is None:
        return None
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # it is no name of a model
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            return Path(config).parent.name
    return None


def _weight_files(folder: Path) -> list[str]:
    if (folder / _INDEX).is_file():
        return sorted(set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()))
    return [_WEIGHTS]


def _is_whole(folder: Path) -> bool:
    """Another program may have cached the weights alone, or the tokenizer alone."""
    tokenizer = any(
        path for pattern in ("tokenizer.json", "vocab.*", "*.model") for path in folder.glob(pattern)
    )
    return tokenizer and all((folder / file).is_file() for file in _weight_files(folder))
