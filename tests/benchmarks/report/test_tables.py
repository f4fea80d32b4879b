import sys
from pathlib import Path

import numpy as np
import pytest

from verbgym.benchmarks.report import compose
from verbgym.benchmarks.report.curves import mean_curve
from verbgym.benchmarks.report.formats import make_files
from verbgym.benchmarks.report.measures import series, summarise
from verbgym.benchmarks.report.runs import group_runs, read_runs
from verbgym.envs.cooking.game_files import write_games
from verbgym.envs.cooking.levels import shipped_games
from verbgym.envs.errors import InputError

COOKING = "TextWorldCooking, preset fast"
D3 = "TextWorldCooking-D3-v0"


def cells(chapter, title="Points on test"):
    [table] = [table for table in chapter.tables if table.title == title]
    found = {
        row.label: dict(zip(table.columns, (c.line for c in row.cells), strict=True)) for row in table.rows
    }
    assert len(found) == len(table.rows)
    return found


def test_seeds_are_averaged_beside_the_paper_and_holes_say_so(write_run, chapters):
    for seed, points in enumerate([1.0, 2.0, 3.0]):
        write_run(seed=seed, points=points)
    write_run(env=D3, points=4.0)
    chapter = chapters()[COOKING]
    assert cells(chapter)["gata"] == {
        "D1": "not run",
        "D2": "2.00 ± 1.00 (1.00 to 3.00, n=3)",
        "D3": "4.00 (n=1)",
        "D4": "not run",
    }
    assert cells(chapter)["MIPO (paper)"]["D3"] == "2.16 ± 0.04"
    assert "Table 2 of Wang" in chapter.tables[1].note
    assert "not a replication" in chapter.notes[0]


def test_the_interval_of_many_seeds_is_the_normal_one():
    values = np.random.default_rng(1).normal(size=100)
    summary, reach = summarise(values.tolist()), 1.96 * values.std() / 10
    assert (summary.low, summary.high) == pytest.approx(
        (values.mean() - reach, values.mean() + reach), abs=0.01
    )


@pytest.mark.parametrize(
    "change",
    [
        {"width": 8},
        {"steps": 10},
        {"episodes": 10},
        {"preset": "paper"},
        {"wrappers": ["verbgym.wrappers:GataActionFilter"]},
        {"sets": {"harder": D3}},
        {"options": {"reward": "sparse"}},
        {"fields": {"env": "TextWorldCooking-D2-v1"}},
        {"fields": {"settings": {"steps": 80_000}}},
    ],
)
@pytest.mark.parametrize("agent", ["gata", "random"])
def test_no_other_difference_is_averaged_or_hidden(write_run, chapters, agent, change):
    write_run(agent, points=1.0)
    write_run(
        agent, seed=1, points=3.0, **({"patience": 2} if agent == "random" and "width" in change else change)
    )
    shown = [
        line
        for c in chapters().values()
        for row in cells(c).values()
        for line in row.values()
        if "n=" in line
    ]
    assert sorted(shown) == ["1.00 (n=1)", "3.00 (n=1)"]


def test_labels_name_what_differs(write_run, chapters):
    write_run("mipo", env=D3)
    write_run("mipo", env=D3, lm="gpt2", points=1.0)
    for seed, width in enumerate([8, 16]):
        write_run(width=width, fields={"agent": "unimportable:Agent"}, seed=seed)
    chapter = chapters()[COOKING]
    ours = [label for label in cells(chapter) if "paper" not in label]
    assert ours == [
        "mipo",
        'mipo (lm="gpt2")',
        "unimportable:Agent (width=8)",
        "unimportable:Agent (width=16)",
    ]
    models = cells(chapter, "Points on train, by language model")
    assert (models['mipo (lm="gpt2")'], models["MIPO with GPT-2 (paper)"]) == (
        {"D3": "1.00 (n=1)"},
        {"D3": "2.44 ± 0.19"},
    )


def test_a_name_in_a_result_imports_nothing(write_run, chapters):
    write_run(fields={"agent": "this:Agent", "agent_class": "this:Agent"})
    write_run(fields={"env": "this:Env-v0"})
    assert len(chapters()) == 2
    assert "this" not in sys.modules


def test_a_copy_counts_once_and_a_second_outcome_is_refused(write_run, chapters):
    write_run(name="first", gamma=1)
    write_run(gamma=1.0)
    assert cells(chapters()[COOKING])["gata (gamma=1)"]["D2"] == "2.00 (n=1)"
    write_run(name="other", points=3.0, gamma=1)
    with pytest.raises(InputError, match="first and other have the same config and seed"):
        chapters()


