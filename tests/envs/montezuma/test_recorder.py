import numpy as np
import pytest

from verbgym.envs.montezuma.console import DOWN, JUMP, JUMP_LEFT, LEFT, NOOP, RIGHT, UP, Console
from verbgym.envs.montezuma.narrator import find_event, narrate
from verbgym.envs.montezuma.recorder import CLIP_FRAMES, Recorder

pytest.importorskip("ale_py")


@pytest.mark.parametrize(
    ("start", "action", "frames", "event", "word"),
    [
        ("rope, floor", RIGHT, 30, ("walk", "right"), "right"),
        ("rope, floor", JUMP_LEFT, 25, ("leap", "left"), "left"),
        ("rope, middle", UP, 15, ("climb", "up"), "up|top"),
        ("rope, top", JUMP, 30, ("collect", ""), "key"),
        ("spider", DOWN, 5, ("climb", "down"), "down|bottom"),
        ("spider", NOOP, 10, ("wait for", ""), "spider|creature|crab"),
        ("gates, right", RIGHT, 30, ("walk", "right"), "right"),  # into the next room
    ],
)
def test_a_move_is_told_as_it_happened(start, action, frames, event, word):
    console = Console()
    console.begin(start, 36)
    rams = [console.ram()]
    for _ in range(frames):
        console.play(action)
        rams.append(console.ram())
    assert find_event(rams)[:2] == event
    sentence = narrate([find_event(rams)], np.random.default_rng(0))
    assert any(option in sentence for option in word.split("|"))


def test_the_described_ways_are_among_the_recorded_actions():
    recorder, ways = (
        Recorder(np.random.default_rng(0), 30, np.copy),
        {"left": LEFT, "right": RIGHT, "up": UP, "down": DOWN},
    )
    takes = [recorder.record() for _ in range(30)]
    assert {(len(take.actions), len(take.pictures)) for take in takes} == {(CLIP_FRAMES, 5)}
    told = [
        ways[way] in take.actions
        for take in takes
        for name, way, _ in take.events
        if name in ("walk", "climb")
    ]
    assert len(told) > 20 and np.mean(told) > 0.9
