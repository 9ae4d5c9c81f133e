"""A user's negatives, loss or forward pass takes effect, as it is written."""

import pytest
import torch

import met_lab
import met_plugin
from data_prep.base.plugins import load_plugins
from met_plugin.criterions.batch import Batch
from met_torch.device import REHEARSE_GPU
from tests.helpers import CRITERIONS, OUR_MODELS, TINY, tiny
from tests.met_plugin.building import NO_RANDOMNESS, batch_of, build, loss_and_gradient

PAD = 1


def negatives_in_training(built, epoch):
    """By each pair's row."""
    found = {}
    for row in range(len(built.task.dataset("train"))):
        sample = batch_of(built.task, [row], epoch=epoch)
        if negatives := built.criterion.negatives.draw(sample, Batch.from_sample(sample, PAD)):
            found[row] = built.task.source_dictionary.string(negatives.source[0])
    return found


@pytest.mark.parametrize("rule", ["evidence", "classes"])
@pytest.mark.parametrize("criterion", [name for name in CRITERIONS if name != "maml"])
def test_inspect_shows_the_negatives_that_training_draws(criterion, rule):
    built = build(tiny("met_lstm"), f"--criterion {criterion} --met-negatives {rule} --seed 7")
    shown = met_lab.inspect(TINY, "negatives", rows=100, met_negatives=rule, seed=7, epoch=2)
    assert {row["id"]: row["negative"] for row in shown} == negatives_in_training(built, 2)
    assert len(shown) > 60


def test_a_plugins_negatives_are_trained_against(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import met_lab\n"
        "@met_lab.negatives('backwards')\n"
        "def backwards(source, target, rng): return source[::-1]\n"
        "@met_lab.negatives('broken')\n"
        "def broken(source, target, rng): return source[99]\n"
    )
    load_plugins(tmp_path / "mine.py")
    train = met_lab.PreparedFolder(TINY).pairs("train")
    found = negatives_in_training(
        build(tiny("met_lstm"), "--criterion met --met-negatives backwards"), 1
    )
    # A source that reads the same backwards is a training pair, and so no negative.
    assert found == {
        row: " ".join(pair.source[::-1])
        for row, pair in enumerate(train)
        if pair._replace(source=pair.source[::-1]) not in train
    }
    with pytest.raises(SystemExit, match=r"mine\.py, line 5: IndexError"):
        negatives_in_training(build(tiny("met_lstm"), "--criterion met --met-negatives broken"), 1)


@pytest.mark.parametrize("on_a_gpu", ["", "1"])
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_any_criterion_gets_fairseqs_shapes(arch, on_a_gpu, monkeypatch):
    monkeypatch.setenv(REHEARSE_GPU, on_a_gpu)
    built = build(tiny(arch))
    sample = batch_of(built.task)
    output = built.model.train()(**sample["net_input"])
    assert output[0].shape == (*sample["target"].shape, len(built.task.target_dictionary))
    assert built.model.get_targets(sample, output) is sample["target"]
    with pytest.raises(SystemExit, match="--padded-logits"):
        output[1]["attn"]


def with_regularizer(built, term):
    kind = type("Mine", (met_plugin.RegularizedCriterion,), {"regularizer": term})
    built.criterion = kind(None, built.task)
    return built


def test_a_regularizer_is_added_to_each_sentences_nll():
    def nll_again(self, model, sample, log_probs):
        chosen = self.log_probs(model, sample).gather(2, sample["target"][:, :, None])
        return -2 * self.sum_over_tokens(chosen[:, :, 0], sample)

    built = build(tiny("met_lstm"), "--dropout 0 --criterion cross_entropy")
    loss, gradient = loss_and_gradient(built, batch_of(built.task))
    tripled = loss_and_gradient(with_regularizer(built, nll_again), batch_of(built.task))
    torch.testing.assert_close(tripled, (3 * loss, 3 * gradient), rtol=1e-4, atol=1e-4)


def test_a_regularizer_of_another_shape_is_refused():
    built = with_regularizer(build(tiny("met_lstm")), lambda *given: given[-1].mean())
    with pytest.raises(SystemExit, match=r"one value for each sentence, here \(12,\), not \(\)"):
        loss_and_gradient(built, batch_of(built.task))


def silence(part, output):
    if isinstance(output, dict):
        return {k: v * 0 if v.is_floating_point() else v for k, v in output.items()}
    return output[0] * 0, output[1]


def subclass(part, monkeypatch):
    class Silent(type(part)):
        def forward(self, *inputs):
            return silence(self, super().forward(*inputs))

    part.__class__ = Silent


def patch(part, monkeypatch):
    plain = type(part).forward
    monkeypatch.setattr(type(part), "forward", lambda *given: silence(part, plain(*given)))


def hook(part, monkeypatch):
    part.register_forward_hook(lambda part, _, output: silence(part, output))


@pytest.mark.parametrize("change", [subclass, patch, hook])
@pytest.mark.parametrize("side", ["encoder", "decoder"])
@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_changed_forward_pass_is_the_one_that_trains(arch, side, change, monkeypatch):
    built = build(tiny(arch), NO_RANDOMNESS[arch], "--criterion met")
    before, _ = loss_and_gradient(built, batch_of(built.task))
    change(getattr(built.model, side).core, monkeypatch)
    assert loss_and_gradient(built, batch_of(built.task))[0] != pytest.approx(before)
