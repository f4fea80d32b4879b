import numpy as np
import pytest

from verbgym.agents.learn.clips import Clips, Kind, running_totals


@pytest.fixture
def clips():
    """Clip i holds only action i, and its state s is the number 10 i + s."""
    totals = running_totals([np.full(50, action) for action in range(6)], 6)
    states = 10 * np.arange(6)[:, None] + np.arange(5)
    return Clips(
        "abcdef", np.arange(6), totals, np.full(6, 50), (1, 2, 3, 4, 5), states=states, stride=10, window=3
    )


def test_each_kind_of_negative_changes_one_thing(clips):
    pairs = clips.pairs(np.arange(6), 200, list(Kind)[1:], np.random.default_rng(0))
    assert pairs.relatedness.mean() == 0.5
    pure = pairs.frequencies.max(axis=1) > 0.999
    acted, shown = pairs.frequencies.argmax(axis=1), pairs.states[:, 0] // 10
    assert (pure == (pairs.kinds != Kind.RANDOM)).all()
    assert 0 not in acted[pure]  # it is not a move
    for kind, sentence_suits_actions, state_suits_actions in [
        (Kind.RELATED, True, True),
        (Kind.SWAPPED, False, True),
        (Kind.OTHER_STATE, True, False),
    ]:
        rows = pairs.kinds == kind
        assert set(acted[rows] == pairs.sentences[rows]) == {sentence_suits_actions}
        assert set(acted[rows] == shown[rows]) == {state_suits_actions}


def test_a_short_span_repeats_its_first_state(clips):
    pairs = clips.pairs(np.arange(6), 200, [Kind.SWAPPED], np.random.default_rng(0))
    assert {tuple(gaps) for gaps in np.diff(pairs.states).tolist()} == {(0, 0), (0, 1), (1, 1)}


def test_a_blended_pair_is_as_related_as_it_is_pure(clips):
    pairs = clips.pairs(np.arange(6), 500, [Kind.SWAPPED], np.random.default_rng(0), mixup=1)
    rows = np.flatnonzero(pairs.kinds == Kind.RELATED)
    slope, intercept = np.polyfit(pairs.relatedness[rows], pairs.frequencies[rows, pairs.sentences[rows]], 1)
    assert (slope, intercept) == pytest.approx((5 / 6, 1 / 6), abs=0.02)
    assert not pairs.relatedness[pairs.kinds == Kind.SWAPPED].any()


def test_a_clip_is_never_called_unrelated_to_a_sentence_that_it_shares():
    totals = running_totals([np.arange(4)] * 3, 4)
    clips = Clips(["up", "up", "down"], np.arange(3), totals, np.full(3, 4), shared_sentences=True)
    pairs = clips.pairs(np.arange(3), 100, [Kind.SWAPPED], np.random.default_rng(0))
    own, other = np.split(np.array(clips.sentences)[pairs.sentences], 2)
    assert np.array_equal(np.split(pairs.kinds, 2)[1] == Kind.SWAPPED, own != other)
    assert Kind.RANDOM in pairs.kinds and Kind.SWAPPED in pairs.kinds
