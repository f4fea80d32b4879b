import json

import pytest

from verbgym.benchmarks.main import main
from verbgym.benchmarks.speed import peers
from verbgym.benchmarks.speed.timing import rate
from verbgym.envs.registration import text_env_ids


def test_a_rate_leaves_out_the_first_call():
    now, durations = [0.0], iter([100, 2, 2, 2])

    def work():
        now[0] += next(durations)
        return 10

    assert rate(work, seconds=5, clock=lambda: now[0]) == 5


@pytest.mark.slow
def test_every_env_is_timed_beside_textworld(capsys, monkeypatch):
    monkeypatch.setattr(peers, "_GAMES", 1)
    monkeypatch.setattr(peers, "_JVM_WARM_UP_SECONDS", 0.001)
    main(["speed", "--json", "--seconds", "0.001", "--no-learners"])
    timings = json.loads(capsys.readouterr().out)
    timed = {(row["task"], row["interface"]) for row in timings["envs"] + timings["peers"]}
    assert {(env, way) for env in text_env_ids() for way in ("gym.make", "gym.make_vec, 256 envs")} <= timed
    assert ("TextWorldCooking-D4-v0", "TextWorld") in timed
