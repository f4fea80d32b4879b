import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import data_equivalence

from verbgym.envs.cooking.game_files import read_games
from verbgym.envs.cooking.levels import shipped_games
from verbgym.envs.errors import InputError
from verbgym.envs.files import cache_dir

pytest.importorskip("textworld")
pytestmark = pytest.mark.filterwarnings("ignore:Game .* is not fully supported")

from verbgym.envs.cooking.compiler import story_file  # noqa: E402


def assert_backends_agree(wander, **options):
    envs = [gym.make("TextWorldCooking-D4-v0", backend=name, **options) for name in ("fast", "textworld")]
    rng, ended = random.Random(0), False
    ours, theirs = (env.reset(options={"task": 0}) for env in envs)
    while not ended:
        assert data_equivalence(ours, theirs, exact=True)
        action = envs[1].unwrapped.expert_action() if rng.random() < 0.8 else wander(rng, ours[-1], True)
        ours, theirs = (env.step(action) for env in envs)
        ended = ours[2]
    assert data_equivalence(ours, theirs, exact=True) and ours[-1]["is_success"]


@pytest.mark.slow
def test_threads_can_compile_one_game_at_once():
    [game, *_] = shipped_games("D4")["train"]
    with ThreadPoolExecutor(2) as pool:
        [path] = set(pool.map(story_file, [game, game]))
    assert set(cache_dir().rglob(f"*{path.stem}*")) == {path, path.with_suffix(".json")}
    assert read_games(path) == [game]


def test_both_backends_give_equal_arrays_on_a_shipped_game(wander):
    assert_backends_agree(wander)


def test_a_lone_json_file_is_compiled(tw_make_game, tmp_path, wander):
    assert_backends_agree(wander, games=shutil.copy(tw_make_game.with_suffix(".json"), tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["game.json"]


def test_a_story_is_played_as_it_is(tw_make_game):
    assert story_file(*read_games(tw_make_game)).read_bytes() == tw_make_game.read_bytes()


def test_a_story_damaged_after_the_env_was_made_never_reaches_the_interpreter(tw_make_game, tmp_path):
    folder = shutil.copytree(tw_make_game.parent, tmp_path / "games")
    env = gym.make("TextWorldCooking-D1-v0", games=folder, backend="textworld")
    (folder / "game.z8").write_bytes(tw_make_game.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"game.z8: it is corrupt"):
        env.reset()
