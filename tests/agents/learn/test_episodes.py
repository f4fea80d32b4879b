import gzip
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from verbgym.agents import Settings
from verbgym.agents.learn import episodes
from verbgym.agents.learn.episodes import names_episodes, read_episodes
from verbgym.agents.reference import RandomAgent
from verbgym.benchmarks.main import main
from verbgym.envs.errors import InputError

SPACE = Discrete(4)
ROWS = [{"instruction": f"go {'left' if i % 2 else 'right'}", "actions": [1 - i % 2] * 6} for i in range(20)]
TEXT = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, space=SPACE, moves=(), name="own.jsonl"):
        content = "\n".join(map(json.dumps, content)) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_episodes(str(tmp_path / name), space, moves, False)

    return read


@pytest.fixture
def minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    return pytest.importorskip("minari")


def listed(*parts):
    """Each sentence, with the counts of its clip's actions."""
    return [
        (sentence, clips.totals[clip, -1].tolist())
        for clips in parts
        for sentence, clip in zip(clips.sentences, clips.described, strict=True)
    ]


def test_the_command_learns_which_actions_suit_a_sentence(tmp_path, capsys):
    (tmp_path / "own.jsonl").write_text(TEXT)
    flags = ["--data", str(tmp_path / "own.jsonl"), "--encoder", "scratch", "--updates", "60", "--json"]
    main(["fit-learn", "--env", "CartPole-v1", "--out", str(tmp_path / "model"), *flags])
    scores = json.loads(capsys.readouterr().out)
    assert scores["accuracy_related"] > 0.9 and scores["accuracy_swapped"] > 0.9


def test_other_spellings_give_the_clean_result(read):
    clean = read(TEXT)
    assert (len(clean.train.lengths), len(clean.valid.lengths)) == (16, 4)
    for corpus in [
        read("\ufeff\r\n" + TEXT.replace("\n", "\r\n \r\n")),
        read(TEXT.replace("go", "Go,").replace("[1,", "[1.0,").replace("{", '{"split": null, "id": 3, ')),
        read(gzip.compress(TEXT.encode()), name="own.jsonl.gz"),
        read([row | {"actions": [a - 2 for a in row["actions"]]} for row in ROWS], Discrete(4, start=-2)),
    ]:
        assert listed(corpus.train) == listed(clean.train) and listed(corpus.valid) == listed(clean.valid)


def test_marked_episodes_validate_with_all_their_sentences(read):
    marked = {"instruction": ["go up", "climb"], "actions": [2, 2, 3], "split": "Valid"}
    corpus = read([*ROWS, marked, marked])
    assert listed(corpus.valid) == [("go up", [0, 0, 2, 1]), ("climb", [0, 0, 2, 1])] * 2
    assert len(corpus.train.lengths) == 20


def test_a_long_episode_is_cut_so_that_little_is_padding(read):
    long = {"instruction": ["wait", "stay"], "actions": [3] * 50_000, "split": "train"}
    train = read([*ROWS * 100, long]).train
    assert train.totals[:, -1, 3].sum() == 50_000 and train.totals[..., 0].size < 6 * train.lengths.sum()
    assert {text for text, counts in listed(train) if counts[3]} == {"wait", "stay"}


def test_a_span_needs_one_move(read):
    rows = [row | {"actions": [0, 0, 2 * (i % 2)]} for i, row in enumerate(ROWS * 3)]
    train = read(rows, moves=(2, 3)).train
    assert train.usable.tolist() == [text == "go left" for text in train.sentences]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"instruction": "go", "actions": [1', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b'{"instruction": "caf\xe9", "actions": [1]}', "not UTF-8"),
        (b"[1, 2]", 'no "instruction"'),
        (b'{"instruction": "go", "action": [1]}', 'no "actions"'),
        (b'{"instruction": "?", "actions": [1]}', "has no words"),
        (b'{"instruction": ["go", 2], "actions": [1]}', "a text or a list of texts"),
        (b'{"instruction": "go", "actions": []}', "one or more numbers"),
        (b'{"instruction": "go", "actions": [4]}', "4 is not one of the env's actions, 0 to 3"),
        (b'{"instruction": "go", "actions": [true]}', "True is not one"),
        (b'{"instruction": "go", "actions": [0.5]}', "0.5 is not one"),
        (b'{"instruction": "go", "actions": [1], "split": "test"}', "train or valid"),
    ],
    ids=lambda value: repr(value[:50]),
)
def test_a_bad_line_is_refused_with_its_number(read, line, cause):
    with pytest.raises(InputError, match=f"own.jsonl, line 22: .*{cause}"):
        read(TEXT.encode() + b"\n" + line)


