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
from verbgym.agents.prior.adaptation import prior_of
from verbgym.agents.prior.settings import LmPriorSettings
from verbgym.agents.runs.storage import load_tree, save_tree
from verbgym.agents.transfer import to_device
from verbgym.benchmarks import evaluate
from verbgym.benchmarks.main import main

OFF_POLICY = ["gata", "gata-trufll", "gata-csm", "gata-saycan", "gata-kl", "mipo"]


def fresh_copy(agent, env):
    """What `load` gives."""
    loaded = type(agent)(agent.settings, env)
    loaded.set_weights(agent.get_weights())
    return loaded


def scores_of(scorer, batch):
    """(B, A) LM scores, with -1 where there is no action."""
    return scorer.target_scores(to_device(scorer.index(batch), "cpu")).where(torch.tensor(batch.mask), -1)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Two games in one room: take the ingredient, prepare the meal, and eat it."""
    games = tmp_path_factory.mktemp("toy") / "games.json"
    main(["make-games", "--take", "1", "--open", "--count", "2", "--out", str(games)])
    return {"games": games}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*OFF_POLICY, "ppo"])
def test_learns_the_toy_task(trainee, train, toy, name):
    changes = {"threshold": 0.0} if name in ("gata-trufll", "gata-csm") else {}
    agent = trainee(name, tasks=toy, width=32, **changes)
    envs = gym.make_vec("TextWorldCooking-D1-v0", 20, max_episode_steps=8, **toy)
    assert evaluate(agent, envs).success_rate < 0.5
    train(agent, 5000 if name == "ppo" else 3000)
    player = fresh_copy(agent, envs)
    if name == "gata-saycan":  # it acts on Q times the scores, so scores that are all -1 must make it lose
        worst = fresh_copy(agent, envs)
        worst.policy.scorer.target_scores = lambda texts: -torch.ones(texts.places.shape)
        assert evaluate(worst, envs).success_rate == 0
        player.policy.scorer.target_scores = lambda texts: torch.ones(texts.places.shape)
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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mipo", "gata", "ppo"])
def test_learns_to_tidy_in_tasks_that_it_never_saw(trainee, train, name):
    # PPO's preset for this level takes smaller steps, which suit its own, longer budget.
    quick = {"learning_rate": 6e-3, "final_learning_rate": 5e-4, "gamma": 0.8} if name == "ppo" else {}
    agent = trainee(name, "VirtualHomeTidy-D1-v0", tasks={"train_games": 20}, width=32, **quick)
    envs = gym.make_vec("VirtualHomeTidy-D1-v0", 20, split="valid", max_episode_steps=12)
    assert evaluate(agent, envs).points < 3
    train(agent, 8000 if name == "ppo" else 4500)
    assert evaluate(agent, envs).points >= 5


def test_a_second_thread_changes_nothing_but_the_time(trainee, train):
    runs, before = [], torch.get_num_threads()
    for threads in (1, 2):
        agent = trainee("mipo", prior_updates=0.5)
        train(agent, 900, end=0.0)
        torch.set_num_threads(threads)
        runs.append(train(agent, 300, start=0.3))
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert runs[0] == runs[1] and "prior_loss" in runs[0][0].metrics


@pytest.mark.parametrize("double", [True, False])
def test_gata_bootstraps_from_the_target_value_of_the_choice(trainee, train, double):
    agent = trainee("gata", double=double, receipts=False)
    train(agent, 1200, end=0.0)  # fills the replay, and updates nothing
    trainer, expected = agent.trainer, []
    trainer.target.critic.head.weight.neg_()  # the target now likes best what the critic likes least
    sample = trainer.replay.sample(32, copy.deepcopy(agent.rng), beta=1.0)
    for state in sample.next_states:
        own, later = (policy.preferences([state])[0] for policy in (agent.policy, trainer.target))
        expected.append(later[own.argmax()] if double else later.max())
    assert trainer.prepare(0, 1.0).targets.numpy() == pytest.approx(
        sample.returns + sample.discounts * expected, abs=1e-5
    )


def test_trufll_never_takes_or_bootstraps_from_a_masked_action(trainee, played):
    batch = Batch.from_obs(played("TextWorldCooking-D1-v0", tasks=[0] * 6)[1])
    scores = scores_of(trainee("gata-trufll", tasks={}).policy.scorer, batch)
    middle = scores[batch.mask].median().item()
    trainer, allowed = (
        trainee("gata-trufll", tasks={}, threshold=middle, calibrate=False).trainer,
        scores > middle,
    )
    assert allowed.any(dim=1).all()
    for random in [False] + [True] * 20:
        assert allowed[range(6), trainer.explore(batch.states(), np.full(6, random))].all()
    inputs = trainer.target.read(batch)
    q = trainer.target.critic(inputs).q
    assert not torch.equal(q.where(allowed, -9).amax(dim=1), inputs.masked(q).amax(dim=1))
    assert torch.equal(trainer.next_values(inputs), q.where(allowed, -9).amax(dim=1))

    nothing_passes = trainee("gata-trufll", tasks={}, threshold=1.0, calibrate=False).trainer
    assert nothing_passes.explore(batch.states(), np.ones(6, bool)).tolist() == scores.argmax(dim=1).tolist()


@pytest.mark.slow
def test_truncation_masks_about_as_much_with_gpt2_as_with_distilbert(trainee, played):
    batch = Batch.from_obs(played("TextWorldCooking-D2-v0", tasks=list(range(8)))[1])
    kept = [
        trainee("gata-trufll", "TextWorldCooking-D2-v0", tasks={}, lm=lm).policy.allowed(batch).sum()
        for lm in ("distilbert/distilbert-base-uncased", "openai-community/gpt2")
    ]
    assert kept[0] < 0.9 * batch.mask.sum() and kept[1] == pytest.approx(kept[0], rel=0.3)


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
    agent = trainee("gata-csm", threshold=-1.0, prior_updates=1.0, prior_learning_rate=0.01, temperature=0.04)
    untuned = trainee("gata-trufll")
    train(agent, 1500)
    [*_, (*_, best)] = sorted(agent.trainer.adaptation.teacher.heap)
    batch = Batch.from_states(best.states[:-1])

    def likelihood(judge):
        return (scores_of(judge.policy.scorer, batch) / 0.04).log_softmax(1)[range(len(batch)), best.actions]

    assert likelihood(fresh_copy(agent, agent.env)).mean() > likelihood(untuned).mean() + 0.1


def test_saycan_acts_on_the_product(trainee):
    env = gym.make("TextWorldCooking-D1-v0")
    agent, (obs, info) = fresh_copy(trainee("gata-saycan"), env), env.reset(seed=0)
    vectors = agent.policy.scorer.lm.vectors([info["instruction"], *info["actions"]])
    product = agent.explain(obs)["q"] * torch.cosine_similarity(vectors[:1], vectors[1:]).numpy()
    assert agent.explain(obs)["preference"] == pytest.approx(product, abs=1e-5)
    assert agent.act(obs) == product.argmax()


def test_the_prior_alone_acts_on_the_softmax_of_the_scores(tiny_lms):
    env = gym.make("TextWorldCooking-D1-v0")
    agent, (obs, info) = LmPrior(LmPriorSettings().changed(lm=tiny_lms["encoder"]), env), env.reset(seed=0)
    vectors = agent.policy.scorer.lm.vectors([info["instruction"], *info["actions"]])
    scores = torch.cosine_similarity(vectors[:1], vectors[1:])
    expected = 0.95 * (scores / 0.04).softmax(0).numpy() + 0.05 / len(scores)
    assert agent.explain(obs)["policy"] == pytest.approx(expected, abs=1e-4)
    assert not agent.learns


@pytest.mark.parametrize(("name", "adapts"), [("gata-kl", False), ("mipo", True)])
def test_only_mipo_moves_its_prior_toward_the_policy(trainee, train, name, adapts):
    agent = trainee(name, **({"prior_updates": 1.0} if adapts else {}))
    batch = Batch.from_states(agent.trainer.rollout.states)
    inputs = agent.policy.read(batch)
    before = prior_of(scores_of(agent.scorer, batch), inputs, agent.settings.prior)
    train(agent, 1500)
    after = prior_of(scores_of(agent.scorer, batch), inputs, agent.settings.prior)
    policy = agent.policy.distribution(inputs, agent.policy(inputs))
    if adapts:
        assert policy.kl_from(after).mean() < policy.kl_from(before).mean()
    else:
        assert torch.equal(before.probs, after.probs)


def test_the_actors_loss_does_not_reach_the_critic(trainee):
    agent = trainee("mipo")
    policy, inputs = agent.policy, agent.policy.read(Batch.from_states(agent.trainer.rollout.states))
    policy.distribution(inputs, policy(inputs)).log_probs.sum().backward()
    assert all(parameter.grad is None for parameter in policy.critic.parameters())
    assert all(parameter.grad is not None for parameter in policy.actor.parameters())


@pytest.mark.parametrize("target", [0.3, 1.0])
def test_alpha_is_tuned_toward_the_target_divergence(trainee, train, toy, target):
    reports = train(trainee("gata-kl", tasks=toy, target_kl=target, temperature=1.0, actor_period=1), 5000)
    assert np.mean([report.metrics["kl"] for report in reports[-15:]]) == pytest.approx(target, rel=0.3)


def test_exploration_is_even_over_kinds_of_action(trainee, played):
    envs, obs = played("VirtualHomeTidy-D1-v0", tasks=[0], steps=0)
    agent, [seen] = trainee("gata", "VirtualHomeTidy-D1-v0"), envs.unwrapped.decode(obs)
    _, item, *_, target = seen["instruction"].split()
    assert len(seen["actions"]) > 30 and all(action.startswith("walk") for action in seen["actions"])
    actions = agent.trainer.explore(Batch.from_obs(obs).states() * 400, random=np.ones(400, bool))
    mentioned = [seen["actions"][i].split()[1] in (item, target) for i in actions]
    assert np.mean(mentioned) == pytest.approx(0.5, abs=0.08)


def test_receipts_record_what_was_paid_and_can_be_removed(trainee):
    agent, env = trainee("gata", envs=1), gym.make("TextWorldCooking-D1-v0", train_games=1)
    obs, info = env.reset()
    while not info["score"]:
        action = env.unwrapped.expert_action()
        command, (obs, *_, info) = info["actions"][action], env.step(action)
        agent.trainer.rollout.step(np.array([action]), np.array([False]))
    paid = Batch.from_states(agent.trainer.rollout.states)
    assert agent.vocabulary.join(paid.triplets[-1]) == f"{command[5:].split(' from ')[0]} take is"
    both = agent.trainer.receipts.remove(paid.states() * 2, np.array([True, False]))
    assert both == Batch.from_obs(obs).states() + paid.states()


def test_a_cleared_bit_of_the_mask_is_never_chosen(trainee):
    env = gym.make("TextWorldCooking-D1-v0")
    agent, (obs, _) = fresh_copy(trainee("mipo"), env), env.reset(seed=0)
    obs["action_mask"][[0, 1, 3]] = 0
    assert all(obs["action_mask"][agent.act(obs)] for _ in range(50))
