import json
import pickle
import signal
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from simulated_device import DEVICE

from verbgym.agents.learn import demonstrations, fitting, rewarded, training
from verbgym.agents.learn.fitting import built_in_model, fit_learn
from verbgym.agents.learn.frames import thumbnail
from verbgym.agents.learn.model import Learn
from verbgym.agents.learn.settings import FitSettings
from verbgym.benchmarks.main import main
from verbgym.envs.cooking.game_files import write_games
from verbgym.envs.cooking.levels import shipped_games
from verbgym.envs.description import EnvDescription
from verbgym.envs.errors import InputError
from verbgym.wrappers import ActionFilter
from verbgym.wrappers.shaping import LanguageShaping, VectorLanguageShaping

pytest.importorskip("ale_py")

MONTEZUMA, COOKING = "Montezuma-Task15-v0", "TextWorldCooking-D2-v0"


@pytest.fixture(scope="module")
def data(tmp_path_factory, write_annotations):
    return str(write_annotations(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, data):
    out = tmp_path_factory.mktemp("plain")
    fit_learn(MONTEZUMA, out, FitSettings(data, "scratch", updates=60))
    return out


@pytest.fixture(scope="module")
def frames_folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("frames")
    fit_learn(MONTEZUMA, out, FitSettings(encoder="scratch", state=True, updates=5, clips=40, vae_updates=20))
    return out


@pytest.fixture(scope="module")
def cooking_model(tmp_path_factory):
    out = tmp_path_factory.mktemp("cooking")
    fit_learn(COOKING, out, FitSettings(encoder="scratch", state=True, updates=100))
    return Learn.load(out)


def shaped(model, env_id=MONTEZUMA, instruction=None):
    """With these settings, the shaping so far adds up to the potential."""
    options = {"obs_type": "ram"} if env_id == MONTEZUMA else {}
    return LanguageShaping(gym.make(env_id, **options), model, 1, 1, instruction)


def potential(env, actions, **reset):
    env.reset(seed=0, **reset)
    return sum(reward - info["env_reward"] for _, reward, *_, info in map(env.step, actions))


@pytest.mark.slow
def test_real_annotations_are_told_apart_better_than_without_language(data_dir, tmp_path):
    settings = FitSettings(str(data_dir / "atari-lang"), "scratch", updates=200)
    scores = fit_learn(MONTEZUMA, tmp_path, settings).card.fit["accuracies"]
    assert scores["accuracy"] > 0.8 and scores["accuracy_swapped"] > 0.45


def test_the_potential_follows_the_instruction(folder):
    left, right = (
        shaped(Learn.load(folder), instruction=f"Go {way} to the café!") for way in ("left", "right")
    )
    assert potential(left, [4, 4, 0]) > 0 > potential(left, [3, 3, 0])
    assert potential(right, [3, 3, 0]) > 0 > potential(right, [4, 4, 0])


def test_the_potential_is_the_networks_over_five_frames_ten_steps_apart(frames_folder):
    model = Learn.load(frames_folder)
    env, total, frames = shaped(model), 0.0, []
    _, info = env.reset(seed=0)
    actions = [3, 3, 0, 1] * 14
    for step, action in enumerate(actions, 1):
        total += env.step(action)[1]
        if step % 10 == 1:
            frames.append(thumbnail(env.unwrapped.screen()))
        if step in (1, 15, 56):
            encoder = model.network.encoder
            logit = model.network(
                torch.bincount(torch.tensor(actions[:step]), minlength=18)[None] / step,
                encoder(encoder.prepare([info["instruction"]])),
                torch.tensor(model.vae.frozen_encoder()(np.array((frames[:1] * 4 + frames)[-5:]))).view(
                    1, -1
                ),
            )
            related = logit.sigmoid().item()
            assert total == pytest.approx(related - (1 - related), abs=1e-5)


def test_vector_and_single_shaping_agree_on_frames(frames_folder):
    model = Learn.load(frames_folder)
    envs = VectorLanguageShaping(gym.make_vec(MONTEZUMA, 2, obs_type="ram"), model, 1, 1)
    envs.reset(seed=[5, 0])
    total = sum(envs.step(np.array([4, 3]))[1] for _ in range(12))
    assert total[1] == pytest.approx(potential(shaped(model), [3] * 12), abs=1e-5)
    assert total[0] != total[1]
    assert Image.open(frames_folder / "reconstructions.png").size == (8 * 192, 2 * 192)


def test_on_a_text_env_the_expert_outscores_dawdling_on_tasks_that_learn_has_not_met(cooking_model):
    assert cooking_model.card.fit["accuracies"]["accuracy_other_state"] > 0.7
    env = LanguageShaping(gym.make(COOKING, split="valid"), cooking_model, 1, 1)
    env = pickle.loads(pickle.dumps(env))
    for task in range(5):
        expert = (env.unwrapped.expert_action() for _ in range(4))
        options = {"task": task}
        assert potential(env, expert, options=options) > potential(env, ["look"] * 4, options=options) + 0.5


def test_a_text_model_suits_the_other_levels_of_its_domain(cooking_model):
    assert potential(shaped(cooking_model, "TextWorldCooking-D4-v0"), ["look"]) < 0


def test_a_model_for_another_action_space_is_refused(folder, cooking_model):
    plain = Learn.load(folder)
    for model, env_id in [
        (plain, "CartPole-v1"),
        (plain, COOKING),
        (cooking_model, MONTEZUMA),
        (cooking_model, "VirtualHomeTidy-D1-v0"),
    ]:
        with pytest.raises(InputError, match="fitted for another action space"):
            shaped(model, env_id)


def test_an_instruction_without_words_is_refused(folder):
    with pytest.raises(InputError, match="instruction is empty"):
        potential(shaped(Learn.load(folder), instruction="..."), [0])


def test_the_command_prints_json_and_the_same_seed_gives_the_same_model(folder, data, tmp_path, capsys):
    flags = ["--data", data, "--encoder", "scratch", "--updates", "60", "--json"]
    main(["fit-learn", "--env", MONTEZUMA, "--out", str(tmp_path / "again"), *flags])
    scores = json.loads(capsys.readouterr().out)
    assert list(scores) == ["accuracy", "accuracy_related", "accuracy_swapped", "accuracy_random"]
    assert (tmp_path / "again" / "learn.safetensors").read_bytes() == (
        folder / "learn.safetensors"
    ).read_bytes()


def test_glove_vectors_stay_frozen_and_outlive_their_file(data, tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("up 1 0 0\ndown -1 0 0\nleft 0 1 0\nright 0 -1 0\nwest 0 1 0\n")
    fit_learn(MONTEZUMA, tmp_path / "model", FitSettings(data, "words", glove=str(glove), updates=60))
    glove.unlink()
    model = Learn.load(tmp_path / "model")
    left, west = (shaped(model, instruction=f"go {way} to the cafe") for way in ("left", "west"))
    assert potential(west, [4, 4, 0]) == potential(left, [4, 4, 0]) > potential(left, [3, 3, 0])


@pytest.mark.parametrize("encoder", ["sentence", "words"])
def test_the_encoders_on_a_language_model_learn(data, tmp_path, encoder):
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "go", "up", "down", "left", "right", "to", "the"]
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(
        tmp_path / "lm"
    )
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(vocab_size=len(words), n_layers=1, n_heads=1, dim=64, hidden_dim=8)
    transformers.DistilBertModel(config).save_pretrained(tmp_path / "lm")
    fit_learn(MONTEZUMA, tmp_path / "model", FitSettings(data, encoder, str(tmp_path / "lm"), updates=100))
    env = shaped(Learn.load(tmp_path / "model"), instruction="go left to the cafe")
    assert potential(env, [4, 4, 0]) > potential(env, [3, 3, 0]) + 0.5


def test_a_failed_fit_leaves_nothing_and_a_folder_in_use_is_kept(folder, data, tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*action_labels.txt"):
        fit_learn(MONTEZUMA, tmp_path / "model", FitSettings(str(tmp_path / "missing")))
    with pytest.raises(InputError, match="give it a data folder"):
        fit_learn("CartPole-v1", tmp_path / "model", FitSettings())
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="already exists"):
        fit_learn(MONTEZUMA, folder, FitSettings(data))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("learn.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "has format 2"),
        ("learn.json", lambda data: data[:50], r"learn\.json"),
        ("learn.safetensors", lambda data: data[:-9], r"learn\.safetensors"),
    ],
)
def test_a_damaged_model_is_named(folder, tmp_path, name, damage, message):
    for path in folder.iterdir():
        (tmp_path / path.name).write_bytes((damage if path.name == name else bytes)(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        Learn.load(tmp_path)


QUICK = FitSettings(encoder="scratch", updates=1)


def starts(env_id, split, **options):
    return set(demonstrations.describe_tasks(gym.make(env_id, split=split, **options)))


@pytest.fixture
def demonstrated(monkeypatch, tmp_path):
    """The tasks that the expert has played for LEARN, with an empty cache."""
    played, play = set(), demonstrations._play

    def note(env, tasks, *args):
        played.update(np.array(demonstrations.describe_tasks(env))[tasks].tolist())
        return play(env, tasks, *args)

    monkeypatch.setattr(demonstrations, "_play", note)
    monkeypatch.setattr(training, "accuracies", lambda examples: {})
    monkeypatch.setenv("VERBGYM_CACHE", str(tmp_path / "cache"))
    return played


@pytest.mark.parametrize("options", [{}, {"train_games": 1}])
def test_the_built_in_model_meets_only_training_tasks(demonstrated, options):
    built_in_model(EnvDescription.of(COOKING, options).make_vec(2), QUICK)
    assert demonstrated == starts(COOKING, "train")


def test_a_users_games_are_fitted_on_unless_they_also_validate(demonstrated, tmp_path):
    games, mine = shipped_games("D2")["train"], str(tmp_path / "mine.json")
    write_games(Path(mine), games[:30])
    write_games(tmp_path / "valid.json", games[30:33])
    built_in_model(EnvDescription.of(COOKING, {"games": mine}), QUICK)
    assert demonstrated == starts(COOKING, "train") - starts(COOKING, "train", games=mine)

    split = EnvDescription.of(COOKING, {"games": {"train": mine, "valid": tmp_path / "valid.json"}})
    for part in (games[:30], games[40:70]):  # other contents under the same name are another model
        demonstrated.clear()
        write_games(Path(mine), part)
        built_in_model(split, QUICK)
        assert demonstrated == starts(COOKING, "train", games=mine)


class NoKnife(ActionFilter):
    def keep(self, obs, info):
        return ["knife" not in command for command in info["actions"]]


def test_a_filter_that_hides_the_experts_command_does_not_stop_the_fit(demonstrated, tmp_path):
    model = fit_learn(EnvDescription.of(COOKING, wrappers=[NoKnife]), tmp_path / "model", QUICK)
    assert "knife" in model.card.symbols.commands


def test_a_third_partys_env_is_fitted_from_annotations(data, tmp_path):
    pytest.importorskip("minigrid")
    env, flags = "minigrid:MiniGrid-Empty-5x5-v0", ["--encoder", "scratch", "--updates", "60"]
    main(["fit-learn", "--env", env, "--data", data, "--out", str(tmp_path), *flags])
    left = LanguageShaping(gym.make(env), Learn.load(tmp_path), 1, 1, "go left to the cafe")
    assert potential(left, [4, 4, 0]) > 0 > potential(left, [3, 3, 0])


class TwoDoors(gym.Env):
    """It pays for three steps in a row to the side that the mission names."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.streak = int(self.np_random.integers(2)), 0
        return 0, {"instruction": ["go left", "go right"][self.side]}

    def step(self, action):
        self.streak = (self.streak + 1) * int(action == self.side)
        return 0, float(self.streak == 3), self.streak == 3, False, {}


@pytest.mark.slow
def test_without_annotations_a_third_partys_env_is_fitted_on_its_paid_random_play(tmp_path, monkeypatch):
    monkeypatch.setitem(gym.registry, "TwoDoors-v0", gym.envs.registration.EnvSpec("TwoDoors-v0", TwoDoors))
    model = fit_learn("TwoDoors-v0", tmp_path, FitSettings(encoder="scratch", updates=150, clips=300))
    for instruction, right, wrong in [("go left", 0, 1), ("go right", 1, 0)]:
        env = LanguageShaping(gym.make("TwoDoors-v0"), model, 1, 1, instruction)
        assert potential(env, [right, right]) > potential(env, [wrong, wrong]) + 0.3

    monkeypatch.setattr(rewarded, "MOST_STEPS", 20)
    with pytest.raises(InputError, match=r"20 random steps in TwoDoors-v0 earned \d rewards"):
        fit_learn("TwoDoors-v0", tmp_path / "other", QUICK)


def test_a_fit_leaves_the_callers_generators_alone(data, tmp_path):
    def states():
        return torch.cat([torch.get_rng_state(), torch.get_device_module(DEVICE).get_rng_state()])

    torch.rand(1, device=DEVICE)
    before = states()
    fit_learn(MONTEZUMA, tmp_path, FitSettings(data, "scratch", updates=1))
    assert torch.equal(before, states())


@pytest.mark.parametrize("moment", [(training, "train"), (fitting, "replacing")])
def test_sigterm_leaves_no_partial_folder(data, tmp_path, monkeypatch, moment):
    monkeypatch.setattr(*moment, lambda *args: signal.raise_signal(signal.SIGTERM))
    flags = ["--data", data, "--encoder", "scratch", "--updates", "1"]
    with pytest.raises(SystemExit, match="130"):
        main(["fit-learn", "--env", MONTEZUMA, "--out", str(tmp_path / "model"), *flags])
    assert not list(tmp_path.iterdir())


def test_a_model_is_kept_if_its_folder_is_filled_during_the_fit(data, tmp_path, monkeypatch):
    (out := tmp_path / "model").mkdir()
    monkeypatch.setattr(training, "train", lambda *args: (out / "learn.json").write_text("mine"))
    with pytest.raises(InputError, match="the model is in") as error:
        fit_learn(MONTEZUMA, out, FitSettings(data, "scratch"))
    assert Learn.load(str(error.value).rpartition(" in ")[2]).card.words
    assert (out / "learn.json").read_text() == "mine"
