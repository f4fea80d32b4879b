"""The soft links: clauses, their cosines with names, and the control."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork, make_network
from verbgym.agents.networks.clauses import split_clauses
from verbgym.agents.networks.reading import _ORDINARY, ABOUT, CLAUSE_COSINE, Reader
from verbgym.agents.settings import NetworkSettings
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.envs.errors import InputError
from verbgym.wrappers.language_model import LanguageModel

SORT, MINILM = "VirtualHomeTidy-Sort-v0", "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Put toys in the box and fruit on the shelf .", ["put toys in the: box", "fruit on the: shelf"]),
        ("Toys , books and hats go in the box", ["toys: box", "books: box", "hats go in the: box"]),
        ("The box is for toys and hats . Enjoy !", ["the is for toys: box", "hats: box", "enjoy: "]),
        (". ,", [": "]),
    ],
)
def test_each_clause_is_about_the_entity_that_completes_it(text, expected):
    clauses = split_clauses(text.split(), {"box", "shelf"})
    assert [f"{' '.join(one.words)}: {' '.join(one.entities)}" for one in clauses] == expected


def read(env, obs, reader):
    (links, reading, _), _ = LinkingNetwork(env.unwrapped.vocabulary, 4, reader=reader).index(
        Batch.from_obs(obs)
    )
    return [env.unwrapped.vocabulary[symbol] for symbol in links.symbols[reading.nodes[0]]], reading


def test_a_pair_holds_the_models_cosine(tiny_lms):
    env = gym.make(SORT, train_games=1)
    vocabulary, (obs, _) = env.unwrapped.vocabulary, env.reset(seed=0)
    names, reading = read(env, obs, Reader(vocabulary, "lm", tiny_lms["encoder"]))
    clauses = split_clauses([vocabulary[i] for i in obs["instruction"] if i], set(names))
    lm = LanguageModel(tiny_lms["encoder"])
    mean, texts = lm.unit_vectors(_ORDINARY).mean(axis=0), [" ".join(one.words) for one in clauses]
    of_names, of_texts = (torch.tensor(lm.unit_vectors(some) - mean) for some in (names, texts))
    expected = torch.cosine_similarity(of_names[:, None], of_texts, dim=2).numpy()
    assert reading.pairs[0, :, :, CLAUSE_COSINE] == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_the_nearest_clause_names_an_items_target_but_not_with_random_vectors():
    env, right = gym.make(SORT, split="valid"), {"lm": [], "random": []}
    readers = {source: Reader(env.unwrapped.vocabulary, source, MINILM) for source in right}
    for task in range(12):
        (first, info), ended = env.reset(options={"task": task}), False
        while not ended:
            _, _, ended, _, info = env.step(env.unwrapped.expert_action())
        for source, reader in readers.items():
            names, reading = read(env, first, reader)
            cosines, about = reading.pairs[0, ..., CLAUSE_COSINE], reading.pairs[0, ..., ABOUT]
            nearest = np.where(about.any(axis=0), cosines, -1).argmax(axis=1)
            chosen = {
                name: names[about[:, clause].argmax()] for name, clause in zip(names, nearest, strict=True)
            }
            targets = {name for name, row in zip(names, about, strict=True) if row.any()}
            placed = [
                one for one in info["triplets"] if one[1] in targets and one[2].lower() in ("on", "inside")
            ]
            right[source] += [chosen[item] == target for item, target, _ in placed]
    assert np.mean(right["lm"]) > 0.65 and np.mean(right["random"]) < 0.5


@pytest.mark.parametrize("env_id", [SORT, "TextWorldCooking-Reworded-v0"])
def test_an_observation_gets_the_same_output_in_any_batch(env_id, tiny_lms, played):
    envs, obs = played(env_id, tasks=list(range(5)))
    settings = NetworkSettings(width=8, word_vectors="lm", word_lm=tiny_lms["encoder"])
    network, batch = make_network(settings, envs.unwrapped.vocabulary), Batch.from_obs(obs)
    alone = [network(network.prepare(Batch.from_states([state]))) for state in batch.states()]
    torch.testing.assert_close(network(network.prepare(batch)), torch.cat(alone), atol=1e-4, rtol=1e-4)


def test_varied_wording_reads_unless_the_network_is_gatas():
    def source(env, options, **changes):
        return find_benchmark("mipo").defaults(env, "fast", options, **changes).architecture.word_vectors

    assert source("TextWorldCooking-D2-v0", {}) == "learned"
    assert source("TextWorldCooking-D2-v0", {"wording": "varied"}) == source(SORT, {}) == "lm"
    assert source(SORT, {}, network="gata") == "learned"
    with pytest.raises(InputError, match="--word-vectors learned"):
        make_network(NetworkSettings(network="gata", word_vectors="lm"), gym.make(SORT).unwrapped.vocabulary)
