"""GATA (Adhikari et al., 2020): double DQN."""

import math

from torch import Tensor

from verbgym.agents.batch import Batch
from verbgym.agents.offpolicy.learner import Judgement, Learner, Metrics
from verbgym.agents.offpolicy.replay import Sample


class Gata(Learner):
    def rank(self, batch: Batch, q: Tensor) -> Tensor:
        """(B, A): what the greedy choice maximises, when acting and in targets."""
        return batch.pad(q, -math.inf)

    def preferences(self, batch: Batch) -> Tensor:
        return self.rank(batch, self.critic.judge(batch).q)

    def columns(self, batch: Batch) -> dict[str, Tensor]:
        columns = super().columns(batch)
        return {"q": columns["q"]} if columns["preference"].equal(columns["q"]) else columns

    def next_values(self, batch: Batch, online: Judgement, target_q: Tensor) -> Tensor:
        best = self.rank(batch, online.q).argmax(dim=1, keepdim=True)
        return batch.pad(target_q).gather(1, best).squeeze(1)

    def update(self, sample: Sample) -> tuple[Tensor, Metrics]:
        targets = self.td_targets(sample)
        taken = self.critic.judge(sample.states.only(sample.actions), self.rng)
        return self.update_critic(sample, taken.q, targets)
