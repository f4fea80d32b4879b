import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from verbgym.envs.errors import InputError
from verbgym.envs.montezuma.console import DOWN, LEFT, NOOP, RIGHT, ROOM, THING, UP, Console, X, Y
from verbgym.envs.montezuma.tasks import TASKS, TOLERANCE

ale_py = pytest.importorskip("ale_py")

REPLAY = {"frameskip": 4, "repeat_action_probability": 0.0, "noops": 9}


def make(task, obs_type="ram", **kwargs):
    return gym.make(f"Montezuma-Task{task}-v0", obs_type=obs_type, **kwargs)


def play(env, actions):
    """The RAM after each step until the episode ends, and the total reward."""
    rams, total = [], 0.0
    for action in actions:
        ram, reward, terminated, truncated, info = env.step(action)
        assert info["is_success"] == (reward == 1) == (info["score"] == 1)
        rams.append(ram.astype(int))
        total += reward
        if terminated or truncated:
            break
    return rams, total


def at_goal(task, ram):
    room, x, y = TASKS[task].goal
    return ram[ROOM] == room and max(abs(ram[X] - x), abs(ram[Y] - y)) <= TOLERANCE


@pytest.fixture(scope="module")
def published(data_dir):
    return json.loads((data_dir / "montezuma" / "tasks.json").read_text())["tasks"]


@pytest.fixture(scope="module")
def bare_ale():
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.setInt("frame_skip", 4)
    ale.loadROM(ale_py.roms.get_rom_path("montezuma_revenge"))
    return ale


@pytest.mark.parametrize("task", TASKS)
def test_the_winning_sequence_wins_on_its_last_step_with_the_ram_of_plain_ale(task, published, bare_ale):
    facts = published[str(task)]
    actions = facts.get("winning_actions_orb_collected", facts["winning_actions"])
    env = make(task, **REPLAY)
    env.reset()
    rams, total = play(env, actions)
    assert (len(rams), total) == (len(actions), 1)
    assert TASKS[task].goal == tuple(facts["goal"][key] for key in ("room", "x", "y"))

    bare_ale.reset_game()
    for address, value in enumerate(facts["start_ram"]):
        bare_ale.setRAM(address, value)
    for action in [NOOP] * 9 + actions:
        bare_ale.act(action)
    assert rams[-1].tolist() == bare_ale.getRAM().tolist()


@pytest.mark.parametrize("task", [1, 3, 7])
def test_reaching_the_goal_without_the_orb_does_not_win(task, published):
    env = make(task, **REPLAY)
    env.reset()
    rams, total = play(env, published[str(task)]["winning_actions"])
    assert at_goal(task, rams[-1]) and rams[-1][THING] != 0 and total == 0


@pytest.mark.parametrize("task", TASKS)
def test_idling_wins_nothing(task):
    env = make(task)
    env.reset(seed=task)
    rams, total = play(env, [NOOP] * 2000)
    assert total == 0 and len(rams) <= 1000


