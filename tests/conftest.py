import json
import os
import re
import tarfile
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import settings

import verbgym.envs  # noqa: F401

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' tensors are too small to share out

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("VERBGYM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VERBGYM_DATA does not name a folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_lms(tmp_path_factory):
    """Folders of a small encoder and a small decoder with random weights, which know the cooking words."""
    import torch
    import transformers

    text = " ".join(gym.make("TextWorldCooking-D2-v0").unwrapped.vocabulary).lower()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(re.findall(r"\w+|\S", text)))]
    tokenizer = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    configs = {
        "encoder": transformers.DistilBertConfig(
            vocab_size=len(words), n_layers=2, n_heads=2, dim=16, hidden_dim=32
        ),
        "decoder": transformers.GPT2Config(vocab_size=len(words), n_layer=2, n_head=2, n_embd=16),
    }
    folders = {}
    for kind, config in configs.items():
        torch.manual_seed(0)
        folders[kind] = str(tmp_path_factory.mktemp(kind))
        transformers.AutoModel.from_config(config).save_pretrained(folders[kind])
        tokenizer.save_pretrained(folders[kind])
    return folders


@pytest.fixture(scope="session")
def tiny_chat_model(tmp_path_factory):
    """The folder of a small chat model with random weights. Its tokenizer has learned the cooking prompts."""
    import torch
    import transformers

    from verbgym.wrappers import TextPrompt

    env, folder = TextPrompt(gym.make("TextWorldCooking-D1-v0")), tmp_path_factory.mktemp("chat")
    prompts = [env.reset(options={"task": task})[0] for task in range(20)]
    blank = transformers.GPT2Tokenizer(eos_token="<|im_end|>", bos_token="<|im_start|>", unk_token=None)
    tokenizer = blank.train_new_from_iterator(prompts, 500, show_progress=False)
    tokenizer.chat_template = (
        "{% for one in messages %}<|im_start|>{{ one.role }}\n{{ one.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    ends = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=4096, initializer_range=0.2, **sizes, **ends
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERBGYM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def format1(tmp_path, monkeypatch):
    """The working folder, with a copy of the files that version 0.2.0 wrote; see fixtures/format1/make.py."""
    with tarfile.open(Path(__file__).parent / "fixtures" / "format1" / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for file in tmp_path.glob("*/*/*.json"):
        file.write_text(file.read_text().replace("{ROOT}", json.dumps(str(tmp_path.resolve()))[1:-1]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return tmp_path
