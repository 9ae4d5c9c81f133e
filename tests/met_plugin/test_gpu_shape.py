"""A GPU's code path, run on the CPU: the same results, few operations, and no waiting."""

import pytest
import torch
from fairseq import utils
from fairseq.optim.adam import Adam

from benchmarks.counting import counted
from met_plugin.fused_adam import FusedAdam, clip_gradients
from met_torch.device import REHEARSE_GPU
from tests.helpers import CRITERIONS, OUR_MODELS, tiny
from tests.met_plugin.building import (
    NO_RANDOMNESS,
    batch_of,
    build,
    loss_and_gradient,
    relative_error,
)

MODELS = [*OUR_MODELS, "met_lstm --lexicon-copy --word-dropout 0 --bidirectional"]


def built_with(model, criterion):
    arch, _, flags = model.partition(" ")
    edits = "--met-loss sum-word --met-edits substitute,insert,delete"
    return build(tiny(arch), NO_RANDOMNESS[arch], flags, f"--criterion {criterion} {edits}")


@pytest.mark.parametrize("criterion", CRITERIONS)
@pytest.mark.parametrize("model", MODELS)
def test_it_gives_the_cpus_loss_and_gradient_without_waiting(model, criterion, monkeypatch):
    built = built_with(model, criterion)
    built.model.double()
    sample = batch_of(built.task) | {"lr": 0.05}
    expected_loss, expected = loss_and_gradient(built, sample)
    on_the_cpu = counted(lambda: built.criterion(built.model, sample))
    monkeypatch.setenv(REHEARSE_GPU, "1")
    loss, gradient = loss_and_gradient(built, sample)
    assert loss == pytest.approx(expected_loss, rel=1e-10)
    assert relative_error(gradient, expected) < 1e-9
    assert on_the_cpu.waits
    if "maml" not in criterion:  # It collates its neighbours on the host, which looks like waiting.
        assert not counted(lambda: built.criterion(built.model, sample)[0].backward()).waits


@pytest.mark.parametrize("model", MODELS)
def test_it_needs_no_values_on_the_host(model):
    """Tensors on the meta device have none, so any read of one would raise."""
    built = built_with(model, "met")
    sample = utils.apply_to_sample(lambda part: part.to("meta"), batch_of(built.task))
    built.criterion(built.model.to("meta"), sample)[0].backward()
    assert all(weight.grad.shape == weight.shape for weight in built.model.parameters())


def test_negatives_join_the_batch_and_add_few_operations(monkeypatch):
    monkeypatch.setenv(REHEARSE_GPU, "1")

    def operations(weight):
        built = build(tiny("met_lstm"), f"--criterion met --met-weight {weight}")
        sample = batch_of(built.task)
        return counted(lambda: loss_and_gradient(built, sample)).operations.total()

    assert operations(1) < 1.3 * operations(0)


@pytest.mark.parametrize("eps", [1e-8, 1e-3])
def test_fused_adam_and_clipping_give_fairseqs_updates_from_either_ones_state(eps):
    def train(first, then, clip):
        torch.manual_seed(0)
        weights = [torch.randn(size, dtype=torch.float64).requires_grad_() for size in (3, 70, 5)]
        settings = {"lr": 0.1, "betas": (0.9, 0.98), "eps": eps, "weight_decay": 0.1}
        optimizer, norms = first(weights, **settings), []
        for step in range(12):
            if step == 6:
                state, optimizer = optimizer.state_dict(), then(weights, **settings)
                optimizer.load_state_dict(state)
            for weight in weights:
                weight.grad = torch.randn_like(weight) * 10.0 ** -(step % 4)
            if step % 3 == 0:
                weights[2].grad = None  # So it has a step count of its own.
            norms.append(clip(weights))
            optimizer.step()
        return torch.cat([*weights, torch.stack(norms)])

    def fused_clip(weights):
        return clip_gradients([w.grad for w in weights if w.grad is not None], 1, None)

    def stock_clip(weights):
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        singles = [torch.zeros(g.shape).requires_grad_() for g in gradients]
        for single, gradient in zip(singles, gradients, strict=True):
            single.grad = gradient.float()  # fairseq's norm takes no float64.
        norm = utils.clip_grad_norm_(singles, 1)
        for single, gradient in zip(singles, gradients, strict=True):
            gradient.copy_(single.grad)
        return norm

    expected = train(Adam, Adam, stock_clip)
    for pair in ((FusedAdam, Adam), (Adam, FusedAdam)):
        torch.testing.assert_close(train(*pair, fused_clip), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("on_gpu", ["", "1"])
@pytest.mark.parametrize("model", MODELS)
def test_met_bf16_rounds_the_products_of_training_alone(model, on_gpu, monkeypatch):
    monkeypatch.setenv(REHEARSE_GPU, on_gpu)
    monkeypatch.setattr("met_plugin.models.base.has_bf16", lambda on_gpu: True)
    full, half = built_with(model, "met"), built_with(f"{model} --met-bf16", "met")
    sample = batch_of(full.task)
    (expected_loss, expected), (loss, gradient) = (
        loss_and_gradient(b, sample) for b in (full, half)
    )
    assert gradient.dtype == torch.float32
    assert 1e-5 < relative_error(gradient, expected) < 0.1
    assert loss == pytest.approx(expected_loss, rel=0.01)
    assert torch.equal(*(b.model.eval()(**sample["net_input"])[0] for b in (full, half)))
