import copy
import gzip
import json
import random
import re
import shutil
import subprocess
import sys

import gymnasium as gym
import pytest

from verbgym.envs.cooking import game_files
from verbgym.envs.cooking.game_files import read_games, write_games
from verbgym.envs.cooking.levels import FILE, shipped_games
from verbgym.envs.errors import InputError

ID = "TextWorldCooking-D1-v0"
GAMES = shipped_games("D4")["train"][:3]


@pytest.fixture
def story(tw_make_game, tmp_path):
    return shutil.copytree(tw_make_game.parent, tmp_path / "games") / "game.z8"


def assert_refused(games, culprit, cause):
    with pytest.raises(InputError, match=f"{re.escape(str(culprit))}: .*{cause}") as caught:
        gym.make(ID, games=games)
    assert "\n" not in str(caught.value)


def test_every_way_to_name_a_game_gives_that_one_game(story):
    [game], data = read_games(story), story.with_suffix(".json")
    for paths in [
        story.parent,
        str(story),
        data,
        [story, data],
        (str(data), story),
        story.parent.glob("*.z8"),
    ]:
        assert read_games(paths) == [game]
    assert (game.capacity, len(game.having("room")), len(game.ingredients)) == (3, 12, 3)


def test_a_folder_is_read_by_name_and_a_list_in_its_order(tmp_path):
    paths = [tmp_path / name for name in ("c.json", "a.json.gz", "b.JSON")]
    for path, game in zip(paths, GAMES, strict=True):
        write_games(path, [game])
    (tmp_path / "._a.json").write_bytes(b"\0")
    assert read_games(paths) == GAMES
    assert read_games(tmp_path) == [GAMES[1], GAMES[2], GAMES[0]]


def test_own_games_are_one_list_in_every_split():
    env = gym.make(ID, games=FILE, split="test").unwrapped
    assert (env.splits, env.num_tasks) == (("train",), 640)


def test_own_games_need_no_textworld(story):
    script = f"""
import sys; sys.modules["textworld"] = None
import gymnasium as gym
gym.make("verbgym.envs:{ID}", games=sys.argv[1]).reset()
gym.make("{ID}", backend="textworld")"""
    result = subprocess.run([sys.executable, "-c", script, story], capture_output=True, text=True)
    assert "MissingExtraError: textworld is not installed" in result.stderr and "line 5" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_game_saved_on_windows_plays_on_both_backends(story, encoding):
    expected, data = gym.make(ID, games=story).reset()[1], story.with_suffix(".json")
    data.write_text(json.dumps(json.loads(data.read_text()), indent=1), encoding, newline="\r\n")
    story.rename(story.with_suffix(".Z8"))
    for backend in ("fast", "textworld"):
        _, info = gym.make(ID, games=story.parent, backend=backend).reset()
        assert (info["triplets"], info["actions"]) == (expected["triplets"], expected["actions"])


def test_paths_that_hold_no_game_are_refused(tmp_path):
    assert_refused(tmp_path / "gone.z8", tmp_path / "gone.z8", "No such file")
    assert_refused(tmp_path, tmp_path, "the folder has no")
    assert_refused(__file__, __file__, "not a .z8")
    for games, cause in [([], "empty list"), (3, "not 3"), ([None], "not None"), ("", "not ''")]:
        with pytest.raises(InputError, match=cause):
            gym.make(ID, games=games)
    with pytest.raises(InputError, match="not both"):
        gym.make(ID, games=FILE, train_games=5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b"", "not valid JSON"),
        ("a.json", b'{"world": [', "not valid JSON"),
        ("a.json", b"\xff\x80\x81", "not valid JSON"),
        pytest.param("a.json", b"[" * 100_000, "not valid JSON", id="deep"),
        ("a.json", b"[1]", "neither a TextWorld game nor a game set"),
        ("a.json", b'{"world": [], "infos": [], "metadata": {}}', "not a cooking game"),
        ("a.json", b'{"format": "verbgym-cooking-games", "version": 2}', "version 2"),
        ("a.json", b'{"format": "verbgym-cooking-games", "version": 1, "games": []}', "this has 0"),
        ("a.json", b'{"format": "verbgym-cooking-games", "version": 1, "games": [{}]}', "malformed"),
        ("a.json.gz", b"{}", "Not a gzipped file"),
        pytest.param("a.json.gz", gzip.compress(b"{}")[:-9], "ended before", id="cut-short"),
    ],
)
def test_a_corrupt_json_file_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert_refused(tmp_path, tmp_path / name, cause)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a Z-machine story"),
        (lambda data: b"Glul" + data, "not a Z-machine story"),
        (lambda data: data[:100_000], "has 100,000 bytes"),
        (lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:], "checksum"),
        (lambda data: data[:6] + b"\0\0" + data[8:], "header points"),
        (lambda data: data * 2, "512 KiB"),
    ],
)
def test_a_corrupt_story_is_refused(story, damage, cause):
    story.write_bytes(damage(story.read_bytes()))
    assert_refused(story.parent, story, cause)


