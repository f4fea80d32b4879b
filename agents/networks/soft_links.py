"""Links between names and clauses that share no symbol, but mean something alike to a language model."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from verbgym.agents.networks.reading import ABOUT, Reading

_SHARPNESS = 8.0
"""Cosines are multiplied by this before the softmax, so that the links are of use from the start."""
_GIST_GAIN = 5.0
"""The elements of a unit vector are small, and would otherwise be learnt from slowly."""


class Linked(NamedTuple):
    """What the soft links give the linking network."""

    nodes: Tensor  # (nodes, width): what the instruction says of each node
    gist: Tensor  # (B, width): what the whole instruction says, for the actions' verbs to gate
    edges: Tensor  # (B, E, E): how strongly each entity is meant by the clauses about another


class SoftLinks(nn.Module):
    """Shares each entity that the instruction does not name among its clauses, by how near they are.

    The nearness starts as the language model's cosine, and a learnt term of low rank corrects it.
    """

    def __init__(self, lm_width: int, width: int, reads_names: bool) -> None:
        super().__init__()
        self.width, self.reads_names = width, reads_names
        self.names = nn.Linear(lm_width, (1 + reads_names) * width)
        self.clauses = nn.Linear(lm_width, 2 * width + 1)
        self.gist = nn.Linear(lm_width, width)
        self.cosine_gains = nn.Parameter(torch.ones(2))
        self.said = nn.Linear(3 * width + 4, width)
        self.send, self.receive = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, reading: Reading) -> Linked:
        width, is_clause = self.width, reading.sentences > 0
        names = _rows(self.names(reading.name_vectors), reading.names)
        clauses = _rows(self.clauses(reading.clause_vectors), reading.clauses)
        cosines, about = reading.pairs[..., :ABOUT], reading.pairs[..., ABOUT]
        learnt = torch.baddbmm(clauses[:, None, :, -1], names[..., :width], clauses[..., :width].mT)
        is_named = about.amax(dim=2, keepdim=True)
        is_free = (1 - is_named) * cosines.ne(0).any(dim=3)[..., :1]
        near = cosines @ (_SHARPNESS * self.cosine_gains)
        # A clause such as `other things` is somewhat near to every name, and must not win them all.
        usual = (near * is_free).sum(dim=1, keepdim=True) / is_free.sum(dim=1, keepdim=True).clamp(min=1)
        nearness = (learnt + near - usual).where(is_clause[:, None], -1e4)
        soft = nearness.softmax(dim=2) * is_free
        links = soft + about / about.sum(dim=2, keepdim=True).clamp(min=1)

        contents = clauses[..., width:-1].relu() * is_clause[..., None]
        together = (reading.sentences[:, :, None] == reading.sentences[:, None, :]).float()
        sentences = together / together.sum(dim=2, keepdim=True) @ contents
        whole = contents.amax(dim=1, keepdim=True).expand(-1, links.shape[1], -1)
        best = cosines.amax(dim=2).relu()  # a padded clause has 0, and must change nothing
        strengths = [is_named, 3 * best, nearness.amax(dim=2, keepdim=True) / _SHARPNESS]
        said = self.said(
            torch.cat([links @ torch.cat([contents, sentences], dim=2), whole, *strengths], dim=2)
        )
        said = said + names[..., width:] if self.reads_names else said
        gists = _rows(self.gist(_GIST_GAIN * reading.exact_vectors), reading.clauses)
        gist = gists.where(is_clause[..., None], -1e4).amax(dim=1)
        return Linked(said.flatten(0, 1).index_select(0, reading.slots), gist, about @ soft.mT)

    def pass_messages(self, nodes: Tensor, edges: Tensor, reading: Reading) -> Tensor:
        """Let each named entity hear from those that its clauses mean."""
        sent = _rows(functional.hardtanh(self.send(nodes), 0, 1), reading.nodes)
        return nodes + self.receive((edges @ sent).flatten(0, 1).index_select(0, reading.slots))


def _rows(table: Tensor, numbers: Tensor) -> Tensor:
    return table.index_select(0, numbers.flatten()).view(*numbers.shape, -1)
