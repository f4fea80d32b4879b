import gymnasium as gym
import numpy as np
import pytest

from verbgym.envs.cooking.domain import COOKING
from verbgym.envs.text.domain import Relations
from verbgym.envs.text.floor_plan import FloorPlan

RELATIONS = Relations(("at", "inside"), COOKING.relations.bearings, "holds")


def test_ansi_shows_all_of_the_observation(env_id):
    env = gym.make(env_id, render_mode="ansi")
    _, info = env.reset(seed=0)
    facts = [f"{subject} {relation} {target}" for subject, target, relation in info["triplets"]]
    assert all(part in env.render() for part in [info["instruction"], "score: 0 /", *facts, *info["actions"]])


def test_the_floor_plan_follows_bearings_through_doors_and_nests_things():
    triplets = [
        ("door", "hall", "north_of"),
        ("door", "attic", "south_of"),
        ("shed", "hall", "west_of"),
        ("hall", "shed", "east_of"),
        ("me", "hall", "at"),
        ("box", "shed", "inside"),
        ("cup", "shed", "inside"),
        ("cup", "box", "inside"),
        ("me", "key", "holds"),
        ("key", "hall", "inside"),
    ]
    plan = FloorPlan(triplets, "me", RELATIONS)
    assert plan.cells() == {"attic": (0, 0), "hall": (0, 1), "shed": (-1, 1)}
    assert [plan.things(holder) for holder in ("hall", "shed", "box", "me")] == [
        [],
        ["box"],
        ["cup"],
        ["key"],
    ]


def test_a_frame_changes_with_the_world_and_mostly_stays(env_id):
    pytest.importorskip("PIL")
    env = gym.make(env_id, render_mode="rgb_array", observability="full")
    env.reset(options={"task": 0})
    frames, terminated = [env.render()], False
    env.step("dance")
    assert np.array_equal(env.render(), frames[0])
    while not terminated:
        terminated = env.step(env.unwrapped.expert_action())[2]
        frames.append(env.render())
        assert (frames[-1].shape, frames[-1].dtype) == ((832, 1280, 3), np.uint8)
        assert 0 < np.mean(frames[-1] != frames[-2]) < 0.2
    envs = gym.make_vec(env_id, 2, render_mode="rgb_array", observability="full")
    envs.reset(options={"task": [1, 0]})
    assert np.array_equal(envs.render()[1], frames[0])


def test_odd_text_and_crowded_worlds_still_give_a_frame():
    pytest.importorskip("PIL")
    from verbgym.envs.text.picture import render_image

    triplets = [(f"$\\frac{{{i}}}$ <b>é☃" * 2, f"room {i % 64}", "at") for i in range(70)]
    triplets += [(f"room {i}", f"room {i + 1}", "north_of") for i in range(63)]
    plan = FloorPlan(triplets, "me", RELATIONS)
    assert render_image("%s {0} \\n " * 200, "0 / 1", plan, plan).shape == (832, 1280, 3)


@pytest.mark.slow
def test_record_video(hardest_id, tmp_path):
    moviepy = pytest.importorskip("moviepy")
    with gym.wrappers.RecordVideo(
        gym.make(hardest_id, render_mode="rgb_array"), str(tmp_path / "videos")
    ) as env:
        env.reset(seed=0)
        for _ in range(3):
            env.step(env.unwrapped.expert_action())
        last = env.render()
    [video] = (tmp_path / "videos").glob("*.mp4")
    with moviepy.VideoFileClip(video) as clip:
        frames = list(clip.iter_frames())
    assert len(frames) == 4 and np.abs(frames[-1] - last.astype(int)).mean() < 5
