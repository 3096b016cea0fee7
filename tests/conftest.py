"""What the checkout's own tests need. Not shipped."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's rows and replies, which the project may not ship."""
    folder = os.environ.get("HUMANBENCH_REFERENCE_DATA")
    if not folder:
        pytest.skip("HUMANBENCH_REFERENCE_DATA is not set")
    return Path(folder)
