import json
import signal
import subprocess
import sys
import threading

import gymnasium as gym
import pytest
from chat_server import completion, failure, serving

from verbgym.agents.llm.agent import LlmAgent
from verbgym.agents.llm.settings import LlmSettings
from verbgym.benchmarks import evaluate
from verbgym.benchmarks.harness.chat_export import export_chats
from verbgym.benchmarks.main import main
from verbgym.envs.errors import InputError
from verbgym.envs.registration import text_env_ids

pytest.importorskip("openai")

D1 = "TextWorldCooking-D1-v0"
KEY = "sk-a-made-up-key"


@pytest.fixture(autouse=True)
def a_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.fixture(scope="module")
def moves(tmp_path_factory):
    """The expert's command for each exported prompt, in order. Any other prompt makes the server hang up."""
    file = tmp_path_factory.mktemp("chats") / "test.jsonl"
    export_chats(file, gym.make(D1, split="test"))
    chats = [json.loads(line)["messages"] for line in file.read_text().splitlines()]
    return {prompt["content"]: reply["content"] for prompt, reply in chats}


def command(server, out, *more):
    return ["eval", "llm", "--env", D1, "--model", "m", "--endpoint", server.url, "--out", str(out), *more]


def transcripts(out):
    return [json.loads(path.read_text()) for path in sorted(out.glob("transcripts/[0-9]*.json"))]


def test_a_model_that_learned_the_export_wins_and_is_reported(moves, tmp_path, capsys):
    out = tmp_path / "runs" / "llm"
    with serving(lambda prompt, _: f"Thought: I must not drop knife.\nAction: {moves[prompt]}") as server:
        main(command(server, out, "--json"))
        main(command(server, out, "--json", "--concurrency", "3"))
    printed = capsys.readouterr()
    first, again = map(json.loads, printed.out.splitlines())
    assert first == again and "100%" in printed.err
    assert (first["points"], first["episodes"], first["invalid_rate"]) == (4, 20, 0)
    assert first["tokens"] == 9 * len(server.requests) == 9 * round(20 * first["mean_steps"])
    turns = [turn for one in transcripts(out) for turn in one["turns"]]
    assert {turn["messages"][0]["content"]: turn["command"] for turn in turns} == moves
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())

    evaluate("random", D1, out=tmp_path / "runs" / "random")
    main(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "report")])
    rows = [
        line for line in (tmp_path / "report" / "report.md").read_text().splitlines() if line.startswith("|")
    ]
    assert any("llm" in row and "4.00" in row for row in rows) and any("random" in row for row in rows)


def test_invalid_and_cut_replies_cost_a_step_and_are_counted(caplog):
    answers = ["look", "Hello!", "open moon", completion("look", "length"), completion("look\nSo", "length")]
    with serving(lambda _, number: answers[number - 1]) as server:
        score = evaluate(
            "llm", D1, episodes=1, env_options={"max_episode_steps": 5}, model="m", endpoint=server.url
        )
    assert (score.mean_steps, score.metrics["invalid_rate"], score.metrics["cut_replies"]) == (5, 0.6, 2)
    assert "2 of 5 replies were cut" in caplog.text
    assert "named no command, so" in server.requests[2]["messages"][0]["content"]
    assert "is not available, so" in server.requests[3]["messages"][0]["content"]


def test_32_requests_wait_at_once_and_a_slow_one_holds_up_no_other_episode():
    together, others_are_done = threading.Barrier(32), threading.Event()

    def answer(prompt, number):
        if number <= 32:
            together.wait(60)
        if number == 39 * 2 + 1:
            others_are_done.set()
        return "look" if number > 1 or others_are_done.wait(60) else failure(400)

    with serving(answer) as server:
        options = {"model": "m", "endpoint": server.url, "concurrency": 32, "retries": 0}
        score = evaluate("llm", D1, episodes=40, env_options={"max_episode_steps": 2}, **options)
    assert (score.episodes, len(server.requests)) == (40, 80)


