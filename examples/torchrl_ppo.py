"""TorchRL's PPO learns to cook, and samples only among the available actions."""

import argparse

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymEnv, SerialEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import verbgym.envs  # noqa: F401
from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork

ENVS, ROLLOUT, EPOCHS = 16, 16, 3
KEYS = ["instruction", "triplets", "actions", "action_mask"]


def make_env(split):
    return GymEnv("TextWorldCooking-D1-v0", split=split, categorical_action_encoding=True)


class Scorer(nn.Module):
    """An index means another command in each state, so each available command is scored from its words."""

    def __init__(self, vocabulary):
        super().__init__()
        self.network = LinkingNetwork(vocabulary, width=32, rounds=2, mention_dropout=1.0)
        self.head = nn.Linear(32, 1)

    def forward(self, instruction, triplets, actions, action_mask):
        arrays = [instruction.reshape(-1, instruction.shape[-1]), triplets, actions, action_mask]
        batch = Batch.from_obs({key: array.numpy() for key, array in zip(KEYS, arrays, strict=True)})
        scores, mask = self.head(self.network(self.network.prepare(batch)))[:, 0], action_mask.bool()
        return torch.zeros(mask.shape).masked_scatter(mask, scores), mask


class Critic(Scorer):
    def forward(self, *obs):
        scores, mask = super().forward(*obs)
        return scores.sum(dim=-1, keepdim=True) / mask.sum(dim=-1, keepdim=True)


@torch.no_grad()
def valid_points(actor):
    envs = SerialEnv(20, lambda: make_env("valid"))
    envs.set_seed(0)
    steps = envs.rollout(50, actor, break_when_any_done=False)["next"]
    done = steps["done"].int()
    in_first_episode = done.cumsum(dim=1) - done == 0
    return (steps["reward"] * in_first_episode).sum().item() / 20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=120 * ENVS * ROLLOUT)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to share out
    torch.manual_seed(args.seed)

    vocabulary, envs = make_env("train").unwrapped.vocabulary, SerialEnv(ENVS, lambda: make_env("train"))
    envs.set_seed(args.seed)
    actor = ProbabilisticActor(
        TensorDictModule(Scorer(vocabulary), KEYS, ["logits", "mask"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(Critic(vocabulary), KEYS, ["state_value"])
    # The network picks its links with NumPy, which vmap cannot trace.
    advantage = GAE(gamma=0.9, lmbda=0.8, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.02, normalize_advantage=True, functional=False)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=5e-3)

    print(f"before training: {valid_points(actor):.2f} of 4 points on valid")
    sizes = {"frames_per_batch": ENVS * ROLLOUT, "total_frames": args.steps}
    for rollout in Collector(envs, actor, auto_register_policy_transforms=False, **sizes):
        with torch.no_grad():
            advantage(rollout)
        for _ in range(EPOCHS):
            losses = ppo(rollout.reshape(-1))
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
    print(f"after training: {valid_points(actor):.2f} of 4 points on valid")
