import random
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import pytest

from verbgym.benchmarks.main import main
from verbgym.envs.cooking.game_files import read_games
from verbgym.envs.cooking.levels import LEVELS, SEEDS, level_settings, shipped_games
from verbgym.envs.errors import InputError

textworld = pytest.importorskip("textworld")

from verbgym.envs.cooking.generator import generate  # noqa: E402

FAILING = "--recipe 2 --go 9 --cut"
FAILING_SEED = 87  # draws a food that cannot be cut


def make_games(out, arguments):
    main(["make-games", "--out", str(out), *arguments.split()])
    return read_games(out)


@pytest.mark.parametrize("level", LEVELS)
def test_shipped_games_are_what_the_generator_makes(level, full_size):
    for split, games in shipped_games(level).items():
        for i in range(len(games)) if full_size else random.Random(split).sample(range(len(games)), 4):
            assert games[i] == generate(level_settings(level, split), SEEDS[split][i])


def test_make_games_gives_the_game_that_tw_make_gives(tw_make_game, tmp_path):
    settings = "--recipe 3 --take 2 --go 12 --open --cook --cut --drop --recipe-seed 4 --split valid"
    other, same = make_games(tmp_path / "new" / "games.json.gz", f"{settings} --seeds 8 7")
    assert [same] == read_games(tw_make_game) != [other]


def test_threads_generate_the_same_games_and_leave_textworld_as_it_is():
    def make(seed):
        return generate(level_settings("D4", "train"), seed)

    build = textworld.GameMaker.build
    with ThreadPoolExecutor(4) as pool:
        games = pool.map(make, range(12))
        assert textworld.GameMaker.build is build
        assert list(games) == list(map(make, range(12)))


def test_make_games_replaces_a_file_only_when_forced(tmp_path):
    out = tmp_path / "games.json"
    games = make_games(out, "--count 2")
    with pytest.raises(SystemExit, match=r"games.json: the file exists; pass --force"):
        make_games(out, "--count 3")
    assert read_games(out) == games
    assert len(make_games(out, "--count 3 --force")) == 3


def test_make_games_skips_a_failing_seed_unless_it_was_asked_for(tmp_path, capsys):
    games = make_games(tmp_path / "a.json", f"{FAILING} --count 2 --first-seed {FAILING_SEED}")
    assert len(games) == 2 and games[0].origin["seed"] > FAILING_SEED
    assert "skipped" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=f"fails on seed {FAILING_SEED}"):
        make_games(tmp_path / "b.json", f"{FAILING} --seeds {FAILING_SEED}")
    assert not (tmp_path / "b.json").exists()


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("a.z8", "", "ends in .json.gz or .json"),
        ("a.json", "--take 2", "--take must be from 0 to --recipe"),
        ("a.json", "--recipe-seed 1", "needs --take"),
        ("a.json", "--count 0", "1 to 20,000 games"),
        ("a.json", "--count 20001", "1 to 20,000 games"),
        ("a.json", "--count 2 --seeds 1", "not both"),
        ("a.json", "--first-seed -1", "a seed is"),
    ],
)
def test_make_games_refuses_bad_arguments(tmp_path, name, arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        make_games(tmp_path / name, arguments)


def test_train_games_sets_the_size_of_the_training_split_alone():
    def starts(**options):
        env = gym.make("TextWorldCooking-D2-v0", **options).unwrapped
        infos = [env.reset(options={"task": task})[1] for task in range(env.num_tasks)]
        return [(info["instruction"], info["triplets"]) for info in infos]

    shipped, more = starts(), starts(train_games=110)
    assert starts(train_games=5) == shipped[:5]
    assert more[:100] == shipped and len(set(more)) == 110
    assert starts(train_games=110, split="test") == starts(split="test")


@pytest.mark.parametrize("count", [0, 2.5, "7", 20_001])
def test_train_games_must_be_a_count(count):
    with pytest.raises(InputError, match="train_games must be a whole number"):
        gym.make("TextWorldCooking-D1-v0", train_games=count)
