import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, BertConfig, BertForMaskedLM

from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel


@pytest.fixture
def folder(tiny_lms, tmp_path):
    return shutil.copytree(tiny_lms["encoder"], tmp_path / "lm")


@pytest.mark.parametrize("kind", ["encoder", "decoder"])
def test_vectors_are_those_of_plain_transformers(tiny_lms, kind):
    texts = ["open fridge", "take red onion from fridge", "take knife from table"]
    model, tokenizer = (auto.from_pretrained(tiny_lms[kind]) for auto in (AutoModel, AutoTokenizer))
    wanted = [model(torch.tensor([ids])).last_hidden_state[0].mean(0) for ids in tokenizer(texts).input_ids]
    torch.testing.assert_close(LanguageModel(tiny_lms[kind]).vectors(texts), torch.stack(wanted))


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
