import gymnasium as gym
import numpy as np
import pytest

from verbgym.agents import Agent, Settings
from verbgym.agents.reference import RandomAgent
from verbgym.benchmarks.main import main
from verbgym.wrappers import GataActionFilter, PartialObservation

minari = pytest.importorskip("minari")

from verbgym.benchmarks.harness.export import export_episodes  # noqa: E402

ENV = "TextWorldCooking-D2-v0"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    return tmp_path / "sets"


def assert_replays(dataset):
    env = dataset.recover_environment()
    assert env.observation_space == dataset.observation_space
    for episode, about in zip(
        dataset, dataset.storage.get_episode_metadata(range(len(dataset))), strict=True
    ):
        obs, info = env.reset(seed=about["seed"], options=about["options"])
        for step in range(len(episode) + 1):
            assert all(np.array_equal(obs[key], episode.observations[key][step]) for key in obs)
            assert info["score"] == episode.infos["score"][step]
            if step < len(episode):
                obs, *outcome, info = env.step(episode.actions[step])
                assert outcome == [
                    episode.rewards[step],
                    episode.terminations[step],
                    episode.truncations[step],
                ]
        assert any(outcome[1:])


@pytest.mark.parametrize("env", [ENV, "VirtualHomeTidy-D1-v0"])
def test_expert_episodes_read_back_and_replay(env):
    main(["export", "text/expert-v0", "--env", env, "--split", "valid"])
    dataset = minari.load_dataset("text/expert-v0")
    assert list(minari.list_local_datasets()) == ["text/expert-v0"]
    assert [about["options"]["task"] for about in dataset.storage.get_episode_metadata(range(20))] == [
        *range(20)
    ]
    assert all(episode.infos["is_success"][-1] for episode in dataset)
    assert dataset.storage.metadata["vocabulary"] == list(gym.make(env).unwrapped.vocabulary)
    assert_replays(dataset)


def test_wrappers_are_recorded():
    assert_replays(
        export_episodes("seen-v0", PartialObservation(GataActionFilter(gym.make(ENV))), episodes=2)
    )


def test_an_agent_with_memory_that_answers_with_text():
    class Scripted(Agent):
        def reset(self):
            self.replies = iter(["OPEN fridge", "dance"])

        def act(self, obs, deterministic=False):
            return next(self.replies)

    env = gym.make(ENV, max_episode_steps=2)
    dataset = export_episodes("text-v0", env, Scripted(Settings(), env), episodes=2)
    assert dataset[1].actions[0] == env.reset(options={"task": 1})[1]["actions"].index("open fridge")
    assert_replays(dataset)


def test_a_run_plays_in_its_own_env(tmp_path):
    main(["train", "random", "--env", ENV, "--train-games", "2", "--out", str(tmp_path / "run")])
    main(["export", "random-v0", "--agent", str(tmp_path / "run")])
    dataset = minari.load_dataset("random-v0")
    assert (dataset.total_episodes, dataset.storage.metadata["algorithm_name"]) == (2, "RandomAgent")
    assert_replays(dataset)


def test_an_existing_data_set_is_kept():
    main(["export", "kept-v0", "--env", ENV, "--episodes", "1"])
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["export", "kept-v0", "--env", ENV, "--episodes", "2"])
    assert minari.load_dataset("kept-v0").total_episodes == 1


def test_an_interrupted_export_leaves_nothing(root):
    def one_then_stop(numbers):
        yield 0
        raise KeyboardInterrupt

    env = gym.make(ENV)
    with pytest.raises(KeyboardInterrupt):
        export_episodes("text/cut-v0", env, RandomAgent(Settings(), env), track=one_then_stop)
    assert not list(root.iterdir())


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["no-version", "--env", ENV], "name-v0"),
        (["../up-v0", "--env", ENV], "name-v0"),
        (["a-v0"], "env's id"),
        (["a-v0", "--env", ENV, "--episodes", "0"], "at least 1"),
        (["a-v0", "--env", ENV, "--split", "dev"], "unknown split"),
    ],
)
def test_bad_input_is_one_line(args, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["export", *args])
