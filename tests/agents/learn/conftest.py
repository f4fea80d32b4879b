import numpy as np
import pytest

import verbgym.envs  # noqa: F401

WAYS = {2: "up", 3: "right", 4: "left", 5: "down"}


@pytest.fixture(scope="session")
def write_annotations():
    """Writes a small folder of annotations: a clip mostly holds one direction, which its sentence names."""

    def write(folder):
        rng, actions, sentences = np.random.default_rng(0), [], []
        for trajectory in range(5):
            for clip in range(8):
                way = 2 + clip % 4
                row = " ".join(map(str, rng.choice([0, way], 60, p=[0.3, 0.7])))
                actions.append(f"{trajectory}/clip_{clip}.mp4  {row}\n")
                sentences.append(
                    f"{trajectory}/{50 * clip}-{50 * clip + 60}.mp4\tgo {WAYS[way]} to the cafe\n"
                )
        folder.mkdir(exist_ok=True)
        (folder / "action_labels.txt").write_text("".join(actions))
        (folder / "annotations.txt").write_text("".join(sentences))
        return folder

    return write


@pytest.fixture
def annotated(tmp_path, write_annotations):
    return write_annotations(tmp_path / "data")
