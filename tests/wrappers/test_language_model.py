import shutil

import gymnasium as gym
import pytest
import torch
from safetensors.torch import load_file, save_file
from simulated_device import DEVICE
from transformers import AutoModel, AutoTokenizer, BertConfig, BertForMaskedLM

from verbgym.envs.errors import InputError
from verbgym.wrappers import LanguageTruncation
from verbgym.wrappers.language_model import LanguageModel, native_bfloat16


@pytest.fixture
def folder(tiny_lms, tmp_path):
    return shutil.copytree(tiny_lms["encoder"], tmp_path / "lm")


@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_vectors_are_those_of_plain_transformers(tiny_lms, kind):
    texts = ["open fridge", "take red onion from fridge", "take knife from table"]
    model, tokenizer = (auto.from_pretrained(tiny_lms[kind]) for auto in (AutoModel, AutoTokenizer))
    wanted = [model(torch.tensor([ids])).last_hidden_state[0].mean(0) for ids in tokenizer(texts).input_ids]
    torch.testing.assert_close(LanguageModel(tiny_lms[kind]).vectors(texts), torch.stack(wanted))


def test_a_vector_does_not_depend_on_the_texts_beside_it(tiny_lms):
    lm, words = LanguageModel(tiny_lms["encoder"]), ["take", "red", "onion", "from", "fridge"] * 6
    texts = [" ".join(words[:length]) for length in range(1, len(words))]
    assert torch.equal(lm.vectors(texts), torch.cat([lm.vectors([text]) for text in texts]))


def test_a_model_that_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(InputError, match=f"cannot load the language model '{tmp_path}'") as error:
        LanguageModel(str(tmp_path))
    assert "\n" not in str(error.value)


def test_a_folder_without_a_tokenizer_is_refused(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="no tokenizer"):
        LanguageModel(str(folder))


def test_weights_under_other_names_are_refused(folder):
    path = folder / "model.safetensors"
    save_file({f"mine.{key}": value.clone() for key, value in load_file(path).items()}, path)
    with pytest.raises(InputError, match="no weights for embeddings"):
        LanguageModel(str(folder))


def test_a_model_without_its_pooler_loads_and_draws_no_random_number(folder):
    words = len(AutoTokenizer.from_pretrained(folder))
    config = BertConfig(vocab_size=words, hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    BertForMaskedLM(config).save_pretrained(folder)
    before = torch.get_rng_state()
    assert LanguageModel(str(folder)).width == 8
    assert torch.equal(before, torch.get_rng_state())


def test_a_text_that_is_too_long_is_named(folder):
    lm = LanguageModel(str(folder))
    lm.tokenizer.model_max_length = 512
    with pytest.raises(InputError, match=r"'fridge fridge.* has 602 tokens"):
        lm.vectors(["look", "fridge " * 600])


@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_another_device_gives_the_same_vectors(tiny_lms, kind):
    texts = ["open fridge", "take red onion from fridge"]
    here, there = (LanguageModel(tiny_lms[kind], device).vectors(texts) for device in ("cpu", DEVICE))
    assert there.device.type == DEVICE
    torch.testing.assert_close(there.cpu(), here)


@pytest.mark.parametrize("capability, native", [((7, 5), False), ((8, 0), True)])
def test_bfloat16_is_used_only_where_it_is_native(monkeypatch, capability, native):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert native_bfloat16.__wrapped__(torch.device("cuda")) is native
    assert not native_bfloat16(torch.device("cpu"))


def share_kept(lm, env_id, threshold):
    plain = gym.make(env_id, split="valid")
    truncated = LanguageTruncation(gym.make(env_id, split="valid"), lm, threshold)
    counts = [sum(len(env.reset(seed=i)[1]["actions"]) for i in range(4)) for env in (truncated, plain)]
    return counts[0] / counts[1]


@pytest.mark.slow
def test_a_threshold_masks_about_as_much_with_every_model():
    distilbert, minilm = LanguageModel(), LanguageModel("sentence-transformers/all-MiniLM-L6-v2")
    for env_id in ("TextWorldCooking-D2-v0", "VirtualHomeTidy-D1-v0"):
        assert distilbert.cutoff(0.5, gym.make(env_id).unwrapped.vocabulary) == 0.5
        shares = [share_kept(lm, env_id, 0.5) for lm in (distilbert, minilm)]
        assert shares[1] == pytest.approx(shares[0], abs=0.2)


@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_the_ends_of_the_scale_keep_all_actions_or_one(tiny_lms, kind):
    lm = LanguageModel(tiny_lms[kind])
    shares = [share_kept(lm, "TextWorldCooking-D2-v0", threshold) for threshold in (-1, 0.5, 0.7, 1)]
    assert 1 == shares[0] > shares[1] >= shares[2] >= shares[3] > 0
