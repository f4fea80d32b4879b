import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

TOY = '''
import os, time
from dataclasses import dataclass
from pathlib import Path

from toy_helper import STRIDE
from verbgym.agents import Report, Settings
from verbgym.agents.reference import RandomAgent


@dataclass(frozen=True)
class ToySettings(Settings):
    fate: str = "finish"
    notes: str = ""


class Toy(RandomAgent):
    """Counts its steps. The fate `wait` stops halfway, naming its process, until there is a file `go`."""

    settings_type = ToySettings
    done = resumed_at = 0

    def train_step(self, progress):
        notes = Path(self.settings.notes)
        if self.settings.fate == "fail":
            raise RuntimeError("the toy broke")
        if self.settings.fate == "wait" and progress >= 0.5 and not (notes / "go").exists():
            (notes / f"{os.getpid()}.pid").touch()
            time.sleep(0.1)
            return Report(0)
        self.done += STRIDE
        return Report(STRIDE, [1.0], 1)

    def final_metrics(self):
        return {
            "resumed_at": self.resumed_at,
            "module": __file__,
            "games": self.env.spec.kwargs.get("games"),
            "omp": os.environ["OMP_NUM_THREADS"],
            "gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
        }

    def get_checkpoint(self):
        return {"done": self.done}

    def set_checkpoint(self, checkpoint):
        self.done = self.resumed_at = checkpoint["done"]
'''


class Lab:
    """A user's folder, with an agent module, one game and a grid."""

    def __init__(self, root):
        from verbgym.envs.cooking.game_files import write_games
        from verbgym.envs.cooking.levels import shipped_games

        self.root, self.out, self.started = root, root / "out", []
        (root / "code").mkdir()
        (root / "code/toy.py").write_text(TOY)
        (root / "code/toy_helper.py").write_text("STRIDE = 100\n")
        (root / "code/toy_wrapper.py").write_text("import gymnasium\nclass Same(gymnasium.Wrapper): pass\n")
        (root / "more/nested").mkdir(parents=True)
        for i, name in enumerate(["games.json", "valid.json", "more/nested/games.json"]):
            write_games(root / name, [shipped_games("D1")["train"][i]])

    def write_grid(self, fates, more=""):
        (self.root / "grid.toml").write_text(
            f"""
            envs = "TextWorldCooking-D1-v0"
            settings = {{steps = 400, validations = 1}}
            env_options.games = "games.json"
            [[grid]]
            agents = "toy:Toy"
            settings = {{fate = {json.dumps(fates)}, notes = {json.dumps(str(self.root))}}}
            {more}
            """
        )

    def start(self, *flags):
        command = [
            sys.executable,
            "-c",
            "from verbgym.benchmarks.main import main; main()",
            "sweep",
            "grid.toml",
        ]
        process = subprocess.Popen(
            [*command, "--out", self.out, "--checkpoint-seconds", "0", *flags],
            cwd=self.root,
            env=os.environ
            | {
                "PYTHONPATH": os.pathsep.join([str(self.root / "code"), os.environ.get("PYTHONPATH", "code")])
            },
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def wait_for(self, condition):
        deadline = time.monotonic() + 180
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return found

    def waiting_worker(self):
        """The process of the toy that waits, once it does."""
        sweep = self.started[-1]
        found = self.wait_for(lambda: list(self.root.glob("*.pid")) or sweep.poll() is not None)
        assert found is not True, sweep.stdout.read()
        return int(found[0].stem)

    def wait_for_end(self, pid):
        def ended():
            with suppress(OSError):
                return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
            return True

        self.wait_for(ended)
        (self.root / f"{pid}.pid").unlink()

    def results(self):
        """By the toy's fate, or else the agent's name."""
        found = [json.loads(path.read_text()) for path in self.out.glob("*/result.json")]
        return {result["settings"].get("fate", result["agent"]): result for result in found}


@pytest.fixture
def lab(tmp_path):
    if sys.platform != "linux":
        pytest.skip("these tests watch processes in /proc")
    lab = Lab(tmp_path)
    yield lab
    for process in lab.started:
        process.kill()
        process.wait()
        process.stdout.close()
