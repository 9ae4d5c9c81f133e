import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before torch loads: tests run side by side, and sums must not depend on the thread count.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MET_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


def _folder_named_by(variable):
    folder = os.environ.get(variable)
    if not (folder and Path(folder).is_dir()):
        give_up = pytest.fail if os.environ.get("MET_REQUIRE_DATA") else pytest.skip
        give_up(f"needs public files in the folder that {variable} names; see docs/data.md")
    return Path(folder)


@pytest.fixture(scope="session")
def public_data():
    return _folder_named_by("MET_DATA_DIR")


@pytest.fixture(scope="session")
def tagger():
    return _folder_named_by("NLTK_DATA")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not os.environ.get("MET_REHEARSE_GPU"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
