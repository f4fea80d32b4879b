import numpy as np
import pytest

from verbgym.wrappers.vector_store import stored_vectors


@pytest.mark.parametrize("state", ["sound", "damaged", "not a folder"])
def test_a_text_is_read_once_unless_the_cache_cannot_be_used(tmp_path, monkeypatch, state):
    def read(texts):
        asked.extend(texts)
        return np.float32([[len(text), 0.1] for text in texts])

    asked, file = [], tmp_path / ("vectors/model.sqlite" if state == "damaged" else "vectors")
    monkeypatch.setenv("VERBGYM_CACHE", str(tmp_path))
    if state != "sound":
        file.parent.mkdir(exist_ok=True)
        file.write_text("something else" * 100)
    stored_vectors("model", ["a", "it's", "a"], read)
    assert (stored_vectors("model", ["bb", "it's"], read) == np.float32([[2, 0.1], [4, 0.1]])).all()
    assert asked == ["a", "it's", "bb", *["it's"] * (state != "sound")]
    stored_vectors("another", ["a"], read)
    assert asked[-1] == "a"
