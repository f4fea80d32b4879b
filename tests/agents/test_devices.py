import gymnasium as gym
import pytest
import torch

from verbgym.agents.batch import Batch
from verbgym.agents.runs.storage import load_tree, save_tree

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
AGENTS = ["gata", "gata-trufll", "gata-csm", "gata-kl", "mipo"]


def move_to_meta(agent):
    """A meta tensor has no values, so reading one on the host raises, as does mixing it with a CPU tensor."""
    agent.device = "meta"
    modules = [agent.model, agent.target]
    if scorer := getattr(agent, "scorer", None):
        scorer.lm.device, scorer.target_vectors = torch.device("meta"), scorer.target_vectors.to("meta")
        scorer.features = [features.to("meta") for features in scorer.features]
        modules += [scorer.adapter, scorer.target]
    for module in modules:
        module.to("meta")


@pytest.mark.parametrize("network", ["linking", "gata"])
@pytest.mark.parametrize("name", AGENTS)
def test_an_update_copies_nothing_to_the_host(trainee, train, name, network):
    agent = trainee(name, network=network, **({"target_kl": 1.0} if name == "mipo" else {}))
    train(agent, 900, end=0.0)
    if hasattr(agent, "scorer"):
        agent.scorer.target_scores(Batch.from_states(agent.replay.states))
    move_to_meta(agent)
    errors, metrics = agent.update(agent.replay.sample(8, agent.rng))
    if name == "mipo":
        metrics |= agent.update_prior()
    assert all(tensor.is_meta for tensor in [errors, *metrics.values()])


@cuda
@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("name", [*AGENTS, "gata-saycan", "ppo"])
def test_weights_trained_on_a_gpu_act_alike_on_a_cpu(trainee, train, tmp_path, name, preset):
    agent = trainee(name, preset=preset, device="cuda")
    train(agent, 1200)
    save_tree(tmp_path / "weights", agent.get_weights())
    save_tree(tmp_path / "state", agent.get_checkpoint())

    env = gym.make("TextWorldCooking-D1-v0", train_games=1)
    on_cpu, on_gpu = (type(agent)(agent.settings, env, device=device) for device in ("cpu", "cuda"))
    for loaded in (on_cpu, on_gpu):
        loaded.set_weights(load_tree(tmp_path / "weights"))
    batch = Batch.from_obs(env.reset(seed=0)[0])
    if not hasattr(on_cpu, "scorer"):  # the LM runs in mixed precision on a GPU
        torch.testing.assert_close(
            on_cpu.preferences(batch), on_gpu.preferences(batch).cpu(), atol=0.05, rtol=0.01
        )

    resumed = trainee(name, preset=preset)
    resumed.set_checkpoint(load_tree(tmp_path / "state"))
    assert train(resumed, 50, start=0.9)[-1].metrics
