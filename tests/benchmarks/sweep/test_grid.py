import json
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, replace

import pytest

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.main import main
from verbgym.benchmarks.sweep.grid import MAX_BYTES, SUITES, read_grid
from verbgym.benchmarks.sweep.jobs import make_jobs, run_name
from verbgym.envs.cooking.game_files import write_games
from verbgym.envs.cooking.levels import shipped_games

D1 = 'envs = "TextWorldCooking-D1-v0"\n'
GATA = D1 + 'agents = "gata"\n'


@pytest.fixture
def grid(tmp_path):
    def write(text):
        (tmp_path / "grid.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "grid.toml"

    return write


def test_lists_multiply_and_a_setting_goes_to_the_agents_that_have_it(grid):
    text = (
        D1
        + 'agents = ["gata", "gata-trufll"]\nseeds = [1, 0]\n[settings]\nwidth = [8, 16]\nthreshold = [0, 1]'
    )
    found = [
        (c.seed, c.agent, c.settings["width"], c.settings.get("threshold")) for c in read_grid(grid(text))
    ]
    each = [("gata", 8, None), ("gata", 16, None), *(("gata-trufll", w, t) for w in (8, 16) for t in (0, 1))]
    assert sorted(found, key=str) == sorted(((seed, *run) for seed in (0, 1) for run in each), key=str)
    assert [run[0] for run in found] == [0] * 6 + [1] * 6


def test_a_block_wins_over_the_top_and_the_command_line_over_both(grid):
    path = grid(
        GATA + "settings = {width = 8, rounds = 1, gamma = 0.5}\n[[grid]]\nsettings = {width = 4, rounds = 2}"
    )
    [config] = read_grid(path, {"settings": {"rounds": 5}})
    assert [config.settings[name] for name in ("gamma", "width", "rounds")] == [0.5, 4, 5]


def test_a_budget_in_episodes_replaces_the_one_in_steps(grid):
    [config] = read_grid(grid(GATA + 'preset = "fast"\nsettings = {episodes = 7, patience = "None"}'))
    assert [config.settings[name] for name in ("steps", "episodes", "patience")] == [None, 7, None]


def test_wrappers_splits_levels_and_evaluation_sets_are_keys(grid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, game in zip(["a.json", "b.json"], shipped_games("D1")["train"], strict=False):
        write_games(tmp_path / name, [game])
    path = grid(
        GATA
        + """
        [[grid]]
        wrappers = [[], ["verbgym.wrappers:GataActionFilter", "verbgym.wrappers:PartialObservation"]]
        env_options = {extra_levels = [["D2", "D3"]], observability = "full"}
        evaluation_sets.harder = "TextWorldCooking-D4-v0"
        [[grid]]
        env_options = {games = "a.json", valid_games = "b.json"}
        [[grid]]
        env_options.games = {train = "a.json", valid = "b.json"}
        """
    )
    plain, wrapped, by_flags, by_table = read_grid(path)
    assert (len(plain.wrappers), len(wrapped.wrappers), plain.env_options["extra_levels"]) == (
        0,
        2,
        ["D2", "D3"],
    )
    assert wrapped.evaluation_sets["harder"].env == "TextWorldCooking-D4-v0"
    assert by_flags == by_table
    assert list(by_table.files) == ["games.train", "games.valid"]


def test_a_file_from_windows_reads_the_same(grid):
    assert read_grid(grid("\ufeff" + GATA.replace("\n", "\r\n\r\n"))) == read_grid(grid(GATA))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GATA + "seed = 1", "unknown key 'seed'"),
        (GATA + "[[grid]]\n[[grid]]\nagent = 'gata'", "unknown key 'agent'"),
        (GATA + "[grid]\nseeds = 1", "under [[grid]]"),
        (D1 + 'agents = ["gata", "gato"]', "unknown agent 'gato'"),
        (D1 + 'agents = "nowhere:Agent"', "cannot import the agent"),
        (D1, "missing required field `agents`"),
        ('agents = "gata"\nenvs = "Cooking"', "unknown env 'Cooking'"),
        ('agents = "gata"\nenvs = "Montezuma-Task1-v0"', "needs an env with text actions"),
        (GATA + 'preset = "slow"', "unknown preset"),
        (GATA + "seeds = []", "length >= 1 - at `$.seeds`"),
        (GATA + "seeds = [true]", "got `bool` - at `$.seeds[0]`"),
        (GATA + "seeds = -1", "negative"),
        (GATA + "settings = 3", "must be a table"),
        (GATA + "settings.widht = 3", "unknown setting 'widht'"),
        (GATA + "[[grid]]\nagents = 'mipo'\n[[grid]]\nsettings.lm = 'gpt2'", "unknown setting 'lm'"),
        (GATA + "settings.width = [8, 'wide']", "width cannot be 'wide'"),
        (GATA + "settings.gamma = 2", "the setting gamma cannot be 2"),
        (GATA + "settings.learning_rate = inf", "without dates, nan and inf"),
        (GATA + "env_options.rewards = 'sparse'", "unknown argument 'rewards'"),
        (GATA + "env_options.reward = 'rare'", "unknown reward 'rare'"),
        (GATA + "env_options.games = 5", "paths in quotes"),
        (GATA + "env_options.games = 'missing.json'", "missing.json"),
        (GATA + "env_options.games = '~no-such-user/a.json'", "cannot be used"),
        (GATA + 'env_options.games = "\\u0000"', "cannot be used"),
        (GATA + "env_options.level = 'D4'", "not env_options"),
        (GATA + "wrappers = 'nowhere:Wrapper'", "cannot import the wrapper"),
        (GATA + "evaluation_sets.harder = 'Cooking'", "unknown env 'Cooking'"),
        (GATA + "evaluation_sets.test = 'TextWorldCooking-D2-v0'", "not a split's"),
        (GATA + f"seeds = {2**63}", "below 2**63"),
        pytest.param(GATA + "settings.width" + ".a" * 1100 + " = 1", "nested too deeply", id="deep"),
        pytest.param(GATA + "".join(f"settings.a{i} = 1\n" for i in range(201)), "length <= 200", id="wide"),
        (GATA + f"seeds = {[*range(101)]}\nsettings.steps = {[*range(1, 101)]}", "limit of 10,000"),
        pytest.param(GATA + "#" * MAX_BYTES, "limit of 1 MiB", id="large"),
        (GATA.encode("utf-16"), "not TOML in UTF-8"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(grid, tmp_path, text, cause):
    with pytest.raises(SystemExit, match=rf"grid\.toml: .*{re.escape(cause)}"):
        main(["sweep", str(grid(text)), "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_names_are_stable_unique_and_safe(grid, tmp_path):
    configs = read_grid(grid(GATA + "seeds = [0, 1, 1]\nsettings.gamma = [1, 1.0, 0.5]"))
    names = [job.name for job in make_jobs(configs, tmp_path)]
    assert len(set(names)) == len(names) == 4
    assert run_name(read_grid(grid(GATA + "settings.gamma = 0.5"))[0]) in names
    odd = [run_name(replace(configs[0], agent=agent)) for agent in ("../a:B", "../a:b", "x" * 300)]
    assert len({name.lower() for name in odd}) == 3
    assert all(re.fullmatch(r"[\w-]{1,130}", name) for name in odd)


def test_a_folder_of_another_run_is_refused(grid, tmp_path):
    [config] = read_grid(grid(GATA))
    folder = RunFolder(tmp_path / run_name(config))
    folder.path.mkdir()
    score = {"points": 1, "max_points": 4, "success_rate": 0, "episodes": 1}
    folder.write_result(
        asdict(replace(config, seed=5)) | {"steps": 0, "seconds": 0, "scores": {"train": score}}
    )
    with pytest.raises(SystemExit, match="is of another run"):
        main(["sweep", str(grid(GATA)), "--out", str(tmp_path)])


def test_flags_narrow_and_change_a_suite(tmp_path, capsys):
    flags = "--agents gata --envs TextWorldCooking-D2-v0 --seeds 7 --set width=[8,16] lm=gpt2 --dry-run"
    main(["sweep", "cooking", "--out", str(tmp_path), *flags.split()])
    assert (
        len(re.findall(r"to run +gata-TextWorldCooking-D2-v0-fast-\w+-seed7\n", capsys.readouterr().out)) == 2
    )
    assert not list(tmp_path.iterdir())


def test_every_suite_is_valid_and_is_checked_without_torch():
    assert {"cooking", "virtualhome", "montezuma", "shaping", "smoke"} <= set(SUITES)
    script = """
import sys
from verbgym.benchmarks.commands import sweep
from verbgym.benchmarks.sweep.grid import SUITES, read_grid
assert all(read_grid(path) for path in SUITES.values())
assert "torch" not in sys.modules
"""
    pytest.importorskip("ale_py")
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("state", ["finished", "interrupted"])
@pytest.mark.parametrize("name", ["gata", "mipo", "own"])
def test_a_sweep_finds_its_runs_of_format_1(format1, grid, tmp_path, name, state):
    old = shutil.copytree(format1 / name / state, tmp_path / "out" / "some-name-0123456789-seed0")
    stored = json.loads((old / "config.json").read_text())
    settings = dict(
        find_benchmark(stored["agent"]).defaults(stored["env"], "fast").__class__().flat(),
        **stored["settings"],
    )

    def jobs(**changes):
        tables = {"settings": settings | changes, "env_options": stored["env_options"]}
        lines = [
            f"{t}.{k} = {json.dumps('None' if v is None else v)}"
            for t in tables
            for k, v in tables[t].items()
        ]
        return make_jobs(
            read_grid(grid("\n".join([f'{D1}agents = "{stored["agent"]}"', *lines]))), old.parent
        )

    [job] = jobs()
    job.check()
    assert job.folder.path == old
    assert jobs(steps=801)[0].folder.path != old
