import json
import os
import signal
import subprocess
import sys
import tempfile

import pytest

from verbgym.agents.runs.folder import RunFolder
from verbgym.benchmarks.harness.resources import Resources

# Ray's API server asks cloud metadata addresses where it runs, even with usage statistics off.
CLUSTER = """
import sys
from ray._private.node import Node
from ray.cluster_utils import Cluster

Node.start_api_server = lambda *args, **kwargs: None
cluster = Cluster()
common = dict(node_ip_address="127.0.0.1", include_dashboard=False, no_monitor=True)
cluster.add_node(num_cpus=0, **common)
cluster.add_node(num_cpus=1, num_gpus=1, **common)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""
WRAPPER = 'wrappers = "toy_wrapper:Same"'
GATA = """
[[grid]]
agents = "gata"
settings = {envs = 8, batch_size = 16, width = 8, rounds = 1, updates = 0.5}
env_options.valid_games = "valid.json"
evaluation_sets.more.env_options.games = "more"
"""


@pytest.fixture
def address(monkeypatch):
    """Of two nodes on loopback. The head has no CPU, so every run goes to the other."""
    pytest.importorskip("ray")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # a socket's path has a limit
        for name, value in {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, keeps Ray to loopback
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_TMPDIR": short,
            "TMPDIR": short,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(16).hex(),
        }.items():
            monkeypatch.setenv(name, value)
        command = [sys.executable, "-c", CLUSTER]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
            address = cluster.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address


@pytest.mark.slow
def test_runs_files_and_checkpoints_travel_through_ray(lab, address):
    from verbgym.benchmarks.harness.training import train

    flags = ("--ray", address, "--gpus", "0.5", "--device", "cpu")
    lab.write_grid(["wait"], WRAPPER)
    sweep = lab.start(*flags)
    worker = lab.waiting_worker()
    lab.wait_for(lambda: list(lab.out.glob("*/resume.safetensors")))
    os.kill(worker, signal.SIGKILL)
    said = sweep.communicate(timeout=180)[0]
    assert sweep.returncode == 1
    assert "WorkerCrashedError" in said
    lab.wait_for_end(worker)

    sweep = lab.start(*flags)
    worker = lab.waiting_worker()
    sweep.kill()
    lab.wait_for_end(worker)  # it is no orphan

    (lab.root / "go").touch()
    lab.write_grid(["wait", "fail"], WRAPPER + GATA)
    sweep = lab.start(*flags)
    said = sweep.communicate(timeout=180)[0]
    assert "1 of 3 runs failed" in said
    assert "RuntimeError: the toy broke" in said
    toy = lab.results()["wait"]
    assert (toy["resumed_at"], toy["steps"], toy["gpus"]) == (200, 400, "0")
    assert toy["env_options"] == {"games": str(lab.root / "games.json")}
    assert not toy["games"].startswith(str(lab.root))
    assert not toy["module"].startswith(str(lab.root))
    assert not list(lab.out.glob("*/resume.safetensors"))

    [remote] = map(RunFolder, lab.out.glob("gata-*"))
    assert list(remote.read_result().scores) == ["train", "valid", "more"]
    local = RunFolder(lab.root / "local")
    train(remote.read_config(), local, Resources(device="cpu"))
    assert local.weights.read_bytes() == remote.weights.read_bytes()
    assert _untimed(local) == _untimed(remote)


def _untimed(folder):
    rows = [json.loads(line) | {"seconds": 0} for line in folder.metrics.read_text().splitlines()]
    return rows, folder.read_result().scores
