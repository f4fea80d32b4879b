import pytest

from verbgym.benchmarks.report.runs import group_runs, read_runs
from verbgym.benchmarks.report.sections import Section, make_sections
from verbgym.benchmarks.report.short_names import file_stems, legend


def stems(*titles):
    return file_stems([Section(name, "fast", options, budget, [], ()) for name, options, budget in titles])


def test_a_file_is_named_by_the_words_of_its_title():
    assert stems(
        ("Cooking", (), None),
        ("Cooking", ('games="Mine.json" #1f0c22ab', 'wrappers=["my.code:Shaping"]'), None),
        ("Montezuma", (), "100,000 steps"),
        ("../C:\\é*", ("a" * 300,), "5 steps"),
    ) == [
        "cooking-fast",
        "cooking-fast-games-mine-json-wrappers-shaping",
        "montezuma-fast-100000-steps",
        f"c-fast-{'a' * 40}-5-steps",
    ]


def test_titles_with_the_same_words_get_different_files():
    options = ["x=1", "x=1.2", "x=-1", "X=1"]
    assert stems(*(("A", (one,), None) for one in options)) == [
        f"a-fast-x-1{number}" for number in ["", "-2", "-3", "-4"]
    ]


LONG = "climb down the long ladder and then walk"


@pytest.mark.parametrize(
    ("runs", "texts", "is_cut"),
    [
        ([{"learn": "atari-lang"}], ["learn=atari-lang"], False),
        ([{"learn": "atari-lang", "scale": x} for x in (0.5, 2)], ["scale=0.5", "scale=2"], True),
        ([{"options": {"instruction": x}} for x in (LONG, "wait")], [f"{LONG[:23]}…", "wait"], True),
        ([{"options": {"instruction": f"{LONG} {x}"}} for x in ("left", "right")], ["1", "2"], True),
    ],
)
def test_a_legend_is_short_and_the_caption_has_the_rest(write_run, tmp_path, runs, texts, is_cut):
    for agent, changes in [("ppo", {}), *(("ppo-learn", changes) for changes in runs)]:
        write_run(agent, "Montezuma-Task4-v0", **changes)
    [section] = make_sections(group_runs(read_runs(tmp_path)))
    names, key = legend(section.variants)
    assert names == ["ppo", *(f"ppo-learn ({text})" for text in texts)]
    assert (f"{names[-1]} is {section.variants[-1].label}." in key) if is_cut else not key
