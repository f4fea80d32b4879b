import json
from dataclasses import asdict
from itertools import count

import pytest

from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.report import compose


@pytest.fixture
def write_run(tmp_path):
    """Writes a made-up `result.json`, whose config is a real one apart from `fields`."""
    numbers = count()

    def write(agent="gata", env="TextWorldCooking-D2-v0", seed=0, points=2.0, valid=(1, 5), **more):
        name, fields, options = more.pop("name", None), more.pop("fields", {}), more.pop("options", {})
        preset, benchmark = more.pop("preset", "fast"), find_benchmark(agent)
        wrappers, sets = more.pop("wrappers", ()), more.pop("sets", {})
        settings = benchmark.defaults(env, preset).changed(**more)
        config = benchmark.configure(env, preset, seed, settings, options, wrappers, sets)
        score = {"points": points, "max_points": 5.0, "success_rate": abs(points) / 5, "episodes": 20}
        steps = [] if agent == "random" else [100 * (row + 1) for row in range(len(valid))]
        curve = {"valid_points": valid, "train_points": valid, "episodes": steps}
        curve |= {"step": steps, "train_success_rate": [0.25] * len(steps)}
        result = asdict(config) | {
            "format": 2,
            "steps": max(steps, default=0),
            "seconds": 6.0,
            "successes": 50,
            "success_auc": 5000.0,
            "final_successes": 7,
            "scores": dict.fromkeys(
                ["train"] if "Montezuma" in env else ["train", "valid", "test", *sets], score
            ),
            "curve": {key: list(values)[: len(steps)] for key, values in curve.items()},
        }
        path = tmp_path / (name or f"run{next(numbers)}") / "result.json"
        path.parent.mkdir()
        path.write_text(json.dumps(result | fields))
        return path

    return write


@pytest.fixture
def chapters(tmp_path, monkeypatch):
    """Gives the chapters of the runs so far, by title, with no time spent on pictures."""
    monkeypatch.setattr(compose, "make_pictures", lambda section, stem: [])
    return lambda: {chapter.title: chapter for chapter in compose.compose(tmp_path).chapters}
