import json

import pytest

from verbgym.benchmarks.report.runs import count_unfinished, read_runs
from verbgym.benchmarks.sweep.jobs import run_name
from verbgym.envs.errors import InputError


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    "text", ['{"accuracy": 1}', '{"format": "csv"}', "[1]", '{"step": 1}\n{"step": 2}\n']
)
def test_the_results_of_other_programs_are_passed_over_in_one_line(write_run, tmp_path, caplog, text):
    for name in ("other", "yet another"):
        put(tmp_path / name / "result.json", text)
    with pytest.raises(InputError, match="has no finished run"):
        read_runs(tmp_path)
    [line] = caplog.messages
    assert f"{tmp_path / 'other' / 'result.json'} and 1 more" in line
    write_run(name="ours")
    assert [str(run.path) for run in read_runs(tmp_path)] == ["ours"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:12],
        lambda text: text[:-5],
        lambda text: text[1:],
        lambda text: text.replace(",", "}", 1),
        lambda text: text.replace('"format": 2', '"form": 2'),
        lambda text: text.replace('"seconds": 6.0', '"seconds": -6.0'),
        lambda text: text.replace('"success_rate": 0.4', '"success_rate": 40'),
        lambda text: json.dumps(json.loads(text) | {"steps": 0}),
    ],
)
def test_a_damaged_result_of_ours_is_not_passed_over(write_run, tmp_path, damage):
    write_run(seed=1)
    path = write_run(name="bad")
    path.write_text(damage(path.read_text()))
    with pytest.raises(InputError, match=r"bad.result\.json"):
        read_runs(tmp_path)


def test_a_result_beside_our_config_is_ours(write_run, tmp_path):
    path = write_run(name="bad")
    path.rename(path.with_name("config.json"))
    path.write_text("{}")
    with pytest.raises(InputError, match=r"bad.result\.json"):
        read_runs(tmp_path)


def test_only_our_folders_count_as_unfinished(write_run, tmp_path):
    write_run()
    for name in ("config.json", "metrics.jsonl", "error.txt"):
        put(tmp_path / "other" / name, "{}")
    assert count_unfinished(tmp_path) == 0
    put(tmp_path / run_name(read_runs(tmp_path)[0].config) / "error.txt", "out of memory")
    assert count_unfinished(tmp_path) == 1


def test_links_are_followed_but_not_in_circles(write_run, tmp_path):
    root = tmp_path / "root"
    (root / "result.json").mkdir(parents=True)
    (root / "linked").symlink_to(write_run().parent)
    (root / ".hidden").symlink_to(write_run(seed=1).parent)
    (root / "here").symlink_to(root)
    assert [str(run.path) for run in read_runs(root)] == ["linked"]
