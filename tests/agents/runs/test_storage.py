import zlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.envs.errors import InputError

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
KEYS = st.text(st.sampled_from("a/#0"), max_size=3) | st.integers(0, 2)
TREES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)
)


@given(tree=st.dictionaries(KEYS, TREES, max_size=4))
def test_any_tree_comes_back(tmp_path_factory, tree):
    path = tmp_path_factory.getbasetemp() / "tree"
    save_tree(path, tree)
    assert load_tree(path) == tree


def test_arrays_and_tensors_keep_their_kind(tmp_path):
    shared = torch.arange(6.0).view(2, 3)
    save_tree(tmp_path / "tree", {"a": shared, "b": shared.T, "c": np.arange(4, dtype=np.int16)[::-1]})
    tree = load_tree(tmp_path / "tree")
    assert torch.equal(tree["a"], shared) and torch.equal(tree["b"], shared.T)
    np.testing.assert_array_equal(tree["c"], np.array([3, 2, 1, 0], np.int16), strict=True)


@pytest.mark.parametrize("length", [0, 5, 40, -1])
def test_a_cut_off_file_is_named(tmp_path, length):
    path = tmp_path / "tree"
    save_tree(path, {"a": torch.ones(100)})
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=f"{path} is cut off or damaged"):
        load_tree(path)


def test_empty_and_single_values_come_back(tmp_path):
    save_tree(tmp_path / "tree", {"a": np.array([], np.int32), "b": torch.tensor(2.0), "c": np.ones(1)})
    assert [value.tolist() for value in load_tree(tmp_path / "tree").values()] == [[], 2, [1]]


def test_a_pickle_is_refused(tmp_path):
    torch.save({"a": torch.ones(1)}, tmp_path / "tree")
    with pytest.raises(InputError, match="damaged"):
        load_tree(tmp_path / "tree")


@pytest.mark.parametrize(("old", "new"), [(b'"F32"', b'"I32"'), (b'"shape":[2,3]', b'"shape":[3,2]')])
def test_another_type_or_shape_of_the_same_bytes_is_refused(tmp_path, old, new):
    path = tmp_path / "tree"
    save_tree(path, {"a": torch.ones(2, 3)})
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match="changed its type or shape"):
        load_tree(path)


def test_a_file_that_records_no_layout_opens(tmp_path):
    outline, array = '{"dict": [["a", {"array": "/a"}]]}', np.arange(3)
    checksum = zlib.crc32(outline.encode() + array.tobytes())
    save_file({"/a": array}, tmp_path / "tree", {"tree": f"{checksum} {outline}"})
    assert load_tree(tmp_path / "tree")["a"].tolist() == [0, 1, 2]


def test_a_tree_is_as_readable_as_any_other_file(tmp_path):
    save_tree(tmp_path / "tree", {})
    (tmp_path / "other").touch()
    assert (tmp_path / "tree").stat().st_mode == (tmp_path / "other").stat().st_mode
