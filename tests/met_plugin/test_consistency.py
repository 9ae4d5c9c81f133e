import math

import pytest
import torch
from scipy.spatial.distance import jensenshannon

from met_torch.device import REHEARSE_GPU
from met_torch.losses import contrastive, jensen_shannon, symmetric_kl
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


def test_the_contrast_is_lowest_where_each_tokens_states_agree():
    tokens, by_token = torch.tensor([5, 5, 6]), torch.tensor([[1.0, 0], [2, 0], [0, 1]])
    found = contrastive(by_token, by_token, tokens, 0.5)
    same, other = math.exp(2), 1
    assert found[0].item() == pytest.approx(-math.log(same / (2 * same + other)))
    assert contrastive(by_token, by_token.flip(0), tokens, 0.5).sum() > found.sum()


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
