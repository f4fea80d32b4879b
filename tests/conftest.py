import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which are not part of the project."""
    folder = os.environ.get("VERBGYM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VERBGYM_DATA does not name a folder of public data")
    return Path(folder).resolve()
