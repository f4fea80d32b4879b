"""Every download here is from a server on loopback that the test starts."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from verbgym.benchmarks.main import main
from verbgym.envs.datasets import DATASETS, Dataset, File, fetch
from verbgym.envs.errors import InputError

CONTENT = b"one line\n"
SOURCE = "owner/repository/commit/data.txt"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path.lstrip("/"))
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("VERBGYM_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sample = File("sample.txt", SOURCE, hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setitem(DATASETS, "sample", Dataset("The sample's credit.", [sample]))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {SOURCE: CONTENT}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_command_prints_the_folder_and_the_credit(server, tmp_path, capsys):
    main(["fetch", "sample", "--mirror", server.url])
    out, err = capsys.readouterr()
    assert out == f"{tmp_path / 'sample'}\n"
    assert "The sample's credit." in err
    assert (tmp_path / "sample" / "sample.txt").read_bytes() == CONTENT


def test_only_a_missing_or_damaged_file_is_downloaded(server):
    path = fetch("sample", server.url) / "sample.txt"
    fetch("sample", server.url)
    assert len(server.requests) == 1
    path.write_bytes(CONTENT[:3])
    fetch("sample", server.url)
    assert path.read_bytes() == CONTENT


@pytest.mark.parametrize(("files", "cause"), [({SOURCE: b"other"}, "SHA256"), ({}, "404")])
def test_a_failed_download_names_the_file_and_leaves_nothing(server, tmp_path, files, cause):
    server.files = files
    with pytest.raises(InputError, match=rf"sample\.txt.*{cause}"):
        fetch("sample", server.url)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_an_unknown_name_lists_the_known_ones(server):
    with pytest.raises(SystemExit, match="choose from virtualhome, tidybot, atari-lang"):
        main(["fetch", "virtual", "--mirror", server.url])


def test_the_pinned_checksums_accept_the_real_annotations(server, data_dir):
    originals = data_dir / "atari-lang"
    server.files = {
        file.source: (originals / file.name).read_bytes() for file in DATASETS["atari-lang"].files
    }
    folder = fetch("atari-lang", server.url)
    assert sorted(path.name for path in folder.iterdir()) == ["action_labels.txt", "annotations.txt"]
