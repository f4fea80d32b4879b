"""The settings of the off-policy agents, which are composed of small groups."""

from dataclasses import dataclass
from typing import Annotated

from verbgym.agents.prior.settings import AdaptationSettings, LmSettings, PriorSettings, TruncationSettings
from verbgym.agents.settings import (
    BonusSettings,
    Count,
    Group,
    Meta,
    NetworkSettings,
    NonNegative,
    OptimizerName,
    Positive,
    Settings,
    Share,
)

Capacity = Annotated[int, Meta(ge=1000)]


@dataclass(frozen=True)
class ExplorationSettings(Group):
    """How episodes are played in training."""

    envs: Count = 64
    """How many episodes are played side by side."""
    epsilon_end: Share = 0.15
    """The share of random actions, which starts at 1."""
    anneal: Annotated[float, Meta(gt=0, le=1)] = 0.25
    """The share of the run over which ε and α fall."""
    explore_by_kind: bool = True
    """A random action is first of a random kind: its verb, and which of its words the instruction has."""
    receipts: bool = True
    """Let training see which of the episode's actions have been paid. A trained agent does not need to."""


@dataclass(frozen=True)
class ReplaySettings(Group):
    """The replay, and the returns that are drawn from it."""

    replay_size: Capacity = 100_000
    """How many observations it holds."""
    gamma: Share = 0.9
    """The discount."""
    max_n_step: Count = 3
    """The most steps that a sampled return looks ahead."""
    cut_returns: bool = True
    """A return looks as far as it can before the next random action. Otherwise its length is drawn."""
    priority_exponent: Share = 0.6
    importance_start: Share = 0.4
    """The exponent β of the importance weights, which rises to 1."""
    episode_filter: NonNegative = 0.0
    """Leave out an episode whose mean reward is under this times the replay's."""


@dataclass(frozen=True)
class CriticSettings(Group):
    """The updates of the critic and of its target."""

    batch_size: Count = 64
    updates: Positive = 2.0
    """How many updates follow each step of the vector env; 0.5 is one on every second step."""
    warmup: Share = 0.02
    """The share of the run before the first update."""
    optimizer: OptimizerName = "adam"
    """The critic's. SOAP takes more time for each update, and needs far fewer."""
    learning_rate: NonNegative = 4e-3
    final_learning_rate: NonNegative = 2e-4
    """The critic's rate falls linearly to this."""
    max_grad_norm: Positive = 5.0
    target_updates: Count = 20
    """Copy the targets after this many updates."""
    target_copies: Count | None = None
    """Copy the targets this many times in the run, in place of `target_updates`."""
    double: bool = True
    """Double Q-learning: the network that trains also acts, and chooses the next action in a target.
    Otherwise its target copy does both, which spares a pass and can run on a second thread."""


@dataclass(frozen=True)
class ActorSettings(Group):
    """The actor, and its penalty for diverging from the prior."""

    alpha_start: Positive = 0.1
    """α, the weight of the KL divergence from the prior."""
    alpha_end: Positive = 0.02
    target_kl: Positive | None = None
    """Tune α toward this mean divergence, in nats, in place of its schedule."""
    actor_reads_q: bool = True
    """Add Q / α to the actor's logits, so that its head has only the prior to learn."""
    actor_learning_rate: NonNegative = 2e-3
    actor_period: Count = 1
    """The actor trains on one in this many of the critic's updates."""
    policy_uniform: Share = 0.0
    """The share of the uniform distribution in the policy, inside the losses."""


@dataclass(frozen=True)
class GataSettings(Settings):
    """The settings of `gata`, which every off-policy agent has."""

    architecture: NetworkSettings = NetworkSettings()
    bonuses: BonusSettings = BonusSettings()
    exploration: ExplorationSettings = ExplorationSettings()
    replay: ReplaySettings = ReplaySettings()
    critic: CriticSettings = CriticSettings()


@dataclass(frozen=True)
class SayCanSettings(GataSettings):
    """The settings of `gata-saycan`."""

    language: LmSettings = LmSettings()
    base: str | None = None
    """The folder of a finished `gata` run. Without it, one is trained."""


@dataclass(frozen=True)
class TrufLLSettings(GataSettings):
    """The settings of `gata-trufll`."""

    language: LmSettings = LmSettings()
    truncation: TruncationSettings = TruncationSettings()


@dataclass(frozen=True)
class CsmSettings(TrufLLSettings):
    """The settings of `gata-csm`."""

    prior: PriorSettings = PriorSettings()
    adaptation: AdaptationSettings = AdaptationSettings()
    heap_size: Count = 100
    """How many of the best episodes the LM is tuned on."""


@dataclass(frozen=True)
class KlSettings(GataSettings):
    """The settings of `gata-kl`."""

    language: LmSettings = LmSettings()
    prior: PriorSettings = PriorSettings()
    actor: ActorSettings = ActorSettings()


@dataclass(frozen=True)
class MipoSettings(KlSettings):
    """The settings of `mipo`."""

    adaptation: AdaptationSettings = AdaptationSettings()
    recent_size: Capacity = 12_500
    """How many recent observations the prior adapts on."""
