import json
import shutil

import pytest

from verbgym.agents.llm.chat_model import RequestError
from verbgym.agents.llm.local import LocalModel
from verbgym.agents.llm.settings import LlmSettings
from verbgym.benchmarks import evaluate
from verbgym.envs.errors import InputError

CHATS = [[{"role": "user", "content": text}] for text in ["open", "take the knife from the table", "a b c"]]


def answers(model, chats):
    for ticket, chat in enumerate(chats):
        model.send(ticket, chat)
    return [reply for _, reply in sorted(model.receive() for _ in chats)]


def test_one_batch_gives_what_transformers_gives_for_each_prompt(tiny_chat_model):
    model, rows = LocalModel(LlmSettings(model=tiny_chat_model, max_tokens=6), "cpu"), []
    hook = model.model.lm_head.register_forward_hook(lambda _, __, logits: rows.append(len(logits)))
    replies = answers(model, CHATS)
    assert answers(model, CHATS) == replies and rows == [3] * 6
    hook.remove()
    for chat, reply in zip(CHATS, replies, strict=True):
        inputs = model.tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        new = model.model.generate(**inputs, max_new_tokens=6)[0, inputs["input_ids"].shape[1] :]
        assert reply.text == model.tokenizer.decode(new, skip_special_tokens=True)
        assert (reply.prompt_tokens, reply.reply_tokens, reply.is_cut) == (
            inputs["input_ids"].shape[1],
            6,
            True,
        )


def test_a_sampled_reply_is_drawn_anew(tiny_chat_model):
    model = LocalModel(LlmSettings(model=tiny_chat_model, max_tokens=6, temperature=1.0), "cpu")
    assert answers(model, CHATS) != answers(model, CHATS)


def test_a_prompt_that_is_too_long_is_refused(tiny_chat_model):
    with pytest.raises(RequestError, match="do not fit in the 4,096"):
        answers(LocalModel(LlmSettings(model=tiny_chat_model, max_tokens=4096), "cpu"), CHATS)


def test_a_model_that_cannot_chat_is_refused(tiny_lms):
    with pytest.raises(InputError, match="no chat template"):
        LocalModel(LlmSettings(model=tiny_lms["decoder"]), "cpu")


def test_a_result_is_not_taken_for_that_of_changed_weights(tiny_chat_model, tmp_path):
    folder = shutil.copytree(tiny_chat_model, tmp_path / "model")
    options = {
        "episodes": 2,
        "env_options": {"max_episode_steps": 2},
        "max_tokens": 2,
        "out": tmp_path / "out",
    }
    score = evaluate("llm", model=folder, **options)
    assert score.metrics["replies"] == 4 and score.metrics["tokens"] > 400
    assert "concurrency" not in json.loads((tmp_path / "out" / "result.json").read_text())["settings"]
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    with pytest.raises(InputError, match=r"model\.safetensors has changed"):
        evaluate("llm", model=folder, **options)
