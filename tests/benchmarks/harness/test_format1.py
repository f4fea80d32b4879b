"""The runs that version 0.2.0 stored open, score as they did, and resume with the command that began them."""

import json
import shutil
from pathlib import Path

import pytest

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks import evaluate
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.main import main

pytestmark = pytest.mark.usefixtures("format1")
RUNS = ["gata", "mipo", "ppo", "ppo-learn", "own"]


def repeat_command(name, state, *flags):
    main([*Path(name, "command.txt").read_text().split(), "--out", f"{name}/{state}", *flags])


def measured(run):
    return {name for name, values in run.curve.items() if set(values) != {None}}


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_finished_run_scores_as_before_and_is_left_alone(name, capsys):
    before = {file: file.read_bytes() for file in Path(name, "finished").iterdir()}
    scores = json.loads(before[Path(name, "finished", "result.json")])["scores"]
    split = "test" if "test" in scores else "train"
    assert evaluate(f"{name}/finished").figures() == pytest.approx(scores[split])
    repeat_command(name, "finished")
    assert "already finished" in capsys.readouterr().out
    assert {file: file.read_bytes() for file in Path(name, "finished").iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_an_interrupted_run_goes_on_from_where_it_stopped(name):
    folder, finished = RunFolder(f"{name}/interrupted"), RunFolder(f"{name}/finished").read_result()
    seconds = [json.loads(row)["seconds"] for row in folder.metrics.read_text().splitlines()]
    repeat_command(name, "interrupted")
    result = folder.read_result()
    assert 0 <= result.steps - result.config.settings["steps"] < 64  # the last rollout may pass the budget
    assert result.curve["seconds"][: len(seconds)] == seconds
    assert result.config.differences(finished.config) == []
    assert measured(result) == measured(finished)
    if name == "own":  # its code has not changed
        assert result.scores == finished.scores


@pytest.mark.parametrize(
    "flags", [["--seed", "1"], ["--steps", "900"], ["--reward", "sparse"], ["--gamma=0.5"]]
)
def test_a_command_for_another_run_is_refused(flags):
    with pytest.raises(SystemExit, match="holds another run"):
        repeat_command("gata", "interrupted", *flags)


def test_another_runs_resume_file_is_refused():
    shutil.copy("own/interrupted/resume.safetensors", "gata/interrupted")
    with pytest.raises(SystemExit, match="is of another run"):
        repeat_command("gata", "interrupted")


def test_the_curve_of_an_unsplit_list_is_not_called_valid():
    assert {"train_eval_points"} == {"valid_points", "train_eval_points"} & {
        *RunFolder("mipo/finished").read_result().curve
    }


@pytest.mark.parametrize(("lm", "same"), [("distilbert/distilbert-base-uncased", True), ("gpt2", False)])
def test_a_truncating_run_is_todays_run_only_if_its_model_needs_no_calibration(lm, same):
    benchmark, stored = (
        find_benchmark("gata-trufll"),
        json.loads(Path("gata/finished/config.json").read_text()),
    )
    today = benchmark.configure(
        stored["env"], "fast", 0, benchmark.defaults(stored["env"], "fast", lm=lm), {}
    )
    settings = {name: value for name, value in today.settings.items() if name != "calibrate"}
    stored |= {"agent": today.agent, "env_options": {}, "settings": settings}
    Path("gata/finished/config.json").write_text(json.dumps(stored))
    assert (RunFolder("gata/finished").read_config().identity() == today.identity()) == same
