"""Trees of arrays and JSON values in one safetensors file. Reading one runs no code."""

import json
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from verbgym.agents.protocol import Tree
from verbgym.envs.errors import InputError
from verbgym.envs.files import replacing


def save_tree(path: Path, tree: Tree) -> None:
    """Write nested dicts and lists of arrays and plain values as one safetensors file, with a checksum."""
    tensors: dict[str, torch.Tensor] = {}
    root = _outline(tree, "", tensors)
    outline = json.dumps(root | {"layout": layout(tensors)} if isinstance(root, dict) else root)
    # One entry, because safetensors writes several in any order.
    data = save(tensors, {"tree": f"{checksum(outline, tensors)} {outline}"})
    try:
        with replacing(path) as partial:
            partial.write_bytes(data)  # a kill would strand the temporary file of `save_file`
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error


def load_tree(path: Path) -> Tree:
    """Read what `save_tree` wrote. Tensors come back on the CPU, wherever they were."""
    try:
        with safe_open(path, "pt") as file:
            stored, outline = file.metadata()["tree"].split(" ", 1)
            # Copies, so that nothing keeps the file mapped.
            tensors = {key: file.get_tensor(key).clone() for key in file.offset_keys()}
        if stored != checksum(outline, tensors):
            raise ValueError("its checksum is wrong")
        return _fill(json.loads(outline), tensors)
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is cut off or damaged ({cause:.200})") from error


def layout(tensors: dict[str, torch.Tensor]) -> str:
    """Describe what the bytes of the tensors leave open."""
    return " ".join(f"{tensors[key].dtype}{list(tensors[key].shape)}" for key in sorted(tensors))


def checksum(outline: str, tensors: dict[str, torch.Tensor]) -> str:
    """Digest a tree, since restored states go to kernels that check no bounds."""
    crc = zlib.crc32(outline.encode())
    for key in sorted(tensors):
        if tensors[key].numel():
            crc = zlib.crc32(tensors[key].flatten().view(torch.uint8).numpy().data, crc)
    return str(crc)


def _outline(node: Any, name: str, tensors: dict[str, torch.Tensor]) -> Any:
    """`node` as JSON, with its arrays moved to `tensors`. The key of a JSON object is its kind."""

    def store(tensor: torch.Tensor) -> str:
        key = name if name not in tensors else f"{name}#{len(tensors)}"
        tensors[key] = tensor
        return key

    if isinstance(node, torch.Tensor):
        return {"tensor": store(node.detach().to("cpu", copy=True).contiguous())}
    if isinstance(node, np.ndarray):
        return {"array": store(torch.tensor(node.copy()))}
    if isinstance(node, dict):
        return {"dict": [[key, _outline(value, f"{name}/{key}", tensors)] for key, value in node.items()]}
    if isinstance(node, bytes):
        return {"bytes": _outline([node], name, tensors)}
    if isinstance(node, list | tuple):
        if node and all(isinstance(item, bytes) for item in node):
            data = torch.from_numpy(np.frombuffer(bytearray().join(node), np.uint8))
            return {"strings": [store(data), store(torch.tensor([len(item) for item in node]))]}
        return [_outline(item, f"{name}/{i}", tensors) for i, item in enumerate(node)]
    return node.item() if isinstance(node, np.generic) else node


def _fill(outline: Any, tensors: dict[str, torch.Tensor]) -> Any:
    match outline:
        case {"layout": stored} if stored != layout(tensors):
            raise ValueError("an array has changed its type or shape")
        case {"tensor": key}:
            return tensors[key]
        case {"array": key}:
            return tensors[key].numpy()
        case {"dict": items}:
            return {key: _fill(value, tensors) for key, value in items}
        case {"bytes": strings}:
            return _fill(strings, tensors)[0]
        case {"strings": [data_key, lengths_key]}:
            data, ends = (
                tensors[data_key].numpy().data,
                tensors[lengths_key].cumsum(0).tolist(),
            )
            return [bytes(data[start:end]) for start, end in pairwise([0, *ends])]
        case list():
            return [_fill(item, tensors) for item in outline]
    return outline
