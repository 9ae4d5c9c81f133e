"""Each network and operation against its plain formula, in float64 unless a test says otherwise."""

import math
import os
from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from met_torch import embedding_attention, lstm
from met_torch.copying import CopyingDecoder, CopyingEncoder
from met_torch.device import REHEARSE_GPU
from met_torch.inner_step import twice_differentiable
from met_torch.ops.dropout import Dropout
from met_torch.ops.norm import LayerNorm
from met_torch.ops.shared_weight import SharedWeight
from met_torch.transformer import Shape, TransformerDecoder, TransformerEncoder
from tests.helpers import OUR_MODELS
from tests.met_plugin.building import build, relative_error

VOCABULARY = 9


def plain_attention(block, queries, keys, values, causal=False):
    """Shaw et al.'s equations, for one sentence, with a vector for each pair of positions."""
    q, k, v = (x.unflatten(1, (block.heads, -1)).transpose(0, 1) for x in (queries, keys, values))
    offset = torch.arange(len(keys)) - torch.arange(len(queries))[:, None]
    clip, table = block.attention.clip, block.attention.positions
    r = table[offset.clamp(-clip, clip) + clip] if clip else q.new_zeros(*offset.shape, 1)
    scores = (q[:, :, None] * (k[:, None] + r)).sum(3) / math.sqrt(q.size(2))
    weights = scores.masked_fill((offset > 0) & causal, -math.inf).softmax(2)
    return block.out((weights[..., None] * (v[:, None] + r)).sum(2).transpose(0, 1).flatten(1))


def plain_transformer(encoder, decoder, source, previous):
    def stack(side, tokens, memory):
        x = side.embed(tokens) * side.embed_scale
        for layer, (own, ffn) in enumerate(zip(side.attend, side.feed_forward, strict=True)):
            projected = own.query_key_value(own.norm(x)).chunk(3, 1)
            x = x + plain_attention(own, *projected, causal=memory is not None)
            if memory is not None:
                cross = side.read_source[layer]
                query = cross.query(cross.norm(x))
                x = x + plain_attention(cross, query, *cross.key_value(memory).chunk(2, 1))
            x = x + ffn.down(ffn.up(ffn.norm(x)).relu())
        return side.norm(x)

    return decoder.output(0.5 * stack(decoder, previous, stack(encoder, source, None)))


def torch_cell(x, state, from_input, from_hidden, bias):
    return torch.lstm_cell(x[None], state, from_input, from_hidden, bias, torch.zeros_like(bias))


def plain_lstm(encoder, decoder, source, previous):
    width = encoder.key.in_features
    zeros = encoder.key.weight.new_zeros(1, width)
    states, values, logits = [(zeros, zeros)] * len(encoder.layers), [], []
    for x in encoder.embed(source):
        for at, layer in enumerate(encoder.layers):
            states[at] = torch_cell(x, states[at], layer.from_input, layer.from_hidden, layer.bias)
            x = states[at][0][0]
        values.append(x)
    values, feed = torch.stack(values), zeros[0]
    combine = torch.cat([decoder.feed_from_embedding, decoder.feed_from_rest], 1)
    for embedded in decoder.embed(previous):
        x = torch.cat([embedded, feed])
        for at, weight in enumerate(decoder.gates):
            from_input, from_hidden = weight.chunk(2, 1)
            if at == 0:
                from_input = torch.cat([decoder.gates_from_embedding, from_input], 1)
            states[at] = torch_cell(x, states[at], from_input, from_hidden, decoder.biases[at])
            x = states[at][0][0]
        context = (encoder.key(values) @ x).softmax(0) @ values
        feed = combine @ torch.cat([embedded, feed, x, context]) + decoder.feed_bias
        logits.append(decoder.output(feed))
    return torch.stack(logits)


def plain_embedding_attention(encoder, decoder, source, previous):
    embedded = encoder.embed(source)
    states, last = nn.LSTM.forward(encoder.lstm, embedded)
    queries, _ = decoder.lstm(decoder.embed(previous), [part.sum(0, True) for part in last])
    return decoder.output((queries @ encoder.key(states).T).softmax(1) @ embedded)


def networks(name):
    torch.manual_seed(0)
    if name == "transformer":
        shape = Shape(
            width=8, ffn_width=12, heads=2, clip=3, embed_scale=2, dropout=0, output_pace=0.5
        )
        sides = (side(VOCABULARY, 2, shape) for side in (TransformerEncoder, TransformerDecoder))
        return *sides, plain_transformer
    if name == "lstm":
        sides = (side(VOCABULARY, 2, 5, 6, 0) for side in (lstm.LstmEncoder, lstm.LstmDecoder))
        return *sides, plain_lstm
    return (
        embedding_attention.EmbeddingAttentionEncoder(VOCABULARY, 5, 6, 0, False),
        embedding_attention.EmbeddingAttentionDecoder(VOCABULARY, 5, 6, 5, False),
        plain_embedding_attention,
    )


