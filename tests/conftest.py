import os
from contextlib import contextmanager
from pathlib import Path

import dask
import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "TWDTW_XR_DATA" not in os.environ:
        pytest.skip("TWDTW_XR_DATA does not name the folder of third-party data")
    return Path(os.environ["TWDTW_XR_DATA"])


@pytest.fixture(scope="session")
def sample_rasters():
    return Path(__file__).parents[1] / "sample_rasters"


@pytest.fixture
def no_compute():
    """A context in which any dask computation fails the test."""

    def refuse(*args, **kwargs):
        pytest.fail("a lazy step computed")

    @contextmanager
    def context():
        with dask.config.set(scheduler=refuse):
            yield

    return context