def test_a_failed_request_is_no_lost_game_and_the_rest_resumes(moves, tmp_path, capsys):
    with serving(lambda prompt, number: failure(500) if number == 14 else moves[prompt]) as server:
        with pytest.raises(SystemExit, match="HTTP 500"):
            main(command(server, tmp_path, "--concurrency", "1", "--retries", "0"))
        assert "same command resumes" in capsys.readouterr().err
        assert len(transcripts(tmp_path)) == 2 and not (tmp_path / "result.json").exists()
        with pytest.raises(SystemExit, match="holds another run"):
            main(command(server, tmp_path, "--history", "2"))
        (damaged := tmp_path / "transcripts" / "00001.json").write_text("{")
        with pytest.raises(SystemExit, match=r"00001\.json is damaged; delete it"):
            main(command(server, tmp_path))
        damaged.unlink()
        main(command(server, tmp_path, "--json"))
    score = json.loads(capsys.readouterr().out)
    assert (score["success_rate"], score["tokens"]) == (1, 9 * len(moves))


def test_a_wrong_model_leaves_the_folder_free_for_the_right_one(moves, tmp_path):
    with serving(lambda prompt, number: failure(404) if number == 1 else moves[prompt]) as server:
        with pytest.raises(SystemExit, match="has no model 'typo'"):
            main(command(server, tmp_path, "--episodes", "1", "--model", "typo"))
        main(command(server, tmp_path, "--episodes", "1"))
    assert len(transcripts(tmp_path)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_evaluation_asks_nothing_again_of_a_finished_episode(moves, tmp_path, stop, capsys):
    stuck, killed = threading.Semaphore(0), threading.Event()

    def answer(prompt, number):
        if number > 50 and not killed.is_set():
            stuck.release()
            killed.wait(120)
        return moves[prompt]

    with serving(answer) as server:
        arguments = command(server, tmp_path, "--concurrency", "4", "--json")
        program = "from verbgym.benchmarks.main import main; main()"
        with subprocess.Popen([sys.executable, "-c", program, *arguments]) as process:
            all_are_stuck = all(stuck.acquire(timeout=100) for _ in range(4))
            process.send_signal(stop)
            process.wait(30)
        killed.set()
        assert all_are_stuck
        done, before = transcripts(tmp_path), len(server.requests)
        main(arguments)
    finished = {turn["messages"][0]["content"] for one in done for turn in one["turns"]}
    assert len(done) >= 4
    assert {one["messages"][0]["content"] for one in server.requests[before:]} == moves.keys() - finished
    assert json.loads(capsys.readouterr().out)["tokens"] == 9 * len(moves)


@pytest.mark.parametrize("env_id", text_env_ids())
def test_any_text_env_is_played_as_a_chat(env_id):
    with serving(lambda prompt, _: prompt.partition("Available commands:\n")[2].partition("\n")[0]) as server:
        options = {"model": "m", "endpoint": server.url, "chat": True}
        score = evaluate("llm", env_id, episodes=1, env_options={"max_episode_steps": 2}, **options)
    assert score.metrics["invalid_rate"] == 0
    assert [message["role"] for message in server.requests[1]["messages"]] == ["user", "assistant", "user"]


def test_the_agent_acts_by_itself(moves):
    env = gym.make(D1, split="test")
    with serving(lambda prompt, _: completion(moves[prompt], usage=None)) as server:
        agent = LlmAgent(LlmSettings(model="m", endpoint=server.url, retries=0), env)
        for task in range(2):
            agent.reset()
            obs, info = env.reset(options={"task": task})
            while not info["is_success"]:
                obs, *_, info = env.step(agent.act(obs, info=info))
        score = evaluate(agent, episodes=1)
    assert (score.points, score.metrics["replies"], score.metrics["tokens"]) == (4, score.mean_steps, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": ""}, "needs --model"),
        ({"concurrency": 0}, "concurrency cannot be 0"),
        ({"template": "{world}"}, "bad template"),
        ({"prose": True}, "textworld"),
        ({"wrappers": ["verbgym.wrappers:TextPrompt"]}, "own prompts"),
        ({"env": "CartPole-v1"}, "only the text envs"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(arguments, cause, tmp_path):
    with serving(lambda *_: "look") as server, pytest.raises(InputError, match=cause):
        evaluate("llm", **{"env": D1, "model": "m", "endpoint": server.url, "out": tmp_path} | arguments)
    assert not server.requests and not (tmp_path / "config.json").exists()
