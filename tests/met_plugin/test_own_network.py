"""A plugin's network gets what its built-in model has, and its mistakes are named."""

import re
import sys

import pytest
import torch

from data_prep.base.errors import InputError
from data_prep.base.plugins import load_plugins
from met_plugin.refusals import report_in_one_line
from tests.helpers import ROOT, tiny
from tests.met_plugin.building import batch_of, build, loss_and_gradient, relative_error

MANUAL = (ROOT / "docs/networks.md").read_text()
EXAMPLES = "\n".join(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
TRANSFORMER = f"{tiny('met_transformer')} --dropout 0"


@pytest.fixture
def plugin(tmp_path):
    def load(text):
        (tmp_path / "mine.py").write_text(text)
        load_plugins(tmp_path / "mine.py")

    return load


@pytest.mark.parametrize("criterion", ["met", "met_meta --meta-lr 0.1", "maml --meta-lr 0.1"])
def test_the_gradient_of_shared_layers_matches_finite_differences(plugin, criterion):
    plugin(EXAMPLES)
    built = build(TRANSFORMER, "--met-network shared --criterion", criterion)
    weights, sample = list(built.model.double().parameters()), batch_of(built.task)
    assert len(weights) < len(list(build(TRANSFORMER).model.parameters()))
    _, gradient = loss_and_gradient(built, sample)
    assert list(map(id, built.model.parameters())) == list(map(id, weights))

    start, direction = torch.nn.utils.parameters_to_vector(weights), gradient / gradient.norm()
    losses = []
    for step in (1e-7, -1e-7):
        torch.nn.utils.vector_to_parameters((start + step * direction).detach(), weights)
        losses.append(loss_and_gradient(built, sample)[0])
    assert (losses[0] - losses[1]) / 2e-7 == pytest.approx(gradient.norm().item(), rel=1e-5)


@pytest.mark.parametrize("network", ["shared", "gated", "gru"])
def test_the_manuals_networks_train_and_copy(plugin, network):
    plugin(EXAMPLES)
    flags = TRANSFORMER, "--criterion met --lexicon-copy --word-dropout 0"
    ours, own = build(*flags), build(*flags, "--met-network", network)
    losses = [loss_and_gradient(built, batch_of(built.task))[0] for built in (ours, own)]
    assert relative_error(*map(torch.tensor, losses)) > 1e-4
    assert all(weight.grad is not None for weight in own.model.parameters())


HEAD = """import met_plugin
@met_plugin.network('mine', like='transformer')
def mine(encoder, decoder):
"""
LAST = "\n    return encoder, decoder"
PEEKS = "lambda _, inputs, x: x + x.mean(-2, keepdim=True)"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("    encoder.layers = 3 * encoder.blocks", "line 4: AttributeError: .* 'blocks'"),
        ("    pass", "line 2: mine must return an encoder and a decoder"),
        ("    decoder.output = decoder.attend[0].out" + LAST, r"line 2: its logits must be \(2"),
        ("    decoder.norm = decoder.output" + LAST, "line 2: RuntimeError: mat1 and mat2"),
        (f"    encoder.norm.register_forward_hook({PEEKS})" + LAST, "line 2: .* other rows"),
        (
            "    decoder.register_forward_hook(lambda _, i, o: (o[0].flip(1), o[1]))" + LAST,
            "line 2: .* token by token",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(plugin, body, message):
    plugin(HEAD + body)
    with pytest.raises(SystemExit, match=rf"mine\.py, {message}"):
        build(TRANSFORMER, "--met-network mine")


def test_a_network_needs_its_plugin_and_its_model(plugin):
    with pytest.raises(SystemExit, match="no loaded plugin defines the network 'shared'"):
        build(TRANSFORMER, "--met-network shared")
    plugin(EXAMPLES)
    with pytest.raises(SystemExit, match="is like transformer"):
        build(tiny("met_lstm"), "--met-network shared")
    with pytest.raises(InputError, match="line 2: give it a name and a model"):
        # As a bare decorator does it, whose line Python 3.10 gives as that of its function.
        plugin("import met_plugin\nmet_plugin.network(lambda encoder, decoder: None)")


@pytest.mark.parametrize(("use", "line"), [("Mine().broken()", 4), ("Mine.build_model(0, 0)", 2)])
def test_any_error_of_a_plugins_class_is_shown_with_its_line(plugin, capsys, use, line):
    plugin(
        "from fairseq.models import BaseFairseqModel\n"
        "class Mine(BaseFairseqModel):\n"
        "    def broken(self):\n"
        "        return 1 / 0\n"
    )
    try:
        eval(use, vars(sys.modules["_plugin_mine"]))
    except Exception:
        report_in_one_line(*sys.exc_info())
    assert re.fullmatch(
        rf"error: \S+mine\.py, line {line}: \w+Error: .*\n", capsys.readouterr().err
    )