def derivatives(loss, weights, twice):
    """The loss, its gradient, and perhaps the gradient of that gradient's squared norm."""
    first = torch.autograd.grad(loss, weights, create_graph=twice, materialize_grads=True)
    found = [loss, torch.cat([g.flatten() for g in first])]
    if twice:
        second = torch.autograd.grad(found[1].square().sum(), weights, materialize_grads=True)
        found.append(torch.cat([g.flatten() for g in second]))
    return found


def cpu_logits(encoder, decoder, source, previous):
    state = decoder.start(encoder(source.clamp(min=0), source >= 0))
    return decoder(previous.clamp(min=0), state, previous >= 0)[0][previous >= 0]


def gpu_logits(*arguments):
    with patch.dict(os.environ, {REHEARSE_GPU: "1"}):
        return cpu_logits(*arguments)


def stepwise_logits(encoder, decoder, source, previous):
    """As in decoding, but with several tokens a call."""
    state = decoder.start(encoder(source.clamp(min=0), source >= 0))
    # The Transformer's cache is written in place, so a gradient needs it whole.
    parts = previous.clamp(min=0).split(99 if "steps" in state else 7, 1)
    return torch.cat([decoder(part, state)[0] for part in parts], 1)[previous >= 0]


def sentences():
    """Each side as a list, and as a batch that is padded with -1."""
    sides = [
        [torch.randint(VOCABULARY, (length,)) for length in lengths]
        for lengths in ([3, 14, 1, 7, 7], [26, 2, 13, 1, 13])
    ]
    return sides, [pad_sequence(side, True, -1) for side in sides]


def assert_same_derivatives(networks, twice, *passes, tolerance=1e-9):
    weights, results = list(nn.ModuleList(networks).parameters()), []
    for forward in passes:
        torch.manual_seed(1)
        with twice_differentiable() if twice else nullcontext():
            results.append(derivatives(-forward().log_softmax(1)[:, 0].sum(), weights, twice))
    for actual, expected in zip(*results, strict=True):
        assert relative_error(actual, expected) < tolerance


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("path", [cpu_logits, gpu_logits, stepwise_logits])
@pytest.mark.parametrize("name", ["transformer", "lstm", "embedding_attention"])
def test_batched_networks_equal_one_sentence_at_a_time(name, path, twice):
    *both, plain = networks(name)
    both, (sides, batch) = [side.double() for side in both], sentences()
    assert_same_derivatives(
        both,
        twice,
        lambda: path(*both, *batch),
        lambda: torch.cat([plain(*both, *pair) for pair in zip(*sides, strict=True)]),
    )


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("path", [cpu_logits, gpu_logits])
@pytest.mark.parametrize("name", ["transformer", "lstm"])
def test_copying_and_a_second_direction_equal_their_plain_equations(name, path, twice):
    encoder, decoder, _ = networks(name)
    if name == "lstm":
        encoder = lstm.LstmEncoder(VOCABULARY, 2, 5, 6, 0, bidirectional=True)
    translations = torch.randint(VOCABULARY - 1, (VOCABULARY,))
    both = [
        CopyingEncoder(encoder, translations, translations > 3, 3, 0).double(),
        CopyingDecoder(decoder).double(),
    ]
    _, batch = sentences()
    passes = (partial(each, *both, *batch) for each in (path, stepwise_logits))
    assert_same_derivatives(both, twice, *passes)


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("name", ["lstm", "embedding_attention"])
def test_the_fused_kernels_of_float32_agree_too(name, twice):
    *both, plain = networks(name)
    sides, batch = sentences()
    assert_same_derivatives(
        both,
        twice,
        lambda: cpu_logits(*both, *batch),
        lambda: torch.cat([plain(*both, *pair) for pair in zip(*sides, strict=True)]),
        tolerance=1e-4,
    )


def test_a_second_direction_reads_each_row_from_its_own_end():
    layer = lstm.EncoderLayer(3, 8, bidirectional=True).double()
    reference = nn.LSTM(3, 4, bidirectional=True).double()
    for weights, own in zip(reference.all_weights, (layer, layer.backwards), strict=True):
        ours = own.from_input, own.from_hidden, own.bias, 0 * own.bias
        for weight, value in zip(weights, ours, strict=True):
            weight.detach().copy_(value)
    x, lengths = torch.randn(2, 5, 3).double(), torch.tensor([2, 5])
    outputs, hidden, cell = layer(x, torch.arange(5) < lengths[:, None])
    expected, ends = reference(x[0, :2])
    torch.testing.assert_close(outputs[0, :2], expected)
    torch.testing.assert_close([hidden[0], cell[0]], [end.flatten() for end in ends])


