import json
import math
from dataclasses import asdict

import pytest

from verbgym.agents import load
from verbgym.agents.runs.config import RunConfig
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.runs.storage import save_tree
from verbgym.envs.errors import InputError

CONFIG = RunConfig("random", "Env-v0", {}, "fast", 0, {})
SCORE = {"points": 1, "max_points": 2, "success_rate": 0, "episodes": 1}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"seed": -1}, "cannot be negative"),
        ({"seed": True}, "Expected `int`"),
        ({"settings": {"steps": "many"}}, "steps cannot be"),
        ({"settings": {"steps": json.loads("[" * 60 + "]" * 60)}}, "nested more than"),
        ({"agent": "nowhere:Agent"}, "cannot import"),
    ],
)
def test_a_damaged_config_is_named(tmp_path, fields, cause):
    folder = RunFolder(tmp_path)
    folder.config.write_text(json.dumps({"format": 1, **asdict(CONFIG), **fields}))
    save_tree(folder.weights, {})
    with pytest.raises(InputError, match=rf"config\.json.*{cause}"):
        load(tmp_path, None)


@pytest.mark.parametrize("scores", [{}, {"train": SCORE | {"points": math.nan}}])
def test_a_result_needs_finite_scores(tmp_path, scores):
    folder = RunFolder(tmp_path)
    folder.write_result({**asdict(CONFIG), "steps": 1, "seconds": 1, "scores": scores})
    with pytest.raises(InputError, match=r"result\.json is damaged"):
        folder.read_result()
