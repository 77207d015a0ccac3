import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data that COLDSTART_DATA names. Tests that need it are skipped without it."""
    folder = os.environ.get("COLDSTART_DATA")
    if not folder or not Path(folder, "paper").is_dir():
        pytest.skip("needs real data: set COLDSTART_DATA")
    return Path(folder)
