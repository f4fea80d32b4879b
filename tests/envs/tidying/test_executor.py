"""The fast engine against VirtualHome's graph executor. VERBGYM_FULL=1 plays far more steps."""

import json
import os
import random
import sys
from collections import Counter
from importlib.util import find_spec

import numpy as np
import pytest

from verbgym.envs.errors import MissingExtraError
from verbgym.envs.tidying.executor import load_executor

FULL = os.environ.get("VERBGYM_FULL") == "1"
needs_executor = pytest.mark.skipif(find_spec("virtualhome") is None, reason="virtualhome is not installed")


@pytest.fixture
def compare(make, restless):
    """Play the first tasks on both backends, some steps by the expert and the rest at random."""

    def compare(tasks, steps, level, **kwargs):
        fast, executor = make(level, **kwargs), make(level, backend="virtualhome", **kwargs)
        rng, verbs = random.Random(tasks), Counter()
        for task in range(tasks):
            results = [env.reset(options={"task": task}) for env in (fast, executor)]
            np.testing.assert_equal(*results)
            prefix = rng.randrange(5 if level == "D1" else 10)
            for step in range(steps):
                info = results[0][-1]
                if info["is_success"]:
                    verbs["wins"] += 1
                    break
                expert = step < prefix or step >= steps - 8
                action = fast.expert_action() if expert else restless(rng, info["actions"])
                verbs.update(["steps", info["actions"][action].split()[0]])
                results = [env.step(action) for env in (fast, executor)]
                np.testing.assert_equal(*results)
        print(dict(verbs))
        return verbs

    return compare


@pytest.mark.slow
@needs_executor
@pytest.mark.parametrize("level", ["D1", "D2"])
@pytest.mark.parametrize("split", ["train", "unseen"])
def test_both_backends_give_the_same_steps(compare, scenes, level, split):
    tasks = {"train": (5, 40), "unseen": (2, 16)}[split][FULL]  # tasks take the apartments in turn
    verbs = compare(tasks, 70 if FULL else 40, level, scenes=scenes, split=split)
    assert verbs["grab"] and verbs["putback"] and verbs["open"]
    assert not FULL or verbs["steps"] >= 45 * tasks  # 224 tasks in all, so over 10,000 steps


@needs_executor
def test_both_backends_agree_on_an_odd_scene(compare, graph, save):
    odd = graph()
    odd["nodes"][0]["class_name"] = "Dining room"
    odd["nodes"][3]["states"], odd["nodes"][4]["states"] = ["OPEN"], ["CLOSED", "ON"]
    odd["edges"] += graph(edges="14 FACING 21, 20 FACING 21, 22 FACING 22, 200 FACING 1")["edges"]
    verbs = compare(12, 60, "D2", scenes=save(odd))
    assert verbs.keys() == {"steps", "wins", "walktowards", "grab", "open", "close", "putin", "putback"}


@needs_executor
def test_the_experts_commands_work_on_the_whole_graph_of_a_programs_scene(make, data_dir):
    """The executor gets every node of the file, and so judges the roles that the loader found."""
    [upstream] = load_executor().args
    for path in sorted((data_dir / "virtualhome-programs").glob("*.json")):
        data = json.loads(path.read_text())
        [machine] = [node for node in data["nodes"] if node["class_name"] == "coffe_maker"]
        machine["states"].append("CLOSED")  # it has neither state, which the loader reads as closed
        env, graph = make(scenes=path), upstream.EnvironmentGraph(data)
        for task in range(100 if FULL else 3):
            state, (_, info) = upstream.EnvironmentState(graph, {}, True), env.reset(options={"task": task})
            while not info["is_success"]:
                verb, *names = (command := info["actions"][env.expert_action()]).split()
                objects = [upstream.ScriptObject(name, int(name.rsplit("-")[-1])) for name in names]
                line = upstream.ScriptLine(upstream.Action[verb.replace("towards", "").upper()], objects, 0)
                executor = upstream.ScriptExecutor(graph, {})
                done, state = executor.execute_one_step(upstream.Script([line]), state)
                assert done, (path.name, command, executor.info.messages)
                *_, info = env.step(command)


@needs_executor
def test_the_executor_keeps_no_record_of_past_steps(graph, save, make):
    random.seed(0)
    before = random.getstate()
    env = make(scenes=save(graph()), backend="virtualhome")
    env.reset(seed=0)
    for _ in range(5):
        env.step("walktowards desk-13")
    [player] = env._engine._players.values()
    assert not player._executor.info.messages
    assert not player._upstream.TimeMeasurement._measurement_time
    assert random.getstate() == before


def test_a_missing_package_names_its_install_command(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "virtualhome", None)
    with pytest.raises(MissingExtraError, match=r"pip install --no-deps virtualhome==2\.3\.0$"):
        make(backend="virtualhome")
