"""The checks of `met gpu-check` pass in a rehearsal, and can fail."""

import os
import shutil

import pytest
import torch

from met_plugin.criterions import consistency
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


def test_a_kernel_without_a_second_derivative_is_found(monkeypatch, tmp_path):
    layer = pytest.importorskip("transformers.activations").SiLUActivation

    def kernel(self, x):
        if not os.environ[REHEARSE_GPU]:
            return x * x.sigmoid()
        fixed = x.detach()
        slope = fixed.sigmoid() * (1 + fixed * (1 - fixed.sigmoid()))
        return fixed * fixed.sigmoid() + slope * (x - fixed)

    checks = dict(gpu_check.checks(shutil.copytree(TINY, tmp_path / "data")))
    assert checks["gradient: Llama, maml"]()["passed"]
    monkeypatch.setattr(layer, "forward", kernel)
    assert checks["gradient: Llama, met"]()["passed"]
    assert not checks["gradient: Llama, maml"]()["passed"]


def test_memory_that_grows_faster_than_the_estimate_is_found(monkeypatch):
    flags = f"{tiny('met_transformer')} --criterion consistency --batch-size 64"
    assert gpu_check.fits_the_estimate(TINY, flags)["passed"]

    def with_a_square(first, second, *_):
        return torch.exp(first[:, None, :16] - second[:, :16]).sum((1, 2))

    monkeypatch.setattr(consistency, "contrastive", with_a_square)
    assert not gpu_check.fits_the_estimate(TINY, flags)["passed"]
