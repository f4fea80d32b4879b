from verbgym.envs.inputs import describe_changes, digest_files

GAMES = (".z8", ".json", ".json.gz")


def test_a_compiled_game_is_digested_with_the_json_beside_it(tmp_path):
    for name in ("a.z8", "a.JSON", "b.json.gz", "notes.txt", ".hidden.json"):
        (tmp_path / name).write_text(name)
    assert list(digest_files(str(tmp_path / "a.z8"), GAMES)) == [
        str(tmp_path / n) for n in ("a.z8", "a.JSON")
    ]
    before = digest_files(str(tmp_path), GAMES)
    assert len(before) == 3
    (tmp_path / "a.JSON").write_text("another game")
    assert (
        describe_changes(before, digest_files(str(tmp_path), GAMES)) == f"{tmp_path / 'a.JSON'} has changed"
    )


def test_files_in_another_order_are_other_inputs():
    assert describe_changes({"old/a": "1", "old/b": "2"}, {"new/x": "1", "new/y": "2"}) is None
    assert "order" in describe_changes({"a": "1", "b": "2"}, {"b": "2", "a": "1"})
    assert "2 more files" in describe_changes({}, dict.fromkeys("abcde", "1"))
