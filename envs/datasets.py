"""Public data sets, downloaded from pinned commits into the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verbgym.envs.errors import InputError, check_choice, require_extra
from verbgym.envs.files import cache_dir

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class File:
    """A file of a data set has a local name, a pinned source and a checksum."""

    name: str
    source: str
    """`owner/repository/commit/path`"""
    sha256: str


@dataclass(frozen=True)
class Dataset:
    """A public data set has its files and the credit that is due for them."""

    credit: str
    files: Sequence[File]


_BTGYM = "HPCL-EI/BTGym/574cd0df99de3838774916d2bc7ab7c59264ba5b/test/env_graphs_json"
_APARTMENT_HASHES = [
    "6f5106eba76b919a64fe08bc5c9906645203c63127dab242fa40816f4ebf1d4d",
    "cbe3007ba570ee7c7746e3ef3861d16f44c30b5fd5ecad4dffd734f9f9bca5d9",
    "f4b046f86b9ee51be93ab3a521a0206aabb946d5e99b17af97500ee514fcb57c",
    "16abc8aef92b6bd244adc50714a92de907deb69b7a28edc7fa6a65d1875ca1ca",
    "c2f41cacef0c5b9be5b66638052906aa2b1115b310dcd22f15737d8f4ac65fe3",
    "852e5d483f72e17d93c99d5c65cf77f33b16921056e2a15f6104f83e4199b643",
    "94122068d2039740538e922376b797e67c64b2c0ae8e3d74e8ee419181669da3",
]

DATASETS = {
    "virtualhome": Dataset(
        credit="Seven apartments of VirtualHome 2.3 (Puig et al., 2018; MIT licence), "
        "as saved in github.com/HPCL-EI/BTGym (MIT licence).",
        files=[
            File(f"apartment_{i}.json", f"{_BTGYM}/{i}_m_graph.json", sha256)
            for i, sha256 in enumerate(_APARTMENT_HASHES)
        ],
    ),
    "tidybot": Dataset(
        credit="The benchmark of TidyBot (Wu et al., 2023), from github.com/jimmyyhwu/tidybot (MIT licence).",
        files=[
            File(
                "scenarios.yml",
                "jimmyyhwu/tidybot/c060278de506699b46ff7361357109cf9dcd5654/benchmark/scenarios.yml",
                "d5c0f0f5f9be2c05dfb6bede4705c70a2be53471e2fb1a0969122fd3509f4284",
            )
        ],
    ),
    "atari-lang": Dataset(
        credit="Clips of Montezuma's Revenge and their descriptions, collected by Goyal, Niekum and Mooney "
        "(2019). action_labels.txt is from github.com/prasoongoyal/rl-learn (MIT licence). annotations.txt "
        "is the copy in github.com/Sino-Huang/Brittleness_of_LRS, which states no licence.",
        files=[
            File(
                "annotations.txt",
                "Sino-Huang/Brittleness_of_LRS/89445aa2e2b0127cb0dd84e8430728717ca6bda8"
                "/data/video-clip-annotations.txt",
                "429078bcc2481dc6ad771c05d225f16fd9d099cfa26193fe4187d4f05d9d38d8",
            ),
            File(
                "action_labels.txt",
                "prasoongoyal/rl-learn/f089410940dd6d65c375126d6caa77f91cfd7bd6/data/action_labels.txt",
                "415b5234f20d5a3923627bfded77af8dc694d6e2384e0fff9d22382060bf678b",
            ),
        ],
    ),
}


def fetch(name: str, mirror: str = GITHUB) -> Path:
    """Download the files of a data set that are missing or damaged, and give their folder."""
    check_choice("data set", name, DATASETS)
    require_extra("cli", "pooch")
    import pooch  # type: ignore[import-untyped]

    folder = cache_dir() / name
    for file in DATASETS[name].files:
        url = f"{mirror.rstrip('/')}/{file.source}"
        try:
            pooch.retrieve(url, f"sha256:{file.sha256}", fname=file.name, path=folder)
        except (OSError, ValueError) as error:  # a wrong checksum is a ValueError
            raise InputError(f"could not fetch {file.name} from {url}: {error}") from error
    return folder
