"""On a GPU. With MET_REHEARSE_GPU set, as by `make gpu-check` without one, on the CPU."""

import pytest
import torch
from fairseq import utils

from tests.end_to_end.training import trained_weights
from tests.helpers import CRITERIONS, OUR_MODELS, STOCK_MODELS, tiny
from tests.met_plugin.building import (
    NO_RANDOMNESS,
    batch_of,
    build,
    loss_and_gradient,
    relative_error,
)

pytestmark = pytest.mark.gpu

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize("criterion", ["cross_entropy", *CRITERIONS])
@pytest.mark.parametrize("arch", [*OUR_MODELS, *STOCK_MODELS])
def test_loss_and_gradients_equal_the_cpus(arch, criterion, record_property, monkeypatch):
    """Ours at paper size. The CPU's are in float64; the bound allows for cuDNN's TF32."""
    loss_flags = "--met-loss sum-word" * (criterion != "cross_entropy")
    size = f"--arch {arch}" if arch in OUR_MODELS else tiny(arch)
    built = build(size, NO_RANDOMNESS[arch], f"--criterion {criterion}", loss_flags)
    sample = batch_of(built.task) | {"lr": 1e-3}
    built.model.double()
    with monkeypatch.context() as patch:
        patch.delenv("MET_REHEARSE_GPU", raising=False)
        expected_loss, expected = loss_and_gradient(built, sample)
    built.model.to(DEVICE, torch.float32)
    on_device = utils.apply_to_sample(lambda part: part.to(DEVICE), sample)
    loss, gradient = loss_and_gradient(built, on_device)
    errors = abs(loss / expected_loss - 1), relative_error(gradient.cpu(), expected)
    record_property("loss_error", errors[0])
    record_property("gradient_error", errors[1])
    assert max(errors) < 1e-2


@pytest.mark.parametrize(
    "precision", ["--fp16 --fp16-init-scale 4", "--bf16", "--amp", "--met-bf16"]
)
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_half_precision_learns_as_fp32_does(tmp_path, arch, precision, record_property):
    """With this epsilon and clipping, gradients that are too small would show."""
    flags = f"{tiny(arch)} {NO_RANDOMNESS[arch]} --task scan --criterion met --clip-norm 5"
    flags += " --adam-eps 1e-2 --distributed-world-size 1"

    def dev_loss(name, *more):
        trained_weights(tmp_path / name, flags, *more)
        return torch.load(tmp_path / name / "checkpoint_last.pt")["extra_state"]["val_loss"]

    start = dev_loss("start", "--max-update 1")
    full, half = (dev_loss(n, "--max-update 15", p) for n, p in (("full", ""), ("half", precision)))
    record_property("share_of_fp32_progress", share := (start - half) / (start - full))
    assert 0.7 < share < 1.3


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_fused_adam_ends_where_fairseqs_own_does(tmp_path, arch):
    flags = f"{tiny(arch)} {NO_RANDOMNESS[arch]} --task scan --criterion met --clip-norm 1"
    flags += " --adam-eps 1e-3 --weight-decay 0.1 --max-update 6 --distributed-world-size 1"
    fused, own = (
        trained_weights(tmp_path / n, flags, f) for n, f in ("a ", ("b", "--use-old-adam"))
    )
    torch.testing.assert_close(fused, own, rtol=1e-3, atol=1e-3)


@pytest.mark.skipif(DEVICE == "cpu", reason="only a GPU can tell")
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_forward_and_backward_pass_never_waits_for_the_device(arch):
    built = build(tiny(arch), "--criterion met")
    sample = utils.move_to_cuda(batch_of(built.task))
    built.model.cuda()
    loss_and_gradient(built, sample)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss, _, _ = built.criterion(built.model, sample)
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