@pytest.mark.parametrize("frameskip", [1, 2, 3, 4])
def test_leaving_the_room_and_coming_back_does_not_win(frameskip):
    env = make(4, **REPLAY | {"frameskip": frameskip})
    shown = 0
    for extra in range(4):
        env.reset()
        rams, total = play(env, [UP] * (24 // frameskip + extra) + [DOWN] * (60 // frameskip))
        assert total == 0 and {ram[ROOM] for ram in rams} == {0, 4}
        shown += any(at_goal(4, ram) for ram in rams)
    assert shown or frameskip > 1


def test_hovering_at_the_top_of_the_room_does_not_win():
    """With sticky actions, the player can leave and come back within one step."""
    env, rng, shown = make(4), np.random.default_rng(0), 0
    for seed in range(10):
        ram, _ = env.reset(seed=seed)
        for _ in range(100):
            ram, reward, *_ = env.step(
                UP if ram[ROOM] == 4 and (ram[Y] < 252 or rng.random() < 0.5) else DOWN
            )
            shown += at_goal(4, ram.astype(int))
            assert reward == 0
    assert shown


def test_a_lost_life_ends_the_episode():
    env = make(11, **REPLAY)
    env.reset()
    rams, total = play(env, [LEFT] * 100)
    assert total == 0 and len(rams) < 100 and rams[-1][58] == rams[0][58] - 1


def test_kept_idle_frames_equal_played_ones_and_have_a_fresh_picture():
    kept, played = Console(), Console()
    kept.begin("skulls", 50)
    kept.begin("spider", 3)
    kept.begin("skulls", 20)
    played.begin("skulls", 1)
    for _ in range(19):
        played.play(NOOP)
    assert kept.ram() == played.ram()
    assert np.array_equal(kept.ale.getScreenRGB(), played.ale.getScreenRGB())


def test_frame_skips_and_sticky_actions_have_their_rates():
    env = make(15, frameskip=(2, 4))
    env.reset(seed=0)
    rams, _ = play(env, [NOOP] * 300)
    frames = np.diff([ram[0] for ram in rams]) % 256  # the game's own frame counter
    assert np.bincount(frames) / 299 == pytest.approx([0, 0, 1 / 3, 1 / 3, 1 / 3], abs=0.08)

    env = make(15, frameskip=1)
    env.reset(seed=0)
    rams, _ = play(env, [RIGHT, *[LEFT] * 4, *[RIGHT] * 3] * 100)
    went_left = np.diff([ram[X] for ram in rams]) < 0
    assert went_left[0::8].mean() == pytest.approx(0.75, abs=0.12)
    assert went_left[3::8].mean() > 0.95


def test_pixels_are_the_area_mean_of_the_screen():
    image = pytest.importorskip("PIL.Image")
    env = make(6, "pixels", render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    grey = image.fromarray(env.render()).convert("L")
    enlarged = np.asarray(grey.resize((160 * 21, 210 * 2), image.Resampling.NEAREST), float)
    assert np.abs(obs[..., 0] - enlarged.reshape(84, 5, 84, 40).mean(axis=(1, 3))).max() <= 1.5


@pytest.mark.parametrize("obs_type", ["pixels", "ram"])
def test_gymnasium_accepts_the_env(obs_type):
    check_env(make(4, obs_type).unwrapped)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_goes_on_alike(clone):
    env = make(15)
    env.reset(seed=1)
    play(env, [RIGHT] * 5)
    twin, actions = clone(env), np.random.default_rng(0).integers(18, size=30)
    assert np.array_equal(play(env, actions)[0], play(twin, actions)[0])


def test_description_chooses_the_instruction():
    assert make(9, description=2).reset()[1]["instruction"] == TASKS[9].descriptions[2]


@pytest.mark.parametrize(
    "kwargs",
    [
        {"obs_type": "rgb"},
        {"description": 3},
        {"instruction": ""},
        {"instruction": " \n"},
        {"instruction": 7},
        {"instruction": ["walk left"]},
        {"frameskip": 0},
        {"frameskip": (4, 2)},
        {"frameskip": 2.5},
        {"noops": 0},
        {"noops": 10**6},
        {"repeat_action_probability": 1.5},
    ],
)
def test_a_bad_argument_is_named(kwargs):
    with pytest.raises(InputError, match=next(iter(kwargs))):
        make(1, **kwargs)


def test_an_own_instruction_takes_the_place_of_any_description():
    env = make(4, description=1, instruction="Go down, “quickly”")
    assert env.reset(seed=0)[1]["instruction"] == env.step(DOWN)[4]["instruction"] == "Go down, “quickly”"


def test_an_action_outside_the_space_is_refused():
    env = make(1).unwrapped
    env.reset()
    for action in [18, -1, 1.5, "left"]:
        with pytest.raises(InputError, match="from 0 to 17"):
            env.step(action)
