"""`verbgym fetch`"""

import sys

from verbgym.envs.datasets import DATASETS, GITHUB, fetch


def command(name: str, /, mirror: str = GITHUB) -> None:
    """Download a public data set, check it, and print its folder. The credit goes to standard error.

    Args:
        name: virtualhome (real apartments), tidybot (sorting rules) or atari-lang (LEARN's annotations).
        mirror: A server that has the same paths as GitHub's raw files.
    """
    folder = fetch(name, mirror)
    print(DATASETS[name].credit, file=sys.stderr)
    print(folder)
