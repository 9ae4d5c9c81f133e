import copy
import math
import shutil

import pytest
import torch
from fairseq import metrics

from met_plugin.criterions.batch import Batch
from tests.helpers import CRITERIONS, OUR_MODELS, STOCK_MODELS, TINY, tiny
from tests.met_plugin.building import (
    NO_RANDOMNESS,
    batch_of,
    build,
    loss_and_gradient,
    relative_error,
    train_briefly,
)

PAD = 1


def exact(arch, criterion):
    """A float64 model without randomness, trained until negatives have some probability."""
    flags = tiny(arch), NO_RANDOMNESS[arch], f"--criterion {criterion}"
    built = build(*flags)
    train_briefly(built, 30)
    return built


def log_p(model, batch):
    """log p(y | x) of each row, worked out with none of the plugin's losses."""
    logits, _ = model.eval()(batch.source, batch.source_lengths, batch.previous)
    chosen = logits.log_softmax(2).gather(2, batch.target[:, :, None])[:, :, 0]
    model.train()
    return (chosen * (batch.target != PAD)).sum(1)


def unlikelihood(model, batch):
    return -(1 - log_p(model, batch).exp()).log().sum()


def after_sgd(model, batch, step_size):
    stepped = copy.deepcopy(model)
    stepped.zero_grad()
    (-log_p(stepped, batch).mean()).backward()
    torch.optim.SGD(stepped.parameters(), step_size).step()
    return stepped


def batches(built):
    sample = batch_of(built.task) | {"lr": 0.05}
    batch = Batch.from_sample(sample, PAD)
    return sample, batch, built.criterion.negatives.draw(sample, batch)


def test_met_equals_its_equation_and_logs_the_parts():
    built = exact("met_transformer", "met --met-weight 0.7")
    sample, batch, negatives = batches(built)
    nll, ul = -log_p(built.model, batch).sum().item(), unlikelihood(built.model, negatives).item()
    loss, sample_size, log = built.criterion(built.model, sample)
    assert ul > 1e-3
    assert (loss.item(), sample_size) == (pytest.approx(nll + 0.7 * ul, rel=1e-10), 12)
    with metrics.aggregate(new_root=True) as meters:
        built.criterion.reduce_metrics([log])
    bits = 12 * math.log(2)
    mean_p = log_p(built.model, negatives).exp().mean().item()
    logged = [float(meters[name].avg) for name in ("nll", "ul", "p_negative")]
    assert logged == pytest.approx([nll / bits, ul / bits, mean_p])


@pytest.mark.parametrize(("flags", "step_size"), [("", 0.05), ("--meta-lr 0.2", 0.2)])
def test_met_meta_equals_its_equation(flags, step_size):
    built = exact("met_lstm", f"met_meta {flags}")
    sample, batch, negatives = batches(built)
    stepped = after_sgd(built.model, batch, step_size)
    expected = -log_p(built.model, batch).sum() + unlikelihood(stepped, negatives)
    assert built.criterion(built.model, sample)[0].item() == pytest.approx(expected.item(), 1e-10)


@pytest.mark.parametrize(("flags", "weight"), [("", 0), ("--met-weight 2", 2)])
def test_maml_equals_its_equation(flags, weight):
    built = exact("met_lstm", f"maml {flags}")
    sample, batch, negatives = batches(built)
    outer = log_p(after_sgd(built.model, batch, 0.05), built.criterion.neighbours.draw(sample))
    expected = -log_p(built.model, batch).sum() - outer.sum()
    if weight:
        expected += weight * unlikelihood(built.model, negatives)
    assert built.criterion(built.model, sample)[0].item() == pytest.approx(expected.item(), 1e-10)


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_batch_is_the_sum_of_its_rows(arch):
    built = exact(arch, "met")
    loss, gradient = loss_and_gradient(built, batch_of(built.task))
    rows = [loss_and_gradient(built, batch_of(built.task, [row])) for row in range(12)]
    assert loss == pytest.approx(sum(value for value, _ in rows), rel=1e-10)
    assert relative_error(gradient, sum(part for _, part in rows)) < 1e-10


@pytest.mark.parametrize("arch", [*OUR_MODELS, *STOCK_MODELS])
def test_met_at_weight_0_is_stock_cross_entropy(arch):
    ours = build(tiny(arch), "--criterion met --met-weight 0")
    stock = build(tiny(arch), "--criterion cross_entropy --sentence-avg")
    sample = batch_of(ours.task)
    torch.testing.assert_close(
        loss_and_gradient(ours, sample), loss_and_gradient(stock, sample), rtol=1e-5, atol=1e-5
    )


def error_against_finite_differences(built):
    sample = batch_of(built.task, range(6)) | {"lr": 0.1}
    _, gradient = loss_and_gradient(built, sample)
    weights = list(built.model.parameters())
    start = torch.nn.utils.parameters_to_vector(weights).detach()

    def loss_at(point):
        torch.nn.utils.vector_to_parameters(point, weights)
        return built.criterion(built.model, sample)[0].item()

    directions = torch.randn(4, len(start), dtype=torch.float64)
    slopes = [(loss_at(start + 1e-7 * d) - loss_at(start - 1e-7 * d)) / 2e-7 for d in directions]
    return relative_error(directions @ gradient, torch.tensor(slopes, dtype=torch.float64))


@pytest.mark.parametrize("criterion", CRITERIONS[1:])
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_meta_gradients_match_finite_differences_and_first_order_does_not(
    arch, criterion, monkeypatch
):
    built = exact(arch, criterion)
    assert error_against_finite_differences(built) < 1e-6
    grad = torch.autograd.grad

    def first_order(*args, **options):
        return [gradient.detach() for gradient in grad(*args, **options)]

    monkeypatch.setattr(torch.autograd, "grad", first_order)
    assert error_against_finite_differences(built) > 1e-4


