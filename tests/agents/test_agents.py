"""Every text agent learns a toy task, resumes exactly, and shows its own mechanism."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch

from verbgym.agents.batch import Batch
from verbgym.agents.gata_csm import BestEpisodes
from verbgym.agents.lm_prior import LmPrior
from verbgym.agents.offpolicy.episodes import Episode
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.agents.settings import PriorSettings
from verbgym.benchmarks import evaluate
from verbgym.benchmarks.main import main

OFF_POLICY = ["gata", "gata-trufll", "gata-csm", "gata-saycan", "gata-kl", "mipo"]


def fresh_copy(agent, env):
    """What `load` gives."""
    loaded = type(agent)(agent.settings, env)
    loaded.set_weights(agent.get_weights())
    return loaded


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Two games in one room: take the ingredient, prepare the meal, and eat it."""
    games = tmp_path_factory.mktemp("toy") / "games.json"
    main(["make-games", "--take", "1", "--open", "--count", "2", "--out", str(games)])
    return {"games": games}


@pytest.mark.parametrize("name", [*OFF_POLICY, "ppo"])
def test_learns_the_toy_task(trainee, train, toy, name):
    changes = {"threshold": 0.0} if name in ("gata-trufll", "gata-csm") else {}
    agent = trainee(name, tasks=toy, width=32, **changes)
    envs = gym.make_vec("TextWorldCooking-D1-v0", 20, max_episode_steps=8, **toy)
    assert evaluate(agent, envs).success_rate < 0.5
    train(agent, 8000)
    player = agent if name == "gata-saycan" else fresh_copy(agent, envs)  # the toy LM's scores are noise
    assert evaluate(player, envs).success_rate >= 0.9


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("name", [*OFF_POLICY, "ppo"])
def test_a_checkpoint_continues_exactly(trainee, train, tmp_path, name, preset):
    steps = 256 if name == "ppo" else 100
    whole = trainee(name, preset=preset, tasks={"train_games": 3})
    train(whole, 8 * steps if name != "ppo" else steps, end=0.0)
    train(whole, steps, start=0.1, end=0.5)
    save_tree(tmp_path / "state", whole.get_checkpoint())
    expected = train(whole, steps, start=0.5)

    resumed = trainee(name, preset=preset, tasks={"train_games": 3})
    resumed.set_checkpoint(load_tree(tmp_path / "state"))
    assert train(resumed, steps, start=0.5) == expected
    assert any("loss" in key for report in expected for key in report.metrics)


@pytest.mark.parametrize("name", ["mipo", "gata", "ppo"])
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_trains_on_the_tidying_envs(trainee, train, name, preset):
    agent = trainee(name, "VirtualHomeTidy-D2-v0", preset, envs=2, batch_size=8)
    before = copy.deepcopy(list(agent.model.parameters()))
    train(agent, 32 if name == "ppo" else 110, start=0.5)
    assert not torch.equal(before[0], next(agent.model.parameters()))


def test_gata_bootstraps_from_the_target_value_of_the_online_choice(trainee, train):
    agent = trainee("gata")
    train(agent, 1200, end=0.0)  # fills the replay, and updates nothing
    agent.target.head.weight.neg_()  # the target now likes best what the critic likes least
    sample = agent.replay.sample(8, agent.rng)
    expected = []
    for state in sample.next_states.states():
        batch = Batch.from_states([state])
        expected.append(agent.target.judge(batch).q[agent.critic.judge(batch).q.argmax()].item())
    assert agent.td_targets(sample).numpy() == pytest.approx(
        sample.returns + sample.discounts * expected, abs=1e-5
    )


def test_trufll_never_takes_or_bootstraps_from_a_masked_action(trainee, played):
    batch = Batch.from_obs(played("TextWorldCooking-D1-v0", tasks=[0] * 6)[1])
    scores = trainee("gata-trufll", tasks={}).scorer.target_scores(batch)
    agent = trainee("gata-trufll", tasks={}, threshold=scores.median().item())
    allowed = batch.pad(scores, -1) > scores.median()
    assert allowed.any(dim=1).all()
    for random in [False] + [True] * 20:
        assert allowed[range(6), agent.explore(batch, random)].all()
    tempting = agent.critic.judge(batch)._replace(q=-scores)
    assert (agent.next_values(batch, tempting, scores) > scores.median()).all()

    nothing_passes = trainee("gata-trufll", tasks={}, threshold=1.0)
    assert nothing_passes.explore(batch, True).tolist() == batch.pad(scores, -1).argmax(dim=1).tolist()


def test_the_heap_keeps_the_best_and_then_the_newest():
    best = BestEpisodes(2)
    for rewards in ([1, 1, 0, 0], [3], [1], [1, 1], [0, 0, 2], [0]):
        best.add(Episode([], [0] * len(rewards), rewards))
    assert sorted(episode.rewards for *_, episode in best.heap) == [[0, 0, 2], [3]]


def test_a_heap_that_was_saved_with_lengths_loses_its_oldest_first():
    long, short = Episode([], [0, 0], [0, 1]), Episode([], [0], [1])
    best = BestEpisodes(2)
    best.load_state_dict({"seen": 2, "heap": [[1, -2, 2, long.to_tree()], [1, -1, 1, short.to_tree()]]})
    best.add(Episode([], [0], [2]))
    assert sorted(episode.rewards for *_, episode in best.heap) == [[0, 1], [2]]


