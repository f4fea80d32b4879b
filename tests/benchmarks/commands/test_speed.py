import json

import pytest

from verbgym.benchmarks.main import main
from verbgym.benchmarks.speed import learners, peers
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


@pytest.mark.slow
def test_agents_that_learn_are_timed_beside_maskable_ppo(monkeypatch):
    monkeypatch.setattr(learners, "agent_names", lambda: ["expert", "gata", "llm", "ppo"])
    monkeypatch.setattr(learners, "_WARM_UP_STEPS", 2000)
    monkeypatch.setattr(learners, "_PEER_ENVS", 4)
    timings = list(learners.time_training(0.001))
    assert [timing.interface for timing in timings] == [learners.PEER, "gata", "ppo"]
    assert all(timing.per_second > 0 for timing in timings)
