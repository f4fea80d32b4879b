import json

import pytest
import torch
from safetensors.torch import save_file

from verbgym.agents.learn.model import CARD, MAX_MIB, WEIGHTS, Card, Learn
from verbgym.agents.learn.symbols import Symbols
from verbgym.envs.errors import InputError


@pytest.fixture
def model(tmp_path):
    model = Learn(Card("Env-v0", "scratch", "lm", 4, ["go"], 9, False, Symbols(["take"], [])))
    for name, data in model.files().items():
        (tmp_path / name).write_bytes(data)
    return model


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"symbols": {"commands": [["take"]], "facts": []}}, "Expected `str`"),
        ({"words": [7]}, "Expected `str`"),
        ({"encoder": "sentense"}, "sentense"),
        ({"vector_width": 40_000}, "<= 32768"),
    ],
)
def test_a_damaged_card_is_named(model, tmp_path, fields, cause):
    path = tmp_path / CARD
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    with pytest.raises(InputError, match=f"{CARD}: .*{cause}"):
        Learn.load(tmp_path)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-4] + bytes(4), lambda data: data.replace(b'"F32"', b'"I32"', 1)]
)
def test_damaged_weights_are_named(model, tmp_path, damage):
    (tmp_path / WEIGHTS).write_bytes(damage((tmp_path / WEIGHTS).read_bytes()))
    with pytest.raises(InputError, match=f"{WEIGHTS}: its checksum is wrong"):
        Learn.load(tmp_path)


def test_weights_without_a_checksum_open_if_they_are_finite(model, tmp_path):
    weights = model.state_dict()
    save_file(weights, tmp_path / WEIGHTS)
    torch.testing.assert_close(Learn.load(tmp_path).state_dict(), weights, rtol=0, atol=0)
    save_file(weights | {"network.actions.0.bias": torch.full([128], torch.nan)}, tmp_path / WEIGHTS)
    with pytest.raises(InputError, match=f"{WEIGHTS}: a weight is nan"):
        Learn.load(tmp_path)


@pytest.mark.parametrize("name", [CARD, WEIGHTS])
def test_a_file_past_its_limit_is_refused(model, tmp_path, monkeypatch, name):
    monkeypatch.setitem(MAX_MIB, name, 0)
    with pytest.raises(InputError, match=f"{name}: it is larger than the limit"):
        Learn.load(tmp_path)
