import hashlib
from collections import Counter

import numpy as np
import pytest

from verbgym.envs.registration import SPLITS
from verbgym.envs.tidying.domain import APARTMENTS
from verbgym.envs.tidying.files import read_scenes
from verbgym.envs.tidying.generator import generate_apartment
from verbgym.envs.tidying.scene import from_graph


def generated(seed, scale=1):
    return from_graph(generate_apartment(seed, scale), "")


def statistics(scene):
    kinds = {name: name.split("-")[0] for name in scene.roles}
    siblings = Counter((kinds[item], parent) for item, parent in scene.parents.items())
    return {
        **Counter(scene.roles.values()),
        "facing": len(scene.facing),
        "parents": len(set(scene.parents.values())),
        "largest pile": max(Counter(scene.parents.values()).values()),
        "classes": len(set(kinds.values())),
        "items beside a twin": sum(count for count in siblings.values() if count > 1),
        "highest id": max(int(name.split("-")[1]) for name in scene.roles),
    }


def test_generated_apartments_are_like_the_real_ones(data_dir):
    real = [statistics(scene) for scene in read_scenes(data_dir / "virtualhome")]
    ours = [statistics(generated(seed)) for seed in range(APARTMENTS)]
    for key in real[0]:
        expected, mean = (np.mean([scene[key] for scene in scenes]) for scenes in (real, ours))
        assert mean == pytest.approx(expected, rel=0.25), key


def test_every_apartment_is_within_the_real_sizes():
    for seed in range(100):
        counts = statistics(generated(seed))
        assert 4 <= counts["room"] <= 5 and 15 <= counts["item"] <= 67
        assert 5 <= counts["container"] <= 15 and 10 <= counts["surface"] <= 18


def test_scale_multiplies_the_apartment():
    counts = statistics(generated(0, scale=10))
    assert counts["room"] >= 40 and counts["item"] >= 150 and counts["surface"] >= 100


@pytest.mark.parametrize(("level", "digest"), [("D1", "69af53eab6dbb171"), ("D2", "604c7300a3a91cd5")])
def test_the_tasks_of_v0_do_not_change(make, level, digest):
    """If this fails, the ids need a new version."""
    text = hashlib.sha256()
    for split in SPLITS:
        env = make(level, split=split)
        for task in range(env.num_tasks):
            _, info = env.reset(options={"task": task})
            text.update(repr((info["instruction"], sorted(info["triplets"]))).encode())
    assert text.hexdigest()[:16] == digest
