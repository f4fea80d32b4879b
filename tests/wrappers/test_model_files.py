import fnmatch
import shutil
import socket
from pathlib import Path

import huggingface_hub
import pytest

from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel
from verbgym.wrappers.model_files import model_revision

COMMIT = "c0ffee" * 6 + "abcd"


@pytest.fixture
def hub(tiny_lms, tmp_path, monkeypatch):
    """The folder of the only model of a stand-in hub. The cache is empty, and no socket connects."""
    served, repo = shutil.copytree(tiny_lms["encoder"], tmp_path / "served"), tmp_path / "models--us--tiny"

    def download(name, allow_patterns, **options):
        for folder in (snapshot := repo / "snapshots" / COMMIT, repo / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        (repo / "refs" / "main").write_text(COMMIT)
        for path in list(served.iterdir()):
            if any(fnmatch.fnmatch(path.name, pattern) for pattern in allow_patterns):
                shutil.copy(path, snapshot)
        return str(snapshot)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(socket.socket, "connect", lambda *args: pytest.fail("the network was used"))
    return Path(served)


def test_a_cached_model_loads_without_the_hub_and_knows_its_revision(hub, tiny_lms):
    assert model_revision("us/tiny") == COMMIT
    shutil.rmtree(hub)
    assert LanguageModel("us/tiny").revision == COMMIT
    assert model_revision(tiny_lms["encoder"]) is None


def test_a_model_without_safetensors_is_refused_and_not_converted(hub):
    (hub / "model.safetensors").rename(hub / "pytorch_model.bin")
    with pytest.raises(InputError, match="no safetensors weights"):
        LanguageModel("us/tiny")


def test_a_download_that_was_cut_short_is_completed(hub, tmp_path):
    model_revision("us/tiny")
    (tmp_path / "models--us--tiny" / "snapshots" / COMMIT / "model.safetensors").unlink()
    assert LanguageModel("us/tiny").width == 16