def test_a_story_needs_its_own_json(story):
    data = story.with_suffix(".json")
    data.write_text(data.read_text().replace('"fridge"', '"icebox"'))
    assert_refused(story, story, "it has no icebox")
    data.write_text("{")
    assert_refused(story, data, "not valid JSON")
    data.unlink()
    assert_refused(story, story, "game.json, which tw-make writes beside it, is missing")


def fact(predicate, *keys):
    return {"name": predicate, "arguments": [{"name": key} for key in keys]}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda data: data["world"].append(fact("at", "f_0", "r_0")), "in two places"),
        (lambda data: data["world"].append(fact("locked", "c_0")), "locked"),
        (lambda data: data["world"].append(fact("at", "ghost", "r_0")), "malformed"),
        (lambda data: data["infos"].append(["k_0", {"type": "k", "name": "key"}]), "no thing of type 'k'"),
        (lambda data: data["infos"].append(["o_9", {"type": "o", "name": "knife"}]), "the same name"),
        (lambda data: data["metadata"]["ingredients"].reverse(), "different ingredients"),
        (lambda data: data.update(quests=[{"reward": 0.5}, {"reward": 10**400}]), "malformed"),
        (lambda data: data["quests"].pop(), "its quests pay"),
    ],
)
def test_an_inconsistent_textworld_game_is_refused(story, edit, cause):
    path = story.with_suffix(".json")
    data = json.loads(path.read_text())
    edit(data)
    path.write_text(json.dumps(data))
    assert_refused(path, path, cause)


def add(game, names, traits=("portable",), place="kitchen"):
    game["traits"] |= {name: list(traits) for name in names}
    game["places"] |= dict.fromkeys(names, place)


def write_edited(path, edit):
    games = [copy.deepcopy(vars(game)) for game in GAMES[:2]]
    edit(games[1])
    path.write_text(json.dumps({"format": "verbgym-cooking-games", "version": 1, "games": games}))
    return path


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda game: add(game, [f"cup{i}" for i in range(60)]), "the limit is 63"),
        (lambda game: add(game, [f"hall{i}" for i in range(60)], ["room"]), "the limit is 64"),
        (lambda game: add(game, ["knife block"]), "begins with the name 'knife'"),
        (lambda game: add(game, ["Knife"]), "differ only in case"),
        (lambda game: add(game, ["north"]), "a game word"),
        (lambda game: add(game, ["two\nlines"]), "not a name"),
        (lambda game: add(game, ["cup"], ["portable", "open"]), "cannot be portable and open"),
        (lambda game: add(game, ["yam"], ["portable", "raw"]), "cannot be portable and raw"),
        (lambda game: add(game, ["cup"], place="knife"), "cannot start in or on the knife"),
        (lambda game: game["places"].pop("player"), "the player is nowhere"),
        (lambda game: game["traits"].pop("meal"), "no meal"),
        (lambda game: game["traits"].update(attic=["room"]), "the attic cannot be reached"),
        (lambda game: game["traits"].update(hatch=["door", "open"]), "joins no two rooms"),
        (lambda game: game["exits"]["kitchen"].update(up="bedroom"), "does not lead back"),
        (lambda game: game["exits"].pop("bedroom"), "does not lead back"),
        (lambda game: game["traits"].update(knife=["portable"]), "cannot be made"),
        (lambda game: game.update(ingredients=[]), "1 to 5"),
        (lambda game: game.update(recipe="stir " * 500), "limit of 2,000"),
        (lambda game: game.update(recipe="\ud800"), "not text"),
        (lambda game: game.update(ingredients=list(map(dict.fromkeys, game["ingredients"]))), "be a list"),
        (lambda game: game.update(capacity=2), "must carry 3 to 100"),
        (lambda game: game.update(max_score=12), "its recipe pays 11"),
        (lambda game: game.update(origin={"path": "other.z8"}), "its origin"),
    ],
)
def test_a_game_that_the_rules_cannot_play_is_refused(tmp_path, edit, cause):
    path = write_edited(tmp_path / "set.json", edit)
    assert_refused(path, path, f"game 1: .*{cause}")