def test_csm_raises_the_score_of_its_best_episodes_actions(trainee, train):
    agent = trainee("gata-csm", threshold=-1.0, prior_updates=1.0, prior_learning_rate=0.01)
    untuned = trainee("gata-trufll")
    train(agent, 1500)
    batch, actions = agent.best.sample(200, np.random.default_rng(0))

    def likelihood(judge):
        return batch.pad(judge.scorer.target_scores(batch) / 0.04, -torch.inf).log_softmax(1)[
            range(200), actions
        ]

    assert likelihood(fresh_copy(agent, agent.env)).mean() > likelihood(untuned).mean() + 0.1


def test_saycan_acts_on_the_product(trainee, played):
    envs, obs = played("TextWorldCooking-D1-v0", tasks=[0])
    agent, [seen] = fresh_copy(trainee("gata-saycan"), envs), envs.unwrapped.decode(obs)
    vectors = agent.scorer.lm.vectors([seen["instruction"], *seen["actions"]])
    product = agent.critic.judge(Batch.from_obs(obs)).q * torch.cosine_similarity(vectors[:1], vectors[1:])
    torch.testing.assert_close(agent.preferences(Batch.from_obs(obs))[0], product)


def test_the_prior_alone_acts_on_the_softmax_of_the_scores(tiny_lms):
    env = gym.make("TextWorldCooking-D1-v0")
    agent, (obs, info) = LmPrior(PriorSettings(lm=tiny_lms["encoder"]), env), env.reset(seed=0)
    vectors = agent.scorer.lm.vectors([info["instruction"], *info["actions"]])
    scores = torch.cosine_similarity(vectors[:1], vectors[1:])
    expected = 0.95 * (scores / 0.04).softmax(0).numpy() + 0.05 / len(scores)
    assert agent.explain(obs)["policy"] == pytest.approx(expected, abs=1e-4)
    assert not agent.learns


@pytest.mark.parametrize(("name", "adapts"), [("gata-kl", False), ("mipo", True)])
def test_only_mipo_moves_its_prior_toward_the_policy(trainee, train, name, adapts):
    agent = trainee(name, **({"prior_updates": 1.0} if adapts else {}))
    batch = agent.rollout.batch
    before = agent.target_prior(batch)
    train(agent, 1500)
    after, policy = agent.target_prior(batch), agent.policy(batch, agent.critic.judge(batch))
    if adapts:
        assert policy.kl_from(after).mean() < policy.kl_from(before).mean()
    else:
        assert torch.equal(before.probs, after.probs)


def test_the_actors_loss_does_not_reach_the_critic(trainee):
    agent = trainee("mipo")
    batch = agent.rollout.batch
    agent.policy(batch, agent.critic.judge(batch)).log_probs.sum().backward()
    assert all(parameter.grad is None for parameter in agent.critic.parameters())
    assert all(parameter.grad is not None for parameter in agent.actor.parameters())


@pytest.mark.parametrize("target", [0.3, 1.0])
def test_alpha_is_tuned_toward_the_target_divergence(trainee, train, toy, target):
    reports = train(trainee("gata-kl", tasks=toy, target_kl=target, temperature=1.0), 5000)
    assert np.mean([report.metrics["kl"] for report in reports[-50:]]) == pytest.approx(target, rel=0.3)


def test_exploration_is_even_over_kinds_of_action(trainee, played):
    envs, obs = played("VirtualHomeTidy-D1-v0", tasks=[0], steps=0)
    agent, [seen] = trainee("gata", "VirtualHomeTidy-D1-v0"), envs.unwrapped.decode(obs)
    _, item, *_, target = seen["instruction"].split()
    assert len(seen["actions"]) > 30 and all(action.startswith("walk") for action in seen["actions"])
    actions = agent.explore(Batch.from_states(Batch.from_obs(obs).states() * 400), random=True)
    mentioned = [seen["actions"][i].split()[1] in (item, target) for i in actions]
    assert np.mean(mentioned) == pytest.approx(0.5, abs=0.08)


def test_receipts_record_what_was_paid_and_can_be_removed(trainee):
    agent, env = trainee("gata", envs=1), gym.make("TextWorldCooking-D1-v0", train_games=1)
    obs, info = env.reset()
    while not info["score"]:
        action = env.unwrapped.expert_action()
        command, (obs, *_, info) = info["actions"][action], env.step(action)
        agent.rollout.step(np.array([action]), np.array([False]))
    paid = agent.rollout.batch
    assert agent.vocabulary.join(paid.triplets[-1]) == f"{command[5:].split(' from ')[0]} take is"
    both = agent.receipts.remove(Batch.from_states(paid.states() * 2), np.array([True, False]))
    assert both.states() == Batch.from_obs(obs).states() + paid.states()


def test_a_cleared_bit_of_the_mask_is_never_chosen(trainee):
    env = gym.make("TextWorldCooking-D1-v0")
    agent, (obs, _) = fresh_copy(trainee("mipo"), env), env.reset(seed=0)
    obs["action_mask"][[0, 1, 3]] = 0
    assert all(obs["action_mask"][agent.act(obs)] for _ in range(50))
