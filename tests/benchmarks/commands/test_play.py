import io
import json
import re

import gymnasium as gym
import numpy as np
import pytest

from verbgym.agents import load
from verbgym.benchmarks.main import main
from verbgym.envs.text.rendering import render_text

ENV = "TextWorldCooking-D2-v0"


@pytest.fixture
def play(monkeypatch, capsys):
    def run(*args, typed=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\r\n" for line in typed)))
        monkeypatch.setenv("COLUMNS", "200")
        main(["play", *map(str, args)])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="module")
def mipo_run(tmp_path_factory, tiny_lms):
    folder = tmp_path_factory.mktemp("mipo")
    small = ["--steps", "300", "--envs", "4", "--width", "8", "--rounds", "2", "--validations", "1"]
    flags = ["--env", "TextWorldCooking-D1-v0", "--train-games", "2", "--lm", tiny_lms["encoder"]]
    main(["train", "mipo", *flags, *small, "--out", str(folder)])
    return folder


@pytest.mark.parametrize("env_id", ["TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"])
def test_following_the_hints_wins(play, env_id):
    env, commands = gym.make(env_id), []
    _, info = env.reset(options={"task": 1})
    while not info["is_success"]:
        commands.append(info["actions"][env.unwrapped.expert_action()])
        *_, info = env.step(commands[-1])
    typed = [line for command in commands for line in ("hint", "", "dance", "world", command.upper())]
    out = play(env_id, "--task", 1, typed=typed)
    assert re.findall("Try: (.*)", out) == commands
    assert out.endswith(f"Won: {info['score']:g} of {info['score']:g} points after step {len(commands)}.\n")


def test_the_end_of_input_stops_the_game(play):
    out = play(ENV, "--task", 0, "--partial", typed=["help", "task", "actions", "open fridge"])
    assert "fridge (closed):" not in out
    assert "fridge (open):" in out
    assert "open fridge" in out.partition("> actions")[2].partition("> open")[0]
    assert out.endswith("Stopped: 0 of 5 points after step 1.\n")


def test_watching_shows_what_the_agent_thinks(play, mipo_run):
    env = gym.make("TextWorldCooking-D1-v0", split="valid", train_games=2)
    obs, info = env.reset(options={"task": 0})
    columns = load(mipo_run, env).explain(obs)
    best = columns["policy"].argmax()
    out = play("--agent", mipo_run, "--split", "valid", "--task", 0, "--top", 2, "--deterministic")
    header, _, first, _, chosen = out[out.index("action ") :].splitlines()[:5]
    assert header.split()[1:] == list(columns)
    assert {"q", "policy", "prior"} <= columns.keys()
    assert first.split() == [
        "*",
        *info["actions"][best].split(),
        *(f"{c[best]:.3f}" for c in columns.values()),
    ]
    assert chosen == f"> {info['actions'][best]}"


def test_a_video_has_a_frame_for_each_state_with_the_move_below_the_world(play, mipo_run, tmp_path):
    from PIL import Image, ImageSequence

    args = ["--agent", mipo_run, "--task", 0, "--force", "--env-option", "max_episode_steps=2"]
    heights = []
    for top in (1, 4):
        out = play(*args, "--top", top, "--deterministic", "--video", tmp_path / "new" / "run.GIF")
        with Image.open(tmp_path / "new" / "run.GIF") as video:
            frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(video)]
        assert len(frames) == out.count("\n> ") + 1 > 1
        heights.append(len(frames[0]))
    env = gym.make("TextWorldCooking-D1-v0", render_mode="rgb_array")
    env.reset(options={"task": 0})
    assert np.abs(frames[0][:832] - env.render()).mean() < 1
    rows_with_ink = [(frame[832:-16].reshape(5, -1) < 100).any(axis=1).tolist() for frame in frames]
    assert heights[0] < heights[1] and rows_with_ink[0] == [True] * 5
    assert rows_with_ink[-1] == [True, False, False, False, False]


def test_a_persons_episode_as_mp4(play, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    play("TextWorldCooking-D3-v0", "--partial", "--video", tmp_path / "-a.mp4", typed=["look", "inventory"])
    assert ffmpeg.count_frames_and_secs(tmp_path / "-a.mp4")[0] == 3
    assert [path.name for path in tmp_path.iterdir()] == ["-a.mp4"]
    with pytest.raises(SystemExit, match="--force"):
        play(ENV, "--video", tmp_path / "-a.mp4")


def test_control_codes_are_shown_and_not_sent(play):
    assert "> \\x1b[2Jlook" in play(ENV, typed=["\x1b[2Jlook"])
    assert "\x1b" not in render_text("a\x1b", [("b\x1b", "c", "in")], ["d\x1b"], "0 / 1")


def test_a_checkpoint_plays_games_with_unknown_words(mipo_run, tmp_path, capsys):
    pytest.importorskip("textworld")
    games = str(tmp_path / "hard.json")
    settings = ["--recipe", "5", "--take", "5", "--go", "12", "--open", "--cook", "--cut", "--drop"]
    main(["make-games", "--out", games, "--count", "3", "--split", "test", *settings])
    env = gym.make(ENV, games=games, on_invalid="raise", max_episode_steps=200)
    game, agent, met = env.unwrapped, load(mipo_run, env), set()
    for task in range(3):
        (obs, info), ending = env.reset(options={"task": task}), (False, False)
        while not any(ending):
            rows = obs["actions"][obs["action_mask"] == 1]
            assert [game.vocabulary.join(row) for row in rows] == [text.lower() for text in info["actions"]]
            assert all(len(column) == len(rows) for column in agent.explain(obs).values())
            assert agent.act(obs) < len(rows)
            # What is held can be dropped, so each of these must be among the commands under its own name.
            held = [thing for thing, holder, _ in info["triplets"] if holder == "player"]
            assert {f"drop {thing}" for thing in held} <= set(info["actions"])
            met.update(game.vocabulary[symbol] for symbol in rows.flat)
            obs, _, *ending, info = env.step(game.expert_action())
        assert info["is_success"]
    assert met - set(gym.make("TextWorldCooking-D1-v0", train_games=2).unwrapped.vocabulary)

    capsys.readouterr()
    main(["eval", str(mipo_run), "--games", games, "--json"])
    score = json.loads(capsys.readouterr().out)
    assert (score["episodes"], score["max_points"]) == (30, 17)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "env's id"),
        (["Cooking"], "unknown env"),
        (["Montezuma-Task1-v0"], "text actions"),
        ([ENV, "--task", "100"], "0 to 99"),
        ([ENV, "--seed", "-1"], "negative"),
        ([ENV, "--top", "0"], "--top"),
        ([ENV, "--agent", "nowhere"], "not a run folder"),
        ([ENV, "--video", "film.avi"], ".gif or .mp4"),
    ],
)
def test_bad_input_is_one_line(play, args, cause):
    with pytest.raises(SystemExit, match=cause):
        play(*args)
