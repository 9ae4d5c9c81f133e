import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from data_prep.base import plugins
from met_lab.execution import forking

# Set before torch loads: tests run side by side, and sums must not depend on the thread count.
os.environ["OMP_NUM_THREADS"] = "1"

WARM = Path(__file__).with_name("warm")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MET_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def no_plugin_outlives_its_test(tmp_path_factory):
    yield
    # Else a later test's plugin could import a module of the same name from this one's folder.
    temporary = tmp_path_factory.getbasetemp()
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(temporary)]
    plugins.LOADED.clear()
    for registry in plugins.REGISTRIES:
        while registry.origins:
            del registry[registry.origins.popitem()[0]]


@pytest.fixture(scope="session")
def fork_server():
    with forking.server(with_transformers=True) as address:
        yield address or "off"


@pytest.fixture(scope="module")
def warm(fork_server):
    """fairseq's commands start at once. test_fairseq_commands.py starts them as a user does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(forking.VARIABLE, fork_server)
        patch.setenv("PYTHONPATH", str(WARM), prepend=os.pathsep)
        yield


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


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    pytest.importorskip("transformers")
    from tests.tiny_models import Saved

    return Saved(tmp_path_factory.mktemp("models"))
