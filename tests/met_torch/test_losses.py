import math

import pytest
import torch

import met_torch
from met_torch import losses

# Two sentences over three words; the second has one token of padding.
PROBABILITIES = [[[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]], [[0.05, 0.9, 0.05], [0.2, 0.2, 0.6]]]
TARGET = torch.tensor([[0, 2], [1, 0]])
REAL = torch.tensor([[True, True], [True, False]])
LOG = math.log


@pytest.fixture
def log_probs():
    return torch.tensor(PROBABILITIES, dtype=torch.float64).log()


def test_nll_sums_over_tokens(log_probs):
    nll = losses.sentence_nll(log_probs, TARGET, REAL)
    assert nll.tolist() == pytest.approx([-LOG(0.5 * 0.8), -LOG(0.9)])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sentence", [-LOG(1 - 0.5 * 0.8), -LOG(0.1)]),
        ("sum-word", [-LOG(0.5) - LOG(0.2), -LOG(0.1)]),
        ("avg-word", [(-LOG(0.5) - LOG(0.2)) / 2, -LOG(0.1)]),
        ("min-word", [-LOG(0.5), -LOG(0.1)]),
    ],
)
def test_unlikelihood_equals_its_equation(log_probs, name, expected):
    scores = losses.token_scores(log_probs, TARGET, REAL)
    assert losses.UNLIKELIHOODS[name](scores).tolist() == pytest.approx(expected)


def unlikelihood_and_derivatives(margin, name="sentence"):
    """For three tokens whose target's logit leads the other word's by `margin`."""
    logits = torch.tensor([[[margin, 0.0]] * 3], requires_grad=True)
    target = torch.zeros(1, 3, dtype=torch.long)
    scores = losses.token_scores(logits.log_softmax(-1), target, target == 0)
    loss = losses.UNLIKELIHOODS[name](scores).sum()
    (first,) = torch.autograd.grad(loss, logits, create_graph=True)
    (second,) = torch.autograd.grad(first.square().sum(), logits)
    return loss, first, second


@pytest.mark.parametrize("name", losses.UNLIKELIHOODS)
@pytest.mark.parametrize("margin", [-math.inf, -1e5, -200.0, 0.0, 200.0, 1e5])
def test_unlikelihood_is_finite_from_p_0_to_p_1(name, margin):
    assert all(part.isfinite().all() for part in unlikelihood_and_derivatives(margin, name))


def test_unlikelihood_is_zero_at_p_0():
    loss, first, _ = unlikelihood_and_derivatives(-200.0)
    assert loss == 0
    assert not first.any()


@pytest.mark.parametrize("margin", [10.0, 20.0, 100.0])
def test_gradient_stays_whole_where_p_rounds_to_1(margin):
    loss, first, _ = unlikelihood_and_derivatives(margin)
    assert loss.item() == pytest.approx(margin - LOG(3), rel=1e-4)
    assert first[0, :, 0].tolist() == pytest.approx([1 / 3] * 3, rel=1e-3)


def test_tiny_unlikelihood_keeps_its_digits():
    loss, _, _ = unlikelihood_and_derivatives(-10.0)
    assert loss.item() == pytest.approx((1 + math.exp(10)) ** -3, rel=1e-4, abs=0)


def test_a_hopeless_negative_leaves_no_subnormal_gradient():
    for margin in range(-40, 0):
        gradient = unlikelihood_and_derivatives(float(margin))[1].abs()
        assert not ((gradient > 0) & (gradient < 1e-20)).any()


@pytest.mark.parametrize("kind", losses.UNLIKELIHOODS)
def test_ignored_labels_may_stand_anywhere(log_probs, kind):
    prompt = torch.randn(2, 2, 3, dtype=torch.float64)
    logits = torch.cat([prompt, log_probs + 7], 1)
    logits = torch.cat([logits, logits[:1]]).requires_grad_()
    labels = torch.tensor([[-100, -100, 0, 2], [-100, -100, 1, -100], [-100] * 4])
    loss = met_torch.unlikelihood(logits, labels, kind=kind)
    expected = losses.UNLIKELIHOODS[kind](losses.token_scores(log_probs, TARGET, REAL))
    assert loss.tolist() == pytest.approx([*expected.tolist(), 0])
    loss.sum().backward()
    assert torch.equal(logits.grad.any(2) & (labels == -100), torch.zeros(3, 4, dtype=torch.bool))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_logits_give_an_exact_loss_near_p_1(dtype):
    logits = torch.tensor([[[40.0, 0.0]] * 3], dtype=dtype)
    loss = met_torch.unlikelihood(logits, torch.zeros(1, 3, dtype=torch.long))
    assert loss.item() == pytest.approx(40 - LOG(3), rel=1e-6)
