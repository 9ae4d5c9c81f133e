import pytest
import torch
from fairseq.data.data_utils import collate_tokens

from tests.helpers import OUR_MODELS, tiny
from tests.met_plugin.building import batch_of, build

PAD, EOS = 1, 2
ABLATIONS = [
    f"{tiny('embedding_attention_lstm')} {flags}"
    for flags in ("--attention-values states", "--tie-output-embeddings")
]
COPYING = [
    f"{tiny('met_transformer')} --lexicon-copy",
    f"{tiny('met_lstm')} --lexicon-copy --bidirectional",
]


@pytest.fixture(
    params=[*map(tiny, OUR_MODELS), *ABLATIONS, *COPYING],
    ids=[*OUR_MODELS, "states", "tied", "copying transformer", "copying lstm"],
)
def model(request):
    return build(request.param).model.double().eval()


def rows(lengths, highest):
    generator = torch.Generator().manual_seed(highest)
    return [torch.randint(4, highest, (length,), generator=generator) for length in lengths]


# The lengths fall into several groups, and pass the relative positions' clip.
SOURCES, PREVIOUS = rows([3, 14, 1, 7, 30], 14), rows([40, 2, 13, 1, 25], 10)


def batched(sentences, left=False):
    return collate_tokens(sentences, PAD, left_pad=left)


@pytest.mark.parametrize("left", [False, True])
def test_logits_do_not_depend_on_padding_side_or_batch_mates(model, left):
    previous = batched(PREVIOUS, left)
    together, _ = model(batched(SOURCES, left), None, previous)
    for row, (source, tokens) in enumerate(zip(SOURCES, PREVIOUS, strict=True)):
        alone, _ = model(source[None], None, tokens[None])
        torch.testing.assert_close(together[row][previous[row] != PAD], alone[0])


def test_incremental_decoding_equals_a_full_pass_through_reordering(model):
    sources, previous = batched(SOURCES, left=True), batched(rows([40] * 5, 10))
    full, _ = model(sources, None, previous)
    memory, state, order = model.encoder(sources), {}, torch.arange(5)
    for step in range(40):
        if step in (3, 20):
            beam = torch.tensor([2, 0, 0, 3])
            model.decoder.reorder_incremental_state_scripting(state, beam)
            memory, order = model.encoder.reorder_encoder_out(memory, beam), order[beam]
        logits, _ = model.decoder(previous[order, : step + 1], memory, state)
        torch.testing.assert_close(logits[:, 0], full[order, step])


def test_attention_points_at_the_source_as_it_was_padded(model):
    model.make_generation_fast_(need_attn=True)
    sources = batched(SOURCES, left=True)
    _, extra = model.decoder(torch.full((5, 1), EOS), model.encoder(sources), {})
    weights = extra["attn"][0][:, 0]
    assert torch.equal(weights > 0, sources != PAD)
    torch.testing.assert_close(weights.sum(1), torch.ones(5).double())


@pytest.mark.parametrize("arch", OUR_MODELS)
def test_dropout_and_noise_act_in_training_only(arch):
    built = build(tiny(arch))
    inputs = batch_of(built.task)["net_input"]
    for training in (True, False):
        built.model.train(training)
        assert torch.equal(built.model(**inputs)[0], built.model(**inputs)[0]) != training


def test_one_noisy_embedding_is_both_the_encoders_input_and_the_value():
    encoder = build("--arch embedding_attention_lstm").model.encoder.train()
    source = SOURCES[4]
    memory = encoder(source[None])
    values = memory["values"][0]
    torch.testing.assert_close(
        memory["keys"][0], encoder.core.key(torch.nn.LSTM.forward(encoder.core.lstm, values)[0])
    )
    assert (values - encoder.core.embed(source)).std().item() == pytest.approx(1, abs=0.05)


def test_embedding_attention_reads_its_output_from_the_values_alone():
    model = build(tiny("embedding_attention_lstm")).model.eval()
    logits, _ = model(torch.tensor([[5]]), None, PREVIOUS[0][None])
    expected = model.decoder.core.output(model.encoder.core.embed.weight[5])
    torch.testing.assert_close(logits[0], expected.expand_as(logits[0]))


@pytest.mark.parametrize(
    ("arch", "millions"),
    [("met_transformer", 4.0), ("met_lstm", 10.8), ("embedding_attention_lstm", 1.7)],
)
def test_sizes(arch, millions):
    paper, small = (
        sum(p.numel() for p in build(f"--arch {name}").model.parameters())
        for name in (arch, f"{arch}_small")
    )
    assert round(paper / 1e6, 1) == millions
    assert small < paper / 4


def test_a_checkpoint_refuses_dictionaries_in_another_order():
    built = build(tiny("met_lstm"))
    built.task.target_dictionary.symbols[4:6] = built.task.target_dictionary.symbols[5:3:-1]
    other = type(built.model)(built.model.encoder, built.model.decoder)
    with pytest.raises(SystemExit, match="other dictionaries"):
        other.load_state_dict(built.model.state_dict())


def test_a_pace_scales_adams_step_and_not_the_first_logits():
    def first_step(flags):
        model = build(tiny("met_transformer"), flags).model.double().eval()
        encoder, decoder = model.encoder.core, model.decoder.core
        before = weights_in_use(encoder, decoder)
        logits, _ = model(batched(SOURCES), None, batched(PREVIOUS))
        logits.square().sum().backward()
        torch.optim.Adam(model.parameters(), 0.01, eps=1e-12).step()
        after = weights_in_use(encoder, decoder)
        return logits, [(b - a).abs().max().item() for a, b in zip(before, after, strict=True)]

    def weights_in_use(encoder, decoder):
        embeddings = (side.embed.weight * side.embed_scale for side in (encoder, decoder))
        return [*embeddings, decoder.output.weight * decoder.output_pace]

    plain, _ = first_step("")
    logits, steps = first_step("--source-embed-pace 32 --output-pace 0.25 --output-gain 2")
    torch.testing.assert_close(logits, 2 * plain)
    assert steps == pytest.approx([0.32, 0.01, 0.0025])


@pytest.mark.parametrize("flag", ["--source-embed-pace", "--output-pace"])
@pytest.mark.parametrize("value", [0, -1, "inf", "nan"])
def test_a_pace_must_be_finite_and_positive(flag, value):
    with pytest.raises(SystemExit, match="above 0"):
        build(tiny("met_transformer"), flag, value)