def test_too_little_and_too_much_are_refused(read, monkeypatch):
    for content, cause in [("\n", "has no episodes"), (ROWS[:3], "valid part needs at least 2")]:
        with pytest.raises(InputError, match=cause):
            read(content)
    for name, limit in [("MAX_COUNTS", 479), ("MAX_SENTENCES", 19), ("MAX_BYTES", 1000)]:
        with monkeypatch.context() as patch, pytest.raises(InputError, match="than the limit"):
            patch.setattr(episodes, name, limit)
            read(TEXT)
    with pytest.raises(InputError, match="--state needs"):
        read_episodes("own.jsonl", SPACE, (), True)


@pytest.mark.parametrize(
    ("module", "env_id"), [("minigrid", "MiniGrid-GoToDoor-5x5-v0"), ("ale_py", "Montezuma-Task9-v0")]
)
def test_an_export_is_read_back_by_its_id_or_its_folder(minari, tmp_path, module, env_id):
    pytest.importorskip(module)
    from verbgym.benchmarks.harness.export import export_episodes

    env = gym.make(env_id, max_episode_steps=4)
    dataset = export_episodes("own/play-v0", env, RandomAgent(Settings(), env), episodes=10)
    starts = [env.reset(seed=seed) for seed in range(10)]
    wanted = [
        (
            info.get("instruction") or obs["mission"],
            np.bincount(one.actions, None, env.action_space.n).tolist(),
        )
        for (obs, info), one in zip(starts, dataset, strict=True)
    ]
    for name in ["own/play-v0", str(tmp_path / "sets/own/play-v0"), str(tmp_path / "sets/own/play-v0/data")]:
        assert names_episodes(name)
        corpus = read_episodes(name, env.action_space, (), False)
        assert sorted(listed(corpus.train, corpus.valid)) == sorted(wanted)


def store(minari, folder, infos, data_format="hdf5"):
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    ends = {"rewards": [0.0] * 3, "terminations": [False] * 3, "truncations": [False] * 3}
    episode = EpisodeBuffer(observations=np.zeros((4, 1), np.float32), actions=[0, 0, 1], infos=infos, **ends)
    MinariStorage.new(folder, Box(0, 1), SPACE, data_format=data_format).update_episodes([episode] * 10)
    return str(folder)


@pytest.mark.parametrize(("data_format", "module"), [("hdf5", "h5py"), ("arrow", "pyarrow")])
def test_an_episode_is_cut_where_its_instruction_changes(minari, tmp_path, data_format, module):
    pytest.importorskip(module)
    folder = store(minari, tmp_path / "set", {"instruction": ["go", "go", "stop", "done"]}, data_format)
    valid = read_episodes(folder, SPACE, (), False).valid
    assert listed(valid) == [("go", [2, 0, 0, 0]), ("stop", [0, 1, 0, 0])] * 2


def test_a_data_set_that_cannot_be_used_says_why(minari, tmp_path):
    folder, metadata = store(minari, tmp_path / "set", {}), tmp_path / "set" / "metadata.json"

    def refused(cause, name=folder, space=SPACE):
        with pytest.raises(InputError, match=cause):
            read_episodes(name, space, (), False)

    refused("neither a folder nor a Minari data set", "absent-v0")
    refused("episode 0: there is no text")
    refused(r"its actions are Discrete\(4\), and the env's are Discrete\(5\)", space=Discrete(5))
    (tmp_path / "set" / "main_data.hdf5").write_bytes(b"damaged")
    refused("set: .*signature")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"total_steps": 10**9}))
    refused("more steps than the limit")
    metadata.write_text(json.dumps({"env_spec": gym.spec("CartPole-v1").to_json()}))
    refused("does not state the action and observation spaces")
