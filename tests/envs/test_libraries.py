"""What other RL libraries ask of an env."""

import json
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from verbgym.envs.errors import InputError
from verbgym.envs.tidying.generator import generate_apartment
from verbgym.wrappers import NumericInfo


@pytest.mark.parametrize("env_id", ["TextWorldCooking-D1-v0", "Montezuma-Task1-v0"])
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_argument_is_a_type_error_in_pythons_words(make, env_id):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frame_skip'") as caught:
        make(env_id, frame_skip=1)
    assert isinstance(caught.value, InputError)


def test_a_spec_with_paths_survives_json(tmp_path):
    path = tmp_path / "flat.json"
    path.write_text(json.dumps(generate_apartment(seed=41)))
    for scenes in (path, (path,), {"train": [path]}):
        env = gym.make("VirtualHomeTidy-D1-v0", scenes=scenes, train_games=np.int64(3))
        again = gym.make(EnvSpec.from_json(env.spec.to_json()))
        assert again.reset(seed=0)[1]["triplets"] == env.reset(seed=0)[1]["triplets"]


@pytest.mark.slow
def test_minaris_collector_stores_the_ragged_info_of_an_episode_as_json(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gym.make("TextWorldCooking-D2-v0"), record_infos=True)
    infos = [env.reset(seed=0)[1]]
    while not infos[-1]["is_success"]:
        infos.append(env.step(env.unwrapped.expert_action())[-1])
    with warnings.catch_warnings(action="ignore"):  # about the missing author and the like
        stored = env.create_dataset("own/expert-v0")[0].infos
    for key in ("actions", "triplets"):
        assert list(map(json.loads, stored[key].flat)) == json.loads(json.dumps([one[key] for one in infos]))
        assert np.array_equal(np.array(infos[0][key]), np.array(list(infos[0][key])))


def test_numeric_info_keeps_its_shapes_through_an_episode():
    env = NumericInfo(gym.make("TextWorldCooking-D2-v0"))
    infos = [env.reset(seed=0)[1], *(env.step(env.unwrapped.expert_action())[-1] for _ in range(3))]
    assert all(np.array([info[key] for info in infos]).dtype.kind in "bif" for key in infos[0])
