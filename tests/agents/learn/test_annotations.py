import numpy as np
import pytest
from PIL import Image

from verbgym.agents.learn import annotations
from verbgym.agents.learn.annotations import read_annotations
from verbgym.envs.errors import InputError


def read(folder, frames=False):
    return read_annotations(folder, 18, (2, 3, 4, 5), frames)


def contents(corpus):
    return [(c.sentences, c.described.tolist(), c.totals.tolist()) for c in (corpus.train, corpus.valid)]


def test_the_published_annotations_keep_their_split_and_their_actions(data_dir):
    corpus = read(data_dir / "atari-lang")
    assert (len(corpus.train.totals), len(corpus.valid.totals)) == (1708, 846)
    clip = corpus.valid.described[
        corpus.valid.sentences.index("climb up the ladder until you reach the top of the purple room")
    ]
    lines = (data_dir / "atari-lang" / "action_labels.txt").read_text().splitlines()
    actions = next(line for line in lines if line.startswith("1458/clip_78.mp4")).split()[1:]
    assert corpus.valid.totals[clip, -1].tolist() == [actions.count(str(action)) for action in range(18)]


def test_without_a_split_file_whole_trajectories_validate(annotated):
    corpus = read(annotated)
    assert (len(corpus.train.sentences), len(corpus.valid.sentences)) == (32, 8)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n \t\n"),
        lambda text: text.replace("cafe", "café"),
        lambda text: text.replace("cafe", "cafe\u0301."),
        lambda text: text.replace("cafe\n", "cafe\tworker 17\t0.9\n"),
        str.upper,
        str.rstrip,
    ],
)
def test_files_as_people_save_them_read_as_the_clean_ones(annotated, change):
    names = [line.split()[0] for line in (annotated / "annotations.txt").read_text().splitlines()]
    (annotated / "split.tsv").write_text("".join(f"{n}\t{'valid' if n < '2' else 'train'}\n" for n in names))
    clean = contents(read(annotated))
    for path in annotated.iterdir():
        path.write_bytes(change(path.read_text()).encode())
    assert contents(read(annotated)) == clean


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("annotations.txt", b"9/0-150.mp4\tgo up", r"annotations.txt, line 41: 9/0-150.mp4 has no actions"),
        ("annotations.txt", b"0/0-60.mp4\t ", r"annotations.txt, line 41: the instruction is empty"),
        ("annotations.txt", b"0/0-60.mp4\t" + b"go " * 400, r"line 41: .* the limit is 1,000"),
        ("annotations.txt", b"0/0-60.mp4\tcaf\xe9", r"annotations.txt is not UTF-8"),
        ("annotations.txt", b"clip\tsentence", r"line 41: 'clip' is no clip name"),
        ("annotations.txt", b"0/0-60.mp4\tgo up0/0-60.mp4\tjump", r"line 41: the sentence has a clip's name"),
        ("action_labels.txt", b"9/clip_0.mp4 2 18", r"action_labels.txt, line 41: '18' is not one of"),
        ("action_labels.txt", b"0/clip_0.mp4 2", r"line 41: 0/clip_0.mp4 already has other actions"),
        ("split.tsv", b"0/0-60.mp4\ttest", r"split.tsv, line 1: the part must be"),
        ("split.tsv", b"0/0-60.mp4\ttrain", r"split.tsv has no line for the clip of 0 at frame 50"),
    ],
)
def test_a_bad_line_is_named(annotated, name, line, message):
    with (annotated / name).open("ab") as file:
        file.write(line)
    with pytest.raises(InputError, match=message):
        read(annotated)


def test_a_column_before_the_sentence_is_refused(annotated):
    path = annotated / "annotations.txt"
    path.write_text(path.read_text().replace("\t", "\tworker17\t"))
    with pytest.raises(InputError, match="must be the sentence"):
        read(annotated)


def test_an_annotation_whose_row_of_actions_is_empty_is_named(annotated):
    path = annotated / "action_labels.txt"
    path.write_text("0/clip_0.mp4\n" + path.read_text().split("\n", 1)[1])
    with pytest.raises(InputError, match=r"line 1: 0/0-60.mp4 has no actions"):
        read(annotated)


def test_frames_are_read_as_rgb_one_stride_apart(annotated):
    with pytest.raises(InputError, match=r"needs the frame .*0\.png"):
        read(annotated, frames=True)
    for trajectory in "01234":
        (annotated / trajectory).mkdir()
        for frame in (*range(0, 400, 50), *range(30, 400, 50)):
            Image.new("RGB", (16, 21), (frame // 2, 0, 9)).save(annotated / trajectory / f"{frame}.png")
    states = read(annotated, frames=True).train.states
    assert states.shape == (32, 2, 64, 64, 3)
    assert np.unique(states[1].reshape(-1, 3), axis=0).tolist() == [[25, 0, 9], [40, 0, 9]]


def test_file_names_may_be_in_any_letter_case(annotated):
    names = [line.split()[0] for line in (annotated / "annotations.txt").read_text().splitlines()]
    (annotated / "split.tsv").write_text("".join(f"{n}\t{'valid' if n < '2' else 'train'}\n" for n in names))
    clean = contents(read(annotated))
    for path in list(annotated.iterdir()):
        path.rename(path.with_name(path.name.title()))
    assert contents(read(annotated)) == clean


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CLIPS", "MAX_SIDE"])
def test_a_folder_past_a_limit_is_refused(annotated, monkeypatch, limit):
    (annotated / "0").mkdir()
    Image.new("RGB", (16, 21)).save(annotated / "0/0.png")
    monkeypatch.setattr(annotations, limit, 20)
    with pytest.raises(InputError, match=r"(action_labels\.txt|0\.png) .* the limit of"):
        read(annotated, frames=True)


def test_a_frame_with_a_short_header_is_named(annotated):
    (annotated / "0").mkdir()
    (annotated / "0/0.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\1IHDR" + bytes(20))
    with pytest.raises(InputError, match=r"0\.png: it is not a whole picture"):
        read(annotated, frames=True)
