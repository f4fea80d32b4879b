"""An observation as text."""

from collections.abc import Sequence

from verbgym.envs.files import printable
from verbgym.envs.text.domain import Triplet


def render_text(instruction: str, triplets: Sequence[Triplet], actions: Sequence[str], score: str) -> str:
    """List an observation for a terminal. Control codes in a game's own text are shown, and not sent."""
    facts = [f"  {subject} {relation} {target}" for subject, target, relation in triplets]
    commands = [f"  {i:3} {command}" for i, command in enumerate(actions)]
    return printable("\n".join([instruction, f"score: {score}", "world:", *facts, "actions:", *commands, ""]))