def test_two_games_cannot_spell_one_name_differently(tmp_path):
    first = write_edited(tmp_path / "a.json", lambda game: add(game, ["Wok"]))
    second = write_edited(tmp_path / "b.json", lambda game: add(game, ["wok"]))
    assert_refused([first, second], second, "'wok' is spelt 'Wok'")


def test_a_game_of_the_largest_size_and_new_words_plays(tmp_path):
    def fill(game):
        room = 63 - sum("room" not in traits for traits in game["traits"].values())
        add(game, [f"Zwetschge ä{i}" for i in range(room)], place="player")

    env = gym.make(ID, games=write_edited(tmp_path / "set.json", fill))
    _, info = env.reset(options={"task": 1})
    assert "drop Zwetschge ä9" in info["actions"] and list(info["actions"]) == sorted(info["actions"])
    assert ("zwetschge ä9", "player", "in") not in env.step("drop zwetschge Ä9")[-1]["triplets"]


@pytest.mark.slow
def test_a_randomly_edited_game_is_refused_or_can_be_won(tmp_path):
    rng, outcomes = random.Random(0), set()
    names = list(GAMES[1].traits)
    traits = sorted(
        {trait for own in GAMES[1].traits.values() for trait in own} | {"open", "cooked", "fried"}
    )

    def edit(game):
        name, junk = rng.choice(names), rng.choice([None, 3, "x", [], {}, [[]], 2.5])
        rng.choice(
            [
                lambda: game["traits"][name].append(rng.choice(traits)),
                lambda: (
                    game["traits"][name] and game["traits"][name].remove(rng.choice(game["traits"][name]))
                ),
                lambda: game["places"].update({name: rng.choice(names)}),
                lambda: game["exits"].setdefault(name, {}).update(north=rng.choice(names)),
                lambda: game[rng.choice(["traits", "places", "exits"])].update({name: junk}),
                lambda: game.update({rng.choice(list(game)): junk}),
            ]
        )()

    for _ in range(600):
        try:
            env = gym.make(ID, games=write_edited(tmp_path / "set.json", edit)).unwrapped
        except InputError:
            outcomes.add("refused")
            continue
        env.reset(options={"task": 1})
        assert any(env.step(env.expert_action())[-1]["is_success"] for _ in range(100))
        outcomes.add("won")
    assert outcomes == {"refused", "won"}


@pytest.mark.parametrize(("limit", "cause"), [("MAX_GAMES", "1 to 2 games"), ("MAX_BYTES", "than the limit")])
def test_size_limits(tmp_path, monkeypatch, limit, cause):
    write_games(tmp_path / "set.json.gz", GAMES)
    monkeypatch.setattr(game_files, limit, 2)
    assert_refused(tmp_path, tmp_path / "set.json.gz", cause)


def test_a_subfolder_is_left_out_whatever_its_name(tmp_path):
    write_games(tmp_path / "a.json", GAMES)
    (tmp_path / "old.json").mkdir()
    assert read_games(tmp_path) == GAMES


def test_the_home_of_an_unknown_user_is_named():
    assert_refused("~no-such-user/a.json", "~no-such-user/a.json", "home directory")
