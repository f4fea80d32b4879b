import gzip
import os

import pytest

from verbgym.envs import files
from verbgym.envs.errors import InputError
from verbgym.envs.files import printable, read_bytes, read_json, replacing


def test_a_file_is_read_up_to_its_limit(tmp_path):
    path = tmp_path / "a.bin"
    path.write_bytes(b"x" * 1024)
    assert read_bytes(path, 1024) == b"x" * 1024
    path.write_bytes(b"x" * 1025)
    with pytest.raises(InputError, match=r"a\.bin: it is larger than the limit of 1 KiB"):
        read_bytes(path, 1024)


def test_the_limit_of_zipped_json_holds_after_unzipping(tmp_path):
    path = tmp_path / "a.json.gz"
    path.write_bytes(gzip.compress(b"[1]" + b" " * 2**20))
    assert read_json(path, 2**21) == [1]
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_json(path, 2**20)


def test_a_file_that_cannot_be_read_is_named_without_its_control_codes(tmp_path):
    with pytest.raises(InputError, match=r"gone\\x1b\[2J"):
        read_json(tmp_path / "gone\x1b[2J", 10)


def test_only_control_codes_are_escaped():
    assert printable("a\x1b[2J\x9b\r\u202e\ud800") == r"a\x1b[2J\x9b\r\u202e\ud800"
    assert printable("crème\tbrûlée\n🥕 \\") == "crème\tbrûlée\n🥕 \\"


@pytest.mark.parametrize(("refusals", "content"), [(3, "new"), (99, "old")])
def test_a_file_that_a_reader_holds_is_replaced_later_or_kept(tmp_path, monkeypatch, refusals, content):
    path, pauses, replace = tmp_path / "a.txt", [], os.replace
    path.write_text("old")

    def replace_as_windows_does(source, target):
        if len(pauses) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_as_windows_does)
    monkeypatch.setattr(files.time, "sleep", pauses.append)
    try:
        with replacing(path) as partial:
            partial.write_text("new")
    except PermissionError:
        assert content == "old"
    assert [file.read_text() for file in tmp_path.iterdir()] == [content]