def test_steps_to_90_and_the_area(write_run, chapters):
    write_run(valid=[None, 1, 4.5, 4])
    write_run(valid=[0, 0, 0, 2], seed=1)
    write_run("mipo", valid=[4, 4])
    write_run("random")
    chapter = chapters()[COOKING]
    assert cells(chapter, "Steps to 90%") == {
        "gata": {"D2": "300 (n=1 of 2)"},
        "mipo": {"D2": "not reached (n=0 of 1)"},
    }
    # (0.2 × 2 + 0.9 + 0.8) / 4 = 0.525, and 0.4 / 4 = 0.1
    assert "(0.100 to 0.525, n=2)" in cells(chapter, "Area under the curve")["gata"]["D2"]


def test_virtualhome_is_marked_and_other_tasks_cite_nothing(write_run, chapters):
    write_run(env="VirtualHomeTidy-D1-v0")
    write_run(options={"train_games": 5})
    tidying = cells(chapters()["VirtualHomeTidy, preset fast"], "Points on train")
    assert tidying["MIPO (paper, not comparable)"]["D1"] == "18.52 ± 6.35"
    assert list(cells(chapters()[f"{COOKING}, train_games=5"])) == ["gata"]


def test_montezuma_keeps_budgets_and_descriptions_apart(write_run, chapters):
    write_run("ppo", "Montezuma-Task4-v0", steps=200)
    for description in (0, 1):
        write_run("ppo-learn", "Montezuma-Task4-v0", steps=500, options={"description": description})
    assert list(chapters()) == ["Montezuma, preset fast, 200 steps", "Montezuma, preset fast, 500 steps"]
    chapter = chapters()["Montezuma, preset fast, 500 steps"]
    area = cells(chapter, "Area under the curve of successes")
    assert area == {label: {"Task4": "25 (n=1)"} for label in ["ppo-learn", "ppo-learn (description=1)"]}
    assert (
        cells(chapter, "Successes of the final policy")["LEARN (paper, not comparable)"]["Task6"] == "12,797"
    )


def test_an_own_instruction_names_a_row_and_is_escaped(write_run, tmp_path, chapters):
    write_run("ppo", "Montezuma-Task4-v0")
    write_run("ppo-learn", "Montezuma-Task4-v0", options={"instruction": "<b>go</b> | down"})
    rows = cells(chapters()["Montezuma, preset fast"], "Successes in training")
    assert list(rows) == ["ppo", 'ppo-learn (instruction="<b>go</b> | down")']
    files = make_files(compose.compose(tmp_path))
    assert b"&lt;b&gt;go&lt;/b&gt; | down" in files["report.html"]
    assert rb"\<b\>go\</b\> \| down" in files["report.md"]


def test_montezumas_rate_weighs_the_episodes_of_the_last_tenth(write_run, chapters):
    curve = {"step": [900, 950, 1000], "episodes": [50, 60, 90], "train_success_rate": [0.0, 1.0, 0.2]}
    write_run("ppo", "Montezuma-Task5-v0", fields={"steps": 1000, "curve": curve})
    write_run("random", "Montezuma-Task5-v0", points=0.5)
    rates = cells(chapters()["Montezuma, preset fast"], "Episodes won, %")
    assert rates == {"ppo": {"Task5": "40.0 (n=1)"}, "random": {"Task5": "10.0 (n=1)"}}


def test_one_seed_for_each_description_is_one_row(write_run, chapters):
    for seed in range(3):
        write_run("ppo-learn", "Montezuma-Task4-v0", seed, options={"description": seed})
    assert list(cells(chapters()["Montezuma, preset fast"], "Successes in training")) == ["ppo-learn"]
    write_run("ppo-learn", "Montezuma-Task4-v0", 1, options={"description": 0})
    assert len(cells(chapters()["Montezuma, preset fast"], "Successes in training")) == 2


def test_curves_are_smoothed_then_averaged(write_run, tmp_path):
    write_run(valid=[0, 2, 4])
    write_run(valid=[2, 4, 6, 8], seed=1)
    [group] = group_runs(read_runs(tmp_path))
    steps, mean, deviation = mean_curve(group, "train_points", 2)
    assert (steps[0], steps[-1], mean[0], mean[-1]) == (100, 300, 1, 4)
    assert deviation == pytest.approx(2**0.5)
    assert series(group.runs[0], "successes")[1].tolist() == [25, 50, 75]


@pytest.mark.parametrize(
    "fields",
    [
        {"format": 3},
        {"seed": "0"},
        {"scores": {}},
        {"scores": None},
        {"steps": float("nan")},
        {"curve": {"step": [1, 2], "valid_points": [1]}},
        {"curve": {"step": [2, None]}},
        {"curve": []},
    ],
)
def test_a_damaged_result_is_named(write_run, chapters, fields):
    write_run(name="bad", fields=fields)
    with pytest.raises(InputError, match=r"bad.result\.json"):
        chapters()


