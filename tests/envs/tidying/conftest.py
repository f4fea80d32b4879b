import json

import gymnasium as gym
import pytest

import verbgym.envs  # noqa: F401

NODES = {
    1: "kitchen", 2: "bedroom", 10: "kitchentable", 11: "kitchencabinet", 12: "kitchencabinet", 13: "desk",
    14: "tv", 15: "wall", 20: "plate", 21: "plate", 22: "mug", 200: "plate",
}  # fmt: skip
EDGES = """10 INSIDE 1, 11 INSIDE 1, 12 INSIDE 1, 13 INSIDE 2, 14 INSIDE 1, 15 INSIDE 1, 11 ON 15,
20 ON 10, 21 ON 10, 22 INSIDE 11, 200 ON 13, 20 FACING 14, 10 FACING 14"""


def build_graph(nodes=NODES, edges=EDGES):
    """From classes by id, and edges such as `20 ON 10, 10 INSIDE 1`."""
    return {
        "nodes": [
            {
                "id": i,
                "class_name": kind,
                "category": "Rooms" if kind in ("kitchen", "bedroom") else "Props",
                "properties": ["GRABBABLE"],
                "states": ["CLOSED"],
            }
            for i, kind in nodes.items()
        ],
        "edges": [
            {"from_id": int(start), "relation_type": relation, "to_id": int(end)}
            for start, relation, end in map(str.split, edges.split(","))
        ],
    }


@pytest.fixture
def graph():
    return build_graph


@pytest.fixture
def save(tmp_path):
    def save(graph, name="scene.json", encoding="utf-8"):
        path = tmp_path / name
        path.write_text(graph if isinstance(graph, str) else json.dumps(graph), encoding)
        return path

    return save


@pytest.fixture
def make():
    def make(level="D1", **kwargs):
        return gym.make(f"VirtualHomeTidy-{level}-v0", **kwargs).unwrapped

    return make


@pytest.fixture(params=[None, "virtualhome", "virtualhome-programs"], ids=["generated", "real", "programs"])
def scenes(request):
    return request.param and request.getfixturevalue("data_dir") / request.param


@pytest.fixture
def restless():
    """Random play that picks a verb first, or it would do little but walk."""

    def choose(rng, actions):
        verb = rng.choice(sorted({action.split()[0] for action in actions}))
        return rng.choice([i for i, action in enumerate(actions) if action.startswith(verb)])

    return choose
