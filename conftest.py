"""What the checkout's own tests need. It is not shipped, and the suites do not depend on it."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """The folder of other people's rows and replies, which the project may not ship."""
    folder = os.environ.get("HUMANBENCH_REFERENCE_DATA")
    if not folder:
        pytest.skip("HUMANBENCH_REFERENCE_DATA is not set")
    return Path(folder)
