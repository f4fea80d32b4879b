import json
import re

import pytest

from verbgym.envs.errors import InputError
from verbgym.envs.files import printable
from verbgym.envs.tidying import files, scene
from verbgym.envs.tidying.files import read_scenes
from verbgym.envs.tidying.scene import from_graph


def test_each_item_gets_one_parent_and_its_room(graph):
    nodes = {1: "kitchen", 2: "bedroom", 3: "desk", 4: "bookshelf", 5: "microwave", 6: "tvstand", 7: "tv"}
    nodes |= dict.fromkeys(range(10, 16), "book")
    untidy = graph(
        nodes,
        """3 INSIDE 1, 4 INSIDE 2, 5 ON 3, 6 INSIDE 2, 7 ON 6, 10 ON 3, 10 INSIDE 5, 11 ON 4, 11 ON 3,
        11 INSIDE 2, 12 INSIDE 4, 13 ON 6, 13 FACING 7, 14 ON 5, 15 ON 3, 12 FACING 7, 12 FACING 6""",
    )
    untidy["nodes"][-1]["properties"] = []
    loaded = from_graph(untidy, "")
    assert loaded.parents == {"book-10": "microwave-5", "book-11": "desk-3", "book-12": "bookshelf-4"}
    assert loaded.rooms == {
        **dict.fromkeys(["desk-3", "microwave-5", "book-10", "book-11"], "kitchen-1"),
        **dict.fromkeys(["bookshelf-4", "tv-7", "book-12"], "bedroom-2"),
    }
    assert loaded.facing == (("book-12", "tv-7"),)


def test_real_apartments_load(data_dir):
    first, *_ = scenes = read_scenes(data_dir / "virtualhome")
    assert first.parents["waterglass-282"] == "kitchentable-231"
    items = [len(own.parents) for own in scenes]
    assert (len(scenes), min(items), max(items)) == (7, 15, 67)


def furnish(graph, properties, edges):
    """A scene of a dining room, and of nodes with these classes and properties."""
    made = graph(dict(enumerate(["kitchen", *properties], 1)), edges)
    made["nodes"][0]["class_name"] = "dining_room"
    for node, own in zip(made["nodes"][1:], properties.values(), strict=True):
        node |= {"properties": own.split(), "category": "Floor" if node["class_name"] == "floor" else "Props"}
    return made


def test_roles_go_by_properties_where_the_classes_are_not_known(graph):
    both = "CAN_OPEN CONTAINERS SURFACES"
    properties = {"freezer": "CAN_OPEN CONTAINERS", "couch": "SURFACES", "locker": both, "dresser": both}
    properties |= {"floor": "SURFACES", "curtain": "CAN_OPEN", "tray": "GRABBABLE SURFACES"}
    properties |= dict.fromkeys(["pillow", "hat", "mat"], "GRABBABLE")
    edges = ", ".join(f"{i} INSIDE 1" for i in range(2, 12)) + ", 8 INSIDE 2, 9 ON 4, 10 INSIDE 5, 11 ON 6"
    loaded = from_graph(furnish(graph, properties, edges), "")
    assert loaded.having("container") == ["dresser-5", "freezer-2"]
    assert loaded.having("surface") == ["couch-3", "locker-4"]
    assert loaded.parents == {"tray-8": "freezer-2", "pillow-9": "locker-4", "hat-10": "dresser-5"}


def test_known_classes_decide_alone_where_they_are_enough(graph):
    properties = {"desk": "SURFACES", "sofa": "SURFACES", "book": "GRABBABLE", "hat": "GRABBABLE"}
    mixed = furnish(graph, properties, "2 INSIDE 1, 3 INSIDE 1, 4 ON 2, 5 ON 2")
    assert from_graph(mixed, "").having("item") == ["book-4"]
    assert from_graph(mixed, "", least_items=2).having("item") == ["book-4", "hat-5"]
    assert from_graph({"init_graph": mixed}, "").having("item") == ["book-4", "hat-5"]


def test_the_scenes_of_programs_load(data_dir):
    first, *_ = scenes = read_scenes(data_dir / "virtualhome-programs")
    assert [len(own.parents) for own in scenes] == [37, 19, 7]
    assert not any(name.startswith(("floor", "wall", "character")) for name in first.roles)


def with_character(graph):
    graph["nodes"].insert(0, {"id": 99, "class_name": "character", "category": "Characters", "states": None})
    graph["edges"] += [
        {"from_id": 99, "relation_type": relation, "to_id": end}
        for relation, end in [("INSIDE", 2), ("CLOSE", 20), ("FACING", 14), ("HOLDS_RH", 21), ("ON", 13)]
    ]
    return json.dumps(graph)


def with_extras(graph):
    edges = [edge | {"weight": 1} for edge in graph["edges"] * 2]
    nodes = [node | {"obj_transform": {"position": [0, 0, 0]}} for node in graph["nodes"]]
    return json.dumps({"version": 2, "edges": edges[::-1], "nodes": nodes[::-1]})


def in_other_case(graph):
    return re.sub(r'(: \[?)("\w+")', lambda match: match[1] + match[2].swapcase(), json.dumps(graph))


