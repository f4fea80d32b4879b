import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["envs", "wrappers", "agents", "benchmarks"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(layer):
    above = tuple(f"verbgym.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    imports = [(path.name, name) for path in (ROOT / layer).rglob("*.py") for name in imported(path)]
    assert imports
    assert [pair for pair in imports if pair[1].startswith(above)] == []


def test_no_script_hides_a_standard_module():
    assert not {path.stem for path in (ROOT / "benchmarks").iterdir()} & sys.stdlib_module_names


def test_help_needs_neither_torch_nor_numba():
    program = """
import contextlib, sys
from verbgym.benchmarks.harness.catalog import agent_names
from verbgym.benchmarks.main import COMMANDS, main
for args in [[command] for command in COMMANDS] + [["train", agent] for agent in agent_names()]:
    with contextlib.suppress(SystemExit):
        main([*args, "--help"])
    assert not {"torch", "numba"} & set(sys.modules), args
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--alpha-start" in done.stdout