@pytest.mark.parametrize("path", [cpu_logits, gpu_logits])
@pytest.mark.parametrize(("width", "dtype"), [(6, torch.float64), (16, torch.float32)])
def test_the_written_out_backward_pass_equals_autograds_under_dropout(path, width, dtype):
    rates = {lstm.LstmEncoder: 0, lstm.LstmDecoder: 0.3}
    both = [side(VOCABULARY, 3, 5, width, rate).to(dtype) for side, rate in rates.items()]
    _, batch = sentences()

    def with_autograd():
        with twice_differentiable():
            return path(*both, *batch)

    passes = partial(path, *both, *batch), with_autograd
    assert_same_derivatives(both, False, *passes, tolerance=1000 * torch.finfo(dtype).eps)


def test_repeated_product_matches_finite_differences_to_second_order():
    def recur(weight, x):
        product = SharedWeight(weight).times
        return product(product(x).tanh()[:1]).tanh()

    inputs = [torch.randn(rows, 3, dtype=torch.float64, requires_grad=True) for rows in (3, 2)]
    assert torch.autograd.gradcheck(lambda weight: recur(weight, inputs[1]), inputs[:1])
    assert torch.autograd.gradgradcheck(recur, inputs)


def test_a_graph_walked_twice_counts_each_gradient_once():
    weight, x = (torch.randn(rows, 3, requires_grad=True) for rows in (3, 2))
    output = SharedWeight(weight).times(x).sum()
    torch.autograd.grad(output, x, retain_graph=True)
    for _ in range(2):
        (gradient,) = torch.autograd.grad(output, weight, retain_graph=True)
        torch.testing.assert_close(gradient, x.sum(0).expand(3, 3))


@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_dropout_drops_independently_at_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(250_000, 4))
    # The four columns come from the four quarters of one random integer.
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.004)
    assert dropped.mean().item() == pytest.approx(1, abs=0.004)
    assert (torch.corrcoef(dropped.T) - torch.eye(4)).abs().max() < 0.01


def test_a_repeated_matrix_gives_the_plain_products_to_second_order():
    torch.manual_seed(0)
    weight = (torch.randn(700, 400) / 20).requires_grad_()
    x = torch.randn(5, 400, requires_grad=True)

    def derivatives(product):
        output = product(product(x).tanh()[:3, :400]).tanh().sum()
        first = torch.autograd.grad(output, (weight, x), create_graph=True)
        second = torch.autograd.grad(sum(part.square().sum() for part in first), (weight, x))
        return output, *first, *second

    plain = derivatives(lambda rows: rows @ weight.T)
    for actual, expected in zip(derivatives(SharedWeight(weight).times), plain, strict=True):
        assert (actual - expected).norm() < 1e-4 * expected.norm()
    with torch.no_grad():
        torch.testing.assert_close(SharedWeight(weight).times(x), x @ weight.T)


def test_the_short_second_derivative_of_a_norm_matches_finite_differences():
    layer = LayerNorm(5).double()
    inputs = [torch.randn(*s).double().requires_grad_() for s in ((2, 3, 5), (5,), (5,))]

    def norm(x, weight, bias):
        return torch.func.functional_call(layer, {"weight": weight, "bias": bias}, (x,))

    plain = norm(*inputs)
    with twice_differentiable():
        assert type(norm(*inputs).grad_fn) is not type(plain.grad_fn)
        assert torch.equal(norm(*inputs), nn.functional.layer_norm(inputs[0], [5], *inputs[1:]))
        assert torch.autograd.gradgradcheck(norm, inputs, check_batched_grad=False)


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_a_public_network_is_the_fairseq_model_of_the_papers_size(arch):
    model = build(f"--arch {arch}").model.eval()
    sides = model.encoder, model.decoder
    torch.manual_seed(0)
    network = model.network(*(len(side.dictionary) for side in sides), pad=1).eval()
    source, previous = torch.tensor([[5, 6, 2], [7, 2, 1]]), torch.tensor([[2, 4, 1], [2, 5, 6]])
    torch.testing.assert_close(network(source, previous), model(source, None, previous)[0])
    # As in T5, the padding's id may also start the target.
    assert network(source, torch.ones(2, 1, dtype=torch.long)).all()