@pytest.mark.parametrize(
    ("write", "encoding"),
    [
        (with_character, "utf-8"),
        (with_extras, "utf-8"),
        (in_other_case, "utf-8"),
        (lambda graph: json.dumps({"init_graph": graph, "final_graph": {}}), "utf-8"),
        (lambda graph: json.dumps(graph, indent=2).replace("\n", "\r\n"), "utf-8-sig"),
        (json.dumps, "utf-16"),
    ],
)
def test_a_scene_as_people_save_it_plays_as_the_clean_one(graph, save, make, write, encoding):
    clean, other = make(scenes=save(graph())), make(scenes=save(write(graph()), "Other.JSON", encoding))
    assert clean.vocabulary == other.vocabulary
    for task in range(10):
        (_, expected), (_, info) = (env.reset(options={"task": task}) for env in (clean, other))
        assert all(info[key] == expected[key] for key in ("instruction", "triplets", "actions"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda graph: graph(edges="20 ON 10, 20 CLOSE 77"), "dangling edge 20 CLOSE 77: no node has id 77"),
        (lambda graph: graph() | {"nodes": graph()["nodes"] * 2}, "id 1 is repeated"),
        (lambda graph: graph({3: "desk", 4: "mug"}, "4 ON 3"), "no rooms"),
        (lambda graph: graph(edges="10 INSIDE 1, 20 INSIDE 1"), "no usable item"),
        (lambda graph: graph(edges="10 INSIDE 1, 20 ON 10"), "no usable item: there is no other furniture"),
        (lambda graph: graph(edges="10 INSIDE 1, 11 INSIDE 1, 20 ON 10"), "too few usable items"),
        (lambda graph: [graph()], 'not a scene graph: it has no list of "nodes"'),
        (lambda graph: {"nodes": graph()["nodes"]}, 'not a scene graph: it has no list of "edges"'),
        (lambda graph: graph() | {"nodes": [{"id": "1"}]}, 'nodes[0] needs a whole number as its "id"'),
        (lambda graph: graph() | {"edges": [None]}, 'edges[0] needs a whole number as its "from_id"'),
        (lambda graph: json.dumps(graph()).replace('["CLOSED"]', "1"), '"states" of kitchencabinet-11'),
        (lambda graph: json.dumps(graph())[:-9], "not valid JSON"),
        (lambda graph: "[" * 100_000, "not valid JSON"),
        (lambda graph: "", "not valid JSON"),
    ],
)
def test_a_bad_scene_is_named_with_its_cause(graph, save, make, tmp_path, spoil, cause):
    save(graph(), "good.json")
    with pytest.raises(InputError, match=rf"bad\.json: .*{re.escape(cause)}"):
        make("D2", scenes=save(spoil(graph), "bad.json").parent)


@pytest.mark.parametrize(("module", "limit"), [(files, "MAX_BYTES"), (scene, "MAX_SIZE")])
def test_a_scene_past_a_limit_is_refused(graph, save, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 10)
    with pytest.raises(InputError, match=r"scene\.json: .*large"):
        read_scenes(save(graph()))


def test_scenes_are_a_file_a_folder_or_a_list(graph, save, tmp_path):
    b, a = save(graph(), "b.json"), save(graph(), "a.JSON")
    save("", "._a.json"), save("", "notes.txt")
    for scenes in [tmp_path, str(tmp_path), [b, str(a)], [a, tmp_path], iter([b, a])]:
        assert [own.origin for own in read_scenes(scenes)] == [str(a), str(b)]


def test_scenes_that_name_no_file_are_refused(graph, tmp_path):
    with pytest.raises(InputError, match=r"no \.json file"):
        read_scenes(tmp_path)
    with pytest.raises(InputError, match=r"absent\.json: No such file"):
        read_scenes(tmp_path / "absent.json")
    for scenes in [[], 3, graph(), [graph()]]:
        with pytest.raises(InputError, match=r"a file, a folder or a list|empty list"):
            read_scenes(scenes)


@pytest.mark.parametrize("path", ["~no-such-user/a.json", "a\0.json", "a" * 5000, ""], ids=range(4))
def test_an_impossible_path_is_named(graph, save, monkeypatch, path):
    monkeypatch.chdir(save(graph()).parent)
    with pytest.raises(InputError, match=re.escape(printable(path)) or "not ''"):
        read_scenes(path)


def test_a_subfolder_is_left_out_whatever_its_name(graph, save, tmp_path):
    (tmp_path / "old.json").mkdir()
    assert read_scenes(save(graph())) == read_scenes(tmp_path)


@pytest.mark.parametrize("room", ["mug-", "\ud800"], ids=["repeated", "unprintable"])
def test_a_name_that_cannot_stand_for_one_node_is_refused(graph, room):
    odd = graph({1: "kitchen", 2: "desk", -1: "mug"}, "2 INSIDE 1, -1 ON 2")
    odd["nodes"][0]["class_name"] = room
    with pytest.raises(InputError, match=r"^odd: the name .* is repeated or cannot be printed"):
        from_graph(odd, "odd")
