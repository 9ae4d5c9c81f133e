import math

import pytest
import torch
from scipy.spatial.distance import jensenshannon
from torch.nn import functional as F

from met_torch import consistency
from met_torch.consistency import contrastive, jensen_shannon, symmetric_kl
from met_torch.device import REHEARSE_GPU
from tests.end_to_end.training import trained_weights
from tests.helpers import OUR_MODELS, tiny
from tests.met_plugin.building import NO_RANDOMNESS, batch_of, build, loss_and_gradient

MODELS = [
    *map(tiny, [*OUR_MODELS, "lstm", "transformer"]),
    tiny("met_lstm") + " --lexicon-copy",
    tiny("embedding_attention_lstm") + " --tie-output-embeddings",
]


def test_the_divergences_are_those_of_their_definitions():
    p, q = torch.tensor([0.7, 0.3, 0.0]), torch.tensor([0.2, 0.8, 0.0])
    assert jensen_shannon(p.log(), q.log()).item() == pytest.approx(jensenshannon(p, q) ** 2, 1e-5)
    both_ways = sum(a * math.log(a / b) + b * math.log(b / a) for a, b in ((0.7, 0.2), (0.3, 0.8)))
    assert symmetric_kl(p.log(), q.log()).item() == pytest.approx(both_ways / 2, 1e-5)


def plain_contrast(first, second, tokens, temperature):
    states, tokens = torch.cat([first, second]), torch.cat([tokens, tokens])
    losses = []
    for row in range(len(first)):
        others = torch.arange(len(states)) != row
        shares = (torch.cosine_similarity(states[row], states[others]) / temperature).softmax(0)
        losses.append(-shares[tokens[others] == tokens[row]].log().mean())
    return torch.stack(losses)


@pytest.mark.parametrize("at_once", [1, 70, 10_000])
def test_the_contrast_in_chunks_is_that_of_its_definition(monkeypatch, at_once):
    monkeypatch.setattr(consistency, "_SIMILARITIES_AT_ONCE", at_once)
    torch.manual_seed(0)
    states, tokens = torch.randn(2, 11, 5).double().requires_grad_(), torch.randint(6, [11])
    found = [each(*states, tokens, 0.07) for each in (contrastive, plain_contrast)]
    torch.testing.assert_close(*found)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), states) for each in found))


def test_the_contrast_keeps_no_square_for_the_backward_pass():
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()), lambda x: x):
        contrastive(*torch.randn(2, 500, 4, requires_grad=True), torch.arange(500) % 9, 0.07)
    assert max(sizes) <= 2 * 500 * 4


def test_the_default_loss_is_that_of_the_authors_script():
    built = build(tiny("transformer"), "--criterion consistency", task="translation")
    sample, words = batch_of(built.task), built.task.target_dictionary
    torch.manual_seed(0)
    doubled = {name: x.repeat_interleave(2, 0) for name, x in sample["net_input"].items()}
    states, _ = built.model(**doubled, features_only=True)
    log_p = built.model.output_layer(states).log_softmax(2)
    real, target = sample["target"] != words.pad(), sample["target"]
    first, second = log_p[0::2][real], log_p[1::2][real]
    nll = sum(F.nll_loss(each, target[real]) for each in (first, second)) / 2
    both_ways = (first, second), (second, first)
    kl = sum(F.kl_div(p, q, reduction="batchmean", log_target=True) for p, q in both_ways) / 2
    kept, projected = target >= words.nspecial + 2, built.criterion.projection(states)
    contrast = plain_contrast(projected[0::2][kept], projected[1::2][kept], target[kept], 0.07)
    expected = (nll + kl + 0.1 * contrast.mean()) * sample["ntokens"]
    assert loss_and_gradient(built, sample)[0] == pytest.approx(expected.item(), rel=1e-5)
    assert projected.size(2) == 128 and built.criterion.projection[0].weight.grad.any()


def test_a_batch_of_skipped_tokens_alone_has_a_finite_gradient():
    built = build(tiny("met_lstm"), "--criterion consistency --contrastive-skip 99")
    assert loss_and_gradient(built, batch_of(built.task))[1].isfinite().all()


@pytest.mark.parametrize("model", MODELS)
def test_each_term_adds_to_the_loss_and_to_the_gradient(model):
    found = []
    for weights in ((0, 0), (1000, 0), (0, 1)):
        flags = "--consistency-weight {} --contrastive-weight {}".format(*weights)
        built = build(model, "--criterion consistency", flags)
        found.append(loss_and_gradient(built, batch_of(built.task)))
    for loss, gradient in found[1:]:
        assert loss > found[0][0] and not torch.equal(gradient, found[0][1])


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_every_path_reads_the_same_states(arch, monkeypatch):
    faint = NO_RANDOMNESS[arch].replace(" 0", " 1e-9")
    monkeypatch.setattr("met_plugin.criterions.consistency.check_passes_differ", lambda _: None)
    losses = []
    for flags, as_a_gpu in (("--padded-logits", ""), ("", ""), ("", "1")):
        monkeypatch.setenv(REHEARSE_GPU, as_a_gpu)
        built = build(tiny(arch), faint, flags, "--criterion consistency --contrastive-weight 1")
        losses.append(loss_and_gradient(built, batch_of(built.task))[0])
    assert losses[1:] == pytest.approx([losses[0]] * 2, rel=1e-4)


def test_a_model_without_dropout_is_refused():
    built = build(tiny("met_lstm"), "--dropout 0 --criterion consistency")
    with pytest.raises(SystemExit, match="has no dropout"):
        loss_and_gradient(built, batch_of(built.task))


@pytest.mark.end_to_end
def test_the_projection_is_trained_and_resumed_and_may_start_afresh(tmp_path):
    flags = f"{tiny('met_lstm')} --task scan --criterion consistency --disable-validation"
    whole = trained_weights(tmp_path / "whole", flags, "--max-update 6")
    trained_weights(tmp_path / "parts", flags, "--max-update 3")
    early = torch.load(tmp_path / "parts/checkpoint_last.pt")["criterion"]
    resumed = trained_weights(tmp_path / "parts", flags, "--max-update 6")
    late = torch.load(tmp_path / "parts/checkpoint_last.pt")["criterion"]
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    assert not torch.equal(early["projection.0.weight"], late["projection.0.weight"])
    trained_weights(tmp_path / "plain", flags, "--criterion cross_entropy --max-update 1")
    start = f"--finetune-from-model {tmp_path}/plain/checkpoint_last.pt --max-update 1"
    assert trained_weights(tmp_path / "tuned", flags, start).keys() == whole.keys()
