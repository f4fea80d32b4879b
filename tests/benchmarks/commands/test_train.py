"""`verbgym train` and `eval`, as a user runs them."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import pytest
from filelock import FileLock

import verbgym.agents
from verbgym.agents.gata import Gata
from verbgym.agents.runs.folder import RunFolder
from verbgym.agents.runs.result import Score
from verbgym.benchmarks.harness.evaluation import Evaluation
from verbgym.benchmarks.main import main
from verbgym.envs.errors import InputError

SCRIPTS = Path(__file__).parents[3] / "benchmarks"
ENV = "TextWorldCooking-D1-v0"
SMALL = ["--env", ENV, "--train-games", "2", "--steps", "2000", "--envs", "16", "--validations", "2"]


def train(agent, out, *flags):
    main(["train", agent, *SMALL, "--out", str(out), *map(str, flags)])


def refusal(*args):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, args)))
    assert stop.value.code.startswith("verbgym: ") and "\n" not in stop.value.code
    return stop.value.code


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def outcome(folder):
    """Everything in a run that does not depend on the clock."""
    rows = [json.loads(line) | {"seconds": 0} for line in (folder / "metrics.jsonl").read_text().splitlines()]
    return rows, RunFolder(folder).read_result().scores, (folder / "checkpoint.safetensors").read_bytes()


@pytest.fixture(scope="module")
def gata_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gata")
    train("gata", folder)
    return folder


def test_a_finished_folder_is_whole_and_is_left_alone(gata_run, capsys):
    before = contents(gata_run)
    files = {"config.json", "metrics.jsonl", "checkpoint.safetensors", "learning_curve.png", "result.json"}
    assert set(before) - {".lock"} == files
    config, result = (json.loads(before[name]) for name in ("config.json", "result.json"))
    assert config["format"] == 2 and {"torch", "gymnasium", "verbgym"} <= set(config["versions"])
    assert list(result["scores"]) == ["train", "valid", "test", "unseen"]
    rows, _, _ = outcome(gata_run)
    assert result["best_step"] in [row["step"] for row in rows if "valid_points" in row]

    train("gata", gata_run)
    assert "already finished" in capsys.readouterr().out
    assert "seed 0, not 1" in refusal("train", "gata", *SMALL, "--out", gata_run, "--seed", 1)
    assert contents(gata_run) == before


def test_eval_repeats_the_result(gata_run, capsys):
    capsys.readouterr()
    main(["eval", str(gata_run), "--json"])
    assert json.loads(capsys.readouterr().out) == {
        "split": "test",
        **RunFolder(gata_run).read_result().scores["test"].figures(),
    }
    main(["eval", str(gata_run), "--json", "--env", "TextWorldCooking-D4-v0", "--split", "unseen"])
    assert json.loads(capsys.readouterr().out)["max_points"] == 11


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_script_resumes_to_the_same_run(gata_run, tmp_path, number):
    command = [sys.executable, SCRIPTS / "gata.py", *SMALL, "--out", tmp_path, "--checkpoint-seconds", "0"]
    environment = os.environ | {"PYTHONHASHSEED": str(int(number))}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "checkpoint.safetensors").exists():
            time.sleep(0.005)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[number]
    assert (tmp_path / "resume.safetensors").exists() and not RunFolder(tmp_path).finished
    train("gata", tmp_path)
    assert outcome(tmp_path) == outcome(gata_run)


def interrupt_at(monkeypatch, share, action):
    original = Gata.train_step

    def train_step(agent, progress):
        if progress > share:
            action(agent)
        return original(agent, progress)

    monkeypatch.setattr(Gata, "train_step", train_step)


def test_a_full_disk_leaves_the_last_good_checkpoint(gata_run, tmp_path, monkeypatch):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    interrupt_at(monkeypatch, 0.1, lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1])))
    try:
        message = refusal("train", "gata", *SMALL, "--out", tmp_path, "--checkpoint-seconds", 0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot write" in message and "resume.safetensors" in message
    monkeypatch.undo()
    train("gata", tmp_path)
    assert outcome(tmp_path) == outcome(gata_run)


def test_a_loss_of_nan_stops_the_run(tmp_path, monkeypatch):
    interrupt_at(monkeypatch, 0.5, lambda agent: agent.policy.critic.head.bias.data.fill_(float("nan")))
    assert "became nan" in refusal("train", "gata", *SMALL, "--out", tmp_path)
    assert not RunFolder(tmp_path).finished


def test_two_processes_cannot_write_one_folder(tmp_path):
    with FileLock(tmp_path / ".lock"):
        assert "another process" in refusal("train", "random", "--out", tmp_path)


def test_a_folder_with_someone_elses_results_is_refused(tmp_path):
    (tmp_path / "metrics.jsonl").write_text("mine")
    assert "metrics.jsonl" in refusal("train", "random", "--out", tmp_path)
    assert contents(tmp_path) == {"metrics.jsonl": b"mine"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["mippo"], "unknown agent 'mippo'; choose from gata"),
        (["nowhere:Agent"], "cannot import the agent"),
        (["json:JSONDecoder"], "not a subclass"),
        (["mipo", "--env", "Cooking"], "unknown env 'Cooking'"),
        (["mipo", "--env", "CartPole-v1"], "needs an env with text actions"),
        (["expert", "--env", "Montezuma-Task1-v0"], "only the text envs"),
        (["gata", "--env", "Montezuma-Task1-v0"], "needs an env with text actions"),
        (["mipo", "--preset", "quick"], "unknown preset"),
        (["mipo", "--lm", "/no/such/model"], "cannot load the language model"),
        (["gata", "--games", "/no/such/game.z8"], "/no/such/game.z8"),
        (["gata", "--scenes", "."], "scenes"),
        (["gata", "--steps", "5", "--episodes", "5"], "not both"),
        (["ppo", "--env", "Pendulum-v1"], "needs a Discrete action space"),
        (["gata", "--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_bad_input_gives_one_line_and_no_folder(tmp_path, args, cause):
    assert cause in refusal("train", *args, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("config.json", lambda data: data[:50], "not valid JSON"),
        ("config.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "has format 3"),
        ("config.json", lambda data: data.replace(b'"width": 32', b'"width": 8'), "does not fit"),
        ("config.json", lambda data: data.replace(b'"width": 32', b'"width": "32"'), "width cannot be"),
        ("config.json", lambda data: data.replace(b'"seed": 0', b'"seed": -1'), "cannot be negative"),
        ("checkpoint.safetensors", lambda data: data[:-9], "cut off"),
        ("checkpoint.safetensors", lambda data: data[:-64] + bytes(64), "checksum"),
    ],
)
def test_a_damaged_folder_is_named(gata_run, tmp_path, file, damage, cause):
    shutil.copytree(gata_run, tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    assert cause in refusal("eval", tmp_path)


def test_the_parser_echoes_no_control_codes(capsys):
    with pytest.raises(SystemExit):
        main(["eval", "expert", "--reward", "\x1b[2J"])
    assert "\\x1b[2J" in capsys.readouterr().err


def test_eval_refuses_a_bad_split_or_folder(gata_run, tmp_path):
    assert "unknown split 'dev'" in refusal("eval", gata_run, "--split", "dev")
    assert "not a run folder" in refusal("eval", tmp_path)


def test_reference_agents_visit_each_task_equally(tmp_path):
    scores = {}
    for agent in ("expert", "random"):
        main(["train", agent, "--env", ENV, "--out", str(tmp_path / agent)])
        scores[agent] = RunFolder(tmp_path / agent).read_result().scores
    assert [(s.points, s.episodes) for s in scores["expert"].values()] == [(4, 100), *[(4, 20)] * 3]
    assert scores["random"]["test"].episodes == 200 and 0 < scores["random"]["test"].points < 2


@pytest.mark.slow
def test_a_fixed_policy_plays_a_random_env_ten_times(tmp_path, capsys):
    main(["train", "random", "--env", "Montezuma-Task13-v0", "--out", str(tmp_path)])
    capsys.readouterr()
    main(["eval", str(tmp_path), "--deterministic", "--json"])
    assert json.loads(capsys.readouterr().out)["episodes"] == 10


def test_mipo_acts_with_no_language_model(tmp_path, tiny_lms):
    shutil.copytree(tiny_lms["decoder"], tmp_path / "lm")
    train("mipo", tmp_path / "run", "--lm", tmp_path / "lm", "--steps", 600, "--policy-uniform", 0.5)
    env = gym.make("TextWorldCooking-D2-v0", split="unseen")
    obs, info = env.reset(seed=0)
    columns = verbgym.agents.load(tmp_path / "run", env).explain(obs)
    assert {name: len(column) for name, column in columns.items()} == dict.fromkeys(
        ["policy", "q", "prior"], len(info["actions"])
    )

    shutil.rmtree(tmp_path / "lm")
    first, second = (verbgym.agents.load(tmp_path / "run", env) for _ in range(2))
    actions = [first.act(obs) for _ in range(30)]
    assert actions == [second.act(obs) for _ in range(30)]
    assert len(set(actions)) > 1
    assert first.act(obs, deterministic=True) == columns["policy"].argmax()


def test_saycan_takes_a_gata_run_and_trains_nothing(gata_run, tmp_path, tiny_lms):
    flags = ["--lm", tiny_lms["encoder"], "--base", gata_run]
    assert "has width 32" in refusal("train", "gata-saycan", *SMALL, *flags, "--width", 8, "--out", tmp_path)
    assert "another seed" in refusal("train", "gata-saycan", *SMALL, *flags, "--seed", 1, "--out", tmp_path)
    for other in (["--observability", "partial"], ["--wrapper", "verbgym.wrappers:GataActionFilter"]):
        assert "other tasks" in refusal("train", "gata-saycan", *SMALL, *flags, "--out", tmp_path, *other)
    train("gata-saycan", tmp_path, *flags)
    assert RunFolder(tmp_path).read_result().steps == 0
    assert outcome(tmp_path)[2] == outcome(gata_run)[2]


def test_a_budget_in_episodes_replaces_the_presets_steps(tmp_path):
    main(
        [
            "train",
            "gata",
            "--env",
            ENV,
            "--episodes",
            "4",
            "--envs",
            "1",
            "--train-games",
            "1",
            "--out",
            str(tmp_path),
        ]
    )
    assert json.loads((tmp_path / "result.json").read_text())["episodes"] == 4


def test_eval_keeps_a_runs_own_games_unless_it_is_given_other_tasks(tmp_path, capsys):
    main(["make-games", "--count", "2", "--out", str(tmp_path / "games.json")])
    main(
        [
            "train",
            "expert",
            "--env",
            ENV,
            "--games",
            str(tmp_path / "games.json"),
            "--out",
            str(tmp_path / "run"),
        ]
    )
    for flags, episodes in [(["--reward", "sparse"], 2), (["--env", ENV], 2)]:
        capsys.readouterr()
        main(["eval", str(tmp_path / "run"), "--json", *flags])
        assert json.loads(capsys.readouterr().out)["episodes"] == episodes
    assert "not both" in refusal("eval", tmp_path / "run", "--train-games", 5)
    assert "no test split" in refusal("eval", tmp_path / "run", "--split", "test")


def test_an_observation_from_another_env_is_refused(gata_run):
    agent = verbgym.agents.load(gata_run, gym.make(ENV))
    obs, _ = gym.make("VirtualHomeTidy-D1-v0").reset(seed=0)
    with pytest.raises(InputError, match="another env"):
        agent.act(obs)
    with pytest.raises(InputError, match="outside the network's vocabulary"):
        agent.explain(obs)


@dataclass(frozen=True)
class LayeredSettings(verbgym.agents.Settings):
    layers: tuple[int, ...] = (64, 64)
    table: Path = Path("table")


class Counter(verbgym.agents.Agent):
    """Its one weight counts its training steps."""

    settings_type = LayeredSettings
    weight = 0

    def act(self, obs, deterministic=False):
        return 0

    def train_step(self, progress):
        self.weight += 1
        return verbgym.agents.Report(200, metrics={"weight": self.weight})

    def get_weights(self):
        return {"weight": self.weight}

    def set_weights(self, weights):
        self.weight = weights["weight"]


def test_three_falls_in_a_row_return_to_the_best_weights(tmp_path, monkeypatch, capsys):
    points = iter([1, 9, 5, 6, 4, 3, 2, 1])  # the first fall is followed by a rise
    monkeypatch.setattr(Evaluation, "score", lambda *_, **__: Score(next(points, 0), 9, 0, 1, 1))
    monkeypatch.setitem(sys.modules, "counting", sys.modules[__name__])
    command = ["train", "counting:Counter", "--steps", "1600", "--validations", "8", "--patience", "3"]
    main([*command, "--out", str(tmp_path)])
    assert [row["weight"] for row in outcome(tmp_path)[0]] == [1, 2, 3, 4, 5, 6, 7, 3]
    assert RunFolder(tmp_path).read_weights() == {"weight": 2}
    main([*command, "--out", str(tmp_path)])  # a tuple and a path among the settings still match
    assert "already finished" in capsys.readouterr().out
