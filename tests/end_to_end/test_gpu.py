"""The checks of `met gpu-check` pass in a rehearsal, and can fail."""

import pytest

from met_plugin.fused_adam import FusedAdam
from met_plugin.models import adapter
from met_plugin.processes import gpu_check
from met_torch.device import REHEARSE_GPU
from tests.helpers import TINY, tiny

FLAGS = f"{tiny('met_lstm')} --dropout 0 --lexicon-copy --word-dropout 0 --criterion met"


@pytest.fixture(autouse=True)
def rehearsal(monkeypatch):
    monkeypatch.setenv(REHEARSE_GPU, "1")


def test_a_wrong_gradient_on_the_gpus_path_is_found(monkeypatch):
    assert gpu_check.same_gradient(TINY, FLAGS)["passed"]
    right = adapter.as_given
    monkeypatch.setattr(adapter, "as_given", lambda *given: 2 * right(*given))
    assert not gpu_check.same_gradient(TINY, FLAGS)["passed"]


def test_a_wrong_optimizer_is_found(monkeypatch):
    assert gpu_check.same_progress(TINY, FLAGS, "--use-old-adam", 0.02)["passed"]
    right = FusedAdam.step
    monkeypatch.setattr(FusedAdam, "step", lambda *given, **more: right(*given) or right(*given))
    assert not gpu_check.same_progress(TINY, FLAGS, "--use-old-adam", 0.02)["passed"]
