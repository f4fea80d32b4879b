import inspect
import pkgutil
import sys

import gymnasium as gym
import pytest

from verbgym.envs import families
from verbgym.envs.families import THIRD_PARTY, family_of, level_of
from verbgym.envs.registration import register_domain, text_env_ids
from verbgym.wrappers import GataActionFilter


def filtered(**options):
    return GataActionFilter(gym.make("TextWorldCooking-D3-v0", **options))


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    before = set(gym.registry)
    monkeypatch.setattr(families, "_MEMBERS", dict(families._MEMBERS))
    monkeypatch.setitem(sys.modules, "my_envs", sys.modules[__name__])
    yield
    for env_id in set(gym.registry) - before:
        del gym.registry[env_id]


def test_each_id_knows_its_family_and_level():
    cooking, montezuma = family_of("verbgym.envs:TextWorldCooking-D2-v0"), family_of("Montezuma-Task14-v0")
    assert (cooking.text, cooking.horizons["D2"], cooking.splits[-1]) == (True, 100, "unseen")
    assert (montezuma.text, montezuma.splits, montezuma.measure) == (False, ("train",), "successes")
    assert level_of("Montezuma-Task14-v0") == "Task14"
    assert family_of("CartPole-v1") is family_of("never_imported:Env-v0") is THIRD_PARTY


def test_a_users_id_or_factory_has_the_family_of_the_env_inside():
    spec = gym.spec("TextWorldCooking-D3-v0")
    gym.register("Sparse-v0", spec.entry_point, kwargs=spec.kwargs | {"reward": "sparse"})
    gym.register("Filtered-v0", filtered)
    for env_id in ("Sparse-v0", "Filtered-v0", "my_envs:filtered"):
        assert (family_of(env_id).name, level_of(env_id)) == ("TextWorldCooking", "D3")


@pytest.mark.parametrize("env_id", text_env_ids())
def test_every_argument_of_a_domain_is_declared(env_id):
    load_tasks = pkgutil.resolve_name(gym.spec(env_id).kwargs["domain"]).load_tasks
    assert set(list(inspect.signature(load_tasks).parameters)[1:]) <= set(family_of(env_id).options)


def test_defaults_come_from_the_file_beside_the_domain(tmp_path, monkeypatch):
    (tmp_path / "garden.py").write_text("raise ImportError('reading the defaults must not import me')")
    (tmp_path / "defaults.toml").write_text(
        '[fast.network]\nwidth = 8\nrounds = 2\n[fast.network.Large]\nrounds = 5\nsteps = "None"\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    register_domain("Garden", ["Small", "Large"], "garden:GARDEN", horizons={"Large": (200, 300)})
    family = family_of("Garden-Small-v0")
    assert family.defaults("Garden-Small-v0", "fast", "network") == {"width": 8, "rounds": 2}
    assert family.defaults("Garden-Large-v0", "fast", "network") == {"width": 8, "rounds": 5, "steps": None}
    assert family.defaults("Garden-Large-v0", "paper", "network") == {}
    assert family.horizons == {"Small": 100, "Large": 300}
    assert gym.spec("Garden-Large-v0").max_episode_steps == 200