@pytest.mark.parametrize("criterion", CRITERIONS)
@pytest.mark.parametrize("arch", [*OUR_MODELS, *STOCK_MODELS])
def test_each_criterion_adds_to_the_gradient_of_each_architecture(arch, criterion):
    """Without dropout, which on a CPU would hide that fused attention has no second derivative."""
    flags = "--met-loss sum-word --met-edits substitute,insert,delete"
    built = build(tiny(arch), NO_RANDOMNESS[arch], f"--criterion {criterion} {flags}")
    baseline = build(tiny(arch), NO_RANDOMNESS[arch], "--criterion met --met-weight 0")
    sample = batch_of(built.task) | {"lr": 0.01}
    gradients = [loss_and_gradient(each, sample)[1] for each in (built, baseline)]
    assert 0.01 < relative_error(*gradients) < 10


@pytest.mark.parametrize("arch", OUR_MODELS)
@pytest.mark.parametrize("mixed", [False, True])
def test_met_in_half_precision_gives_an_fp32_loss_near_the_true_one(arch, mixed):
    built = build(tiny(arch), NO_RANDOMNESS[arch], "--criterion met --met-loss avg-word")
    sample = batch_of(built.task)
    expected, _ = loss_and_gradient(built, sample)
    # Not every processor has half-precision LSTM kernels.
    with torch.backends.mkldnn.flags(enabled=False):
        with torch.autocast("cpu", torch.float16, enabled=mixed):
            loss, _, _ = built.criterion(built.model if mixed else built.model.half(), sample)
        loss.backward()
    assert (loss.dtype, loss.item()) == (torch.float32, pytest.approx(expected, rel=0.01))
    assert all(weight.grad.isfinite().all() for weight in built.model.parameters())


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("met_meta --fp16", "rounds the inner step away"),
        ("maml --memory-efficient-fp16", "rounds the inner step away"),
        ("maml --amp", "unscaled"),
        ("met_meta --ddp-backend fully_sharded", "whole weights"),
        ("met_meta --meta-lr 0", "above 0"),
        ("met --met-loss word", "choose from sentence"),
        ("met --met-edits swap", "unknown edit 'swap'"),
        ("met --met-weight -1", "0 or more"),
    ],
)
def test_bad_settings_are_refused_at_start_up(flags, reason):
    with pytest.raises(SystemExit, match=reason):
        build(tiny("met_lstm"), f"--criterion {flags}")


def test_a_stock_task_must_give_the_inner_step_size():
    built = build(tiny("met_lstm"), "--criterion met_meta", task="translation")
    with pytest.raises(SystemExit, match="--meta-lr"):
        built.criterion(built.model, batch_of(built.task))


@pytest.mark.parametrize("criterion", CRITERIONS)
def test_validation_needs_no_training_set(criterion):
    built = build(tiny("met_lstm"), f"--criterion {criterion}")
    sample = batch_of(built.task)
    built.task.datasets.clear()
    loss, _, _ = built.task.valid_step(sample, built.model, built.criterion)
    expected = -log_p(built.model, Batch.from_sample(sample, PAD)).sum()
    assert loss.item() == pytest.approx(expected.item())


def test_an_edited_classes_file_is_used_and_checked(tmp_path):
    data = shutil.copytree(TINY, tmp_path / "data")
    (data / "classes.tsv").write_text("left\tside\nright\tside\n")
    built = build(tiny("met_lstm"), "--criterion met", data=data)
    _, _, negatives = batches(built)
    assert len(negatives.source) == sum(
        "left" in line or "right" in line
        for line in (data / "text/train.src").read_text().splitlines()[:12]
    )
    (data / "classes.tsv").write_text("left\tside\nrihgt\tside\n")
    with pytest.raises(SystemExit, match="line 2: 'rihgt' is in no training source"):
        batches(build(tiny("met_lstm"), "--criterion met", data=data))


def test_met_lowers_the_probability_of_a_target_under_a_negative():
    def after_training(weight):
        built = build(tiny("met_lstm"), f"--dropout 0 --criterion met --met-weight {weight}")
        optimizer = torch.optim.Adam(built.model.double().parameters(), 0.02)
        for epoch in range(60):
            optimizer.zero_grad()
            built.criterion(built.model, batch_of(built.task, short_rows, epoch=epoch))[
                0
            ].backward()
            optimizer.step()
        sample = batch_of(built.task, short_rows, epoch=99)
        batch = Batch.from_sample(sample, PAD)
        negatives = build(tiny("met_lstm"), "--criterion met").criterion.negatives.draw(
            sample, batch
        )
        return [log_p(built.model, each).exp().mean().item() for each in (batch, negatives)]

    sizes = build(tiny("met_lstm")).task.dataset("train").tgt_sizes
    short_rows = [row for row, size in enumerate(sizes) if size <= 4]
    (positive, negative), (with_met, negative_with_met) = after_training(0), after_training(3)
    print("covered", positive, negative, with_met, negative_with_met)
    assert negative_with_met / with_met < 0.5 * negative / positive
    assert negative_with_met < 0.5 * negative


@pytest.mark.parametrize("criterion", ["met_meta --met-loss avg-word", "maml"])
def test_the_inner_step_ignores_the_paces(criterion):
    def loss(flags):
        built = build(
            tiny("met_transformer"), f"--dropout 0 --criterion {criterion} --meta-lr 0.05", flags
        )
        return built.criterion(built.model.double(), batch_of(built.task))[0].item()

    assert loss("--source-embed-pace 32 --output-pace 0.25") == pytest.approx(loss(""), rel=1e-10)
