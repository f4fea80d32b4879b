import csv
import os
import signal

import pytest

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.resources import Resources
from verbgym.benchmarks.harness.training import train
from verbgym.benchmarks.main import main
from verbgym.benchmarks.sweep.local import assign_devices


@pytest.mark.slow
def test_failures_and_kills_lose_nothing_and_the_same_command_completes(lab):
    lab.write_grid(["finish", "wait"])
    sweep = lab.start("--workers", "1")
    worker = lab.waiting_worker()
    [finished] = lab.out.glob("*/result.json")
    written = finished.stat().st_mtime_ns
    sweep.kill()
    lab.wait_for_end(worker)  # it is no orphan

    lab.write_grid(["finish", "wait", "fail", "later"])
    sweep = lab.start("--workers", "1")
    worker = lab.waiting_worker()
    os.kill(worker, signal.SIGKILL)
    said = sweep.communicate(timeout=180)[0]
    lab.wait_for_end(worker)
    assert sweep.returncode == 1
    assert "2 of 3 runs failed" in said
    assert "its worker died, with exit code -9" in said
    assert "RuntimeError: the toy broke" in said
    assert sum("in train_step" in path.read_text() for path in lab.out.glob("*/error.txt")) == 1
    assert set(lab.results()) == {"finish", "later"}

    lab.write_grid(["finish", "wait", "later"])
    (lab.root / "go").touch()
    sweep = lab.start("--workers", "1", "--threads", "2")
    said = sweep.communicate(timeout=180)[0]
    assert sweep.returncode == 0, said
    resumed = lab.results()["wait"]
    assert (resumed["resumed_at"], resumed["steps"], resumed["threads"], resumed["omp"]) == (200, 400, 2, "2")
    assert finished.stat().st_mtime_ns == written
    assert len(list(lab.out.glob("*/error.txt"))) == 1


@pytest.mark.slow
def test_a_stopped_sweep_saves_its_runs(lab):
    event_accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    lab.write_grid(["wait"])
    sweep = lab.start("--checkpoint-seconds", "1000", "--tensorboard")
    lab.waiting_worker()
    sweep.terminate()
    said = sweep.communicate(timeout=180)[0]
    assert sweep.returncode == 130
    assert "Traceback" not in said
    [saved] = lab.out.glob("*/resume.safetensors")
    events = event_accumulator.EventAccumulator(str(saved.with_name("tensorboard"))).Reload()
    assert [(event.step, event.value) for event in events.Scalars("train_points")] == [(200, 1.0)]


@pytest.mark.slow
def test_the_smoke_suite_and_its_report(tmp_path, tmp_path_factory, capsys):
    main(["sweep", "smoke", "--out", str(tmp_path), "--workers", "2"])
    assert len(list(tmp_path.glob("*/result.json"))) == 16
    [late] = map(RunFolder, tmp_path.glob("ppo-TextWorld*-seed1"))  # its worker had trained other runs
    alone = RunFolder(tmp_path_factory.mktemp("alone"))
    train(late.read_config(), alone, Resources())
    assert alone.weights.read_bytes() == late.weights.read_bytes()
    for path in list(tmp_path.glob("*/*")):
        if path.name != "result.json":
            path.unlink()

    capsys.readouterr()
    main(["sweep", "smoke", "--out", str(tmp_path)])
    assert "16 of 16 runs are finished" in capsys.readouterr().out
    main(["report", str(tmp_path)])
    with (tmp_path / "report/tables.csv").open(encoding="utf-8") as file:
        cells = [cell for cell in csv.DictReader(file) if cell["table"] == "Episodes won on test, %"]
    assert [cell["seeds"] for cell in cells] == ["2"] * 8
    assert [cell["mean"] for cell in cells if cell["agent"].startswith("expert")] == ["100.0"] * 2
    assert (tmp_path / "report/report.html").read_text("utf-8").count("<img") == 4


def test_workers_fill_the_cores_or_take_a_card_each():
    cards = ["cuda:0", "cuda:1"]
    assert assign_devices(["cpu"], None, 16) == ["cpu"] * 16
    assert assign_devices(cards[:1], None, 16) == cards[:1]
    assert assign_devices(cards, None, 16) == cards
    assert assign_devices(cards, 3, 16) == [*cards, "cuda:0"]


def test_a_missing_device_is_refused_before_any_run(tmp_path):
    with pytest.raises(SystemExit, match="no device 'cuda:99'"):
        main(["sweep", "smoke", "--out", str(tmp_path), "--device", "cuda:99"])
    assert not list(tmp_path.iterdir())
