"""The cached scores against the whole model run on one string at a time."""

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, T5Config

from verbgym.agents.batch import Batch
from verbgym.agents.prior.adapters import LastBlock
from verbgym.agents.prior.scorer import Scorer
from verbgym.agents.transfer import to_device
from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import DISTILBERT, LanguageModel


def flat(method, batch):
    """One score for each action, from `scores` or `target_scores`."""
    return method(to_device(method.__self__.index(batch), "cpu"))[batch.mask]


def plain_scores(model, tokenizer, strings):
    def vector(text):
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        mean = model(input_ids=ids).last_hidden_state[0].mean(dim=0)
        return mean / mean.norm().item()

    instructions = [vector(seen["instruction"]) for seen in strings]
    return torch.stack(
        [vector(a) @ i for i, seen in zip(instructions, strings, strict=True) for a in seen["actions"]]
    )


@pytest.mark.parametrize("name", ["encoder", "decoder", DISTILBERT, "openai-community/gpt2"])
def test_tuning_the_cached_last_block_equals_tuning_the_whole_model(played, tiny_lms, name):
    envs, obs = played("TextWorldCooking-D2-v0", tasks=[0, 0, 1] if name in tiny_lms else [0], steps=1)
    name, batch = tiny_lms.get(name, name), Batch.from_obs(obs)
    scorer = Scorer(LanguageModel(name), envs.unwrapped.vocabulary, "last-block")
    model = AutoModel.from_pretrained(name).requires_grad_(False)
    block = (model.h if hasattr(model, "h") else model.transformer.layer)[-1].requires_grad_(True)

    cached = flat(scorer.scores, batch)
    plain = plain_scores(model, AutoTokenizer.from_pretrained(name), envs.unwrapped.decode(obs))
    torch.testing.assert_close(cached, plain, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(flat(scorer.target_scores, batch), plain, atol=1e-5, rtol=1e-4)
    direction = torch.linspace(-1, 1, len(plain))
    torch.testing.assert_close(
        torch.autograd.grad(cached, list(scorer.adapter.parameters()), direction),
        torch.autograd.grad(plain, list(block.parameters()), direction),
        atol=1e-4,
        rtol=1e-2,
    )


@pytest.mark.parametrize("adapt", ["head", "last-block"])
def test_the_target_changes_only_when_it_is_copied(played, tiny_lms, adapt):
    envs, obs = played("TextWorldCooking-D2-v0", tasks=[0, 1])
    lm, vocabulary = LanguageModel(tiny_lms["encoder"]), envs.unwrapped.vocabulary
    scorer, frozen = Scorer(lm, vocabulary, adapt), Scorer(lm, vocabulary)
    flat(scorer.scores, Batch.from_obs(obs)).sum().backward()
    torch.optim.SGD(scorer.adapter.parameters(), 0.1).step()

    later = Batch.from_obs(played("TextWorldCooking-D2-v0", tasks=[1, 2, 3])[1])  # old and new strings
    torch.testing.assert_close(flat(scorer.target_scores, later), flat(frozen.target_scores, later))
    scorer.copy_target()
    torch.testing.assert_close(flat(scorer.target_scores, later), flat(scorer.scores, later))
    assert not torch.allclose(flat(scorer.target_scores, later), flat(frozen.target_scores, later))


def test_each_string_passes_through_the_model_once(played, tiny_lms):
    envs, obs = played("TextWorldCooking-D2-v0", tasks=[0, 0, 0])
    lm, rows = LanguageModel(tiny_lms["encoder"]), []
    lm.model.register_forward_hook(lambda model, args, output: rows.append(len(output.last_hidden_state)))
    scorer = Scorer(lm, envs.unwrapped.vocabulary, "head")
    for score in (scorer.scores, scorer.target_scores, scorer.scores):
        flat(score, Batch.from_obs(obs))
    assert sum(rows) == 1 + len({action for seen in envs.unwrapped.decode(obs) for action in seen["actions"]})


def test_a_last_block_that_runs_otherwise_alone_is_refused(tiny_lms, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_lms["encoder"])
    config = T5Config(vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(tmp_path)  # only its first block has the position bias
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="cannot be tuned alone"):
        LastBlock(LanguageModel(str(tmp_path)))