def everything(chapter):
    tables = [[table.title, table.note, table.columns] for table in chapter.tables]
    return repr([chapter.notes, tables, [(picture.name, picture.caption) for picture in chapter.pictures]])


@pytest.mark.parametrize("env", ["TextWorldCooking-D2-v0", "mine:Cooking-D2-v0"])
def test_runs_are_averaged_by_what_their_games_hold_and_not_by_their_path(write_run, chapters, tmp_path, env):
    games = shipped_games("D1")["train"]
    for seed, (name, game) in enumerate([("a.json", 0), ("a.json", 1), ("a.json", 0)]):
        write_games(tmp_path / name, [games[game]])
        write_run(seed=seed, points=game, options={"games": tmp_path / name}, fields={"env": env})
    assert all('games="a.json" #' in title for title in chapters())
    rows = sorted((cells(chapter)["gata"] for chapter in chapters().values()), key=str)
    assert rows == [{"your games": "0.00 ± 0.00 (0.00 to 0.00, n=2)"}, {"your games": "1.00 (n=1)"}]


def test_no_score_of_training_tasks_is_called_valid(write_run, tmp_path):
    score = {"points": 2.0, "max_points": 5.0, "success_rate": 0.4, "episodes": 1}
    write_run(options={"games": tmp_path / "a.json"}, fields={"format": 1, "scores": {"train": score}})
    document = compose.compose(tmp_path)
    [chapter] = document.chapters
    assert cells(chapter, "Steps to 90%") == {"gata": {"your games": "200 (n=1)"}}
    assert chapter.pictures[0].caption.startswith("Points on train.")
    assert "valid" not in everything(chapter) + repr(document.runs[0])


def test_each_evaluation_set_has_its_tables(write_run, chapters):
    write_run(sets={"harder": D3}, points=1.0)
    write_run("mipo", sets={"harder": "TextWorldCooking-D4-v0"}, points=3.0)
    tables = [table for table in chapters()[COOKING].tables if table.title == "Points on harder"]
    assert [[(row.label, row.cells[0].text) for row in t.rows] for t in tables] == [
        [("gata", "1.00")],
        [("mipo", "3.00")],
    ]
    assert D3 in tables[0].note


def test_a_third_partys_env_may_score_below_zero_and_cites_nothing(write_run, chapters):
    score = {"points": -90.5, "max_points": None, "success_rate": 0.0, "episodes": 10}
    write_run("ppo", fields={"env": "Acrobot-v1", "scores": {"train": score}}, valid=[-500, -100])
    [chapter] = chapters().values()
    assert list(cells(chapter, "Points on train").values()) == [{"Acrobot-v1": "-90.50 (n=1)"}]
    assert "paper" not in everything(chapter)


def test_several_levels_are_named_together(write_run, chapters):
    write_run(options={"extra_levels": ["D1", "D3"]})
    [chapter] = chapters().values()
    assert cells(chapter) == {"gata": {"D2+D1+D3": "2.00 (n=1)"}}


@pytest.mark.parametrize("fields", [{"format": 1}, {"validates_final_policy": False}])
def test_validations_of_another_policy_give_no_curve(write_run, chapters, fields):
    write_run()
    write_run("gata-saycan", fields=fields)
    assert list(cells(chapters()[COOKING], "Steps to 90%")) == ["gata"]


def test_a_preset_that_has_changed_splits_no_row(write_run, chapters):
    for env, rounds in [("TextWorldCooking-D2-v0", 21), (D3, 22)]:
        write_run(env=env, rounds=rounds, fields={"format": 1, "chosen": []})
    write_run(env=D3, rounds=22, gamma=0.5, fields={"format": 1, "chosen": []})
    chapter = chapters()[COOKING]
    assert [label for label in cells(chapter) if "paper" not in label] == ["gata†", "gata† (gamma=0.5)"]
    assert chapter.notes[-1].endswith("rounds=21 on D2; rounds=22 on D3.")


@pytest.mark.slow
def test_the_published_results_have_one_row_for_each_agent(monkeypatch):
    monkeypatch.setattr(compose, "make_pictures", lambda section, stem: [])
    chapter = compose.compose(Path(__file__).parents[3] / "benchmarks/results").chapters[0]
    rows = {label.replace("†", ""): row for label, row in cells(chapter).items()}
    assert len(rows["mipo"]) == 6 and all("n=3" in cell for cell in rows["mipo"].values())
    assert all("n=" in rows[agent][level] for agent in ("gata", "ppo") for level in ("D1", "D4", "Reworded"))
