from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party reference data, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the reference data folder ../shared is absent")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(2718)
