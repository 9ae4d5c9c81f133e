"""Our greedy search against fairseq's, the caps on length, and decoding rules."""

import re
from argparse import Namespace
from itertools import product

import pytest
import torch
from fairseq import checkpoint_utils

from data_prep.analysis.syntax import Syntax
from data_prep.base import notices
from data_prep.base.decoders import END, balanced
from data_prep.base.plugins import load_plugins
from data_prep.preparation.folder import PreparedFolder
from met_plugin.decoding.search import decoding_a_subset
from tests.end_to_end.forked import forked
from tests.helpers import FORMAT_1, FORMAT_2, OUR_MODELS, ROOT, TINY, tiny
from tests.met_plugin.building import batch_of, build

pytestmark = pytest.mark.end_to_end

# Its targets are such as `do ( left , left )`, with a joiner on each mark.
(BRACKETED,) = FORMAT_2.glob("data/*")


def decoded(task, models, sample, **flags):
    generator = task.build_generator(models, Namespace(**{"beam": 1, "max_len_b": 30} | flags))
    return generator, task.inference_step(generator, models, sample)


def outputs(built, rows=range(12), subset="train", **flags):
    built.task.load_dataset(subset)
    _, beams = decoded(built.task, [built.model], batch_of(built.task, rows, subset), **flags)
    words, found = built.task.target_dictionary, [beam[0]["tokens"] for beam in beams]
    if hasattr(built.task, "subwords"):
        return [words.string(tokens).split() for tokens in found]
    return [[words[token] for token in tokens[:-1]] for tokens in found]


@pytest.mark.parametrize(
    "flags",
    [
        {"print_alignment": "hard"},
        {"min_len": 4, "max_len_b": 7, "lenpen": 0.5, "temperature": 2.0, "unkpen": -3},
        {"unnormalized": True, "max_len_a": 1, "max_len_b": 1},
    ],
)
@pytest.mark.parametrize("archs", [*([arch] for arch in OUR_MODELS), list(OUR_MODELS)])
def test_greedy_search_gives_what_fairseqs_does(archs, flags):
    paths = [str(FORMAT_1 / f"{arch}.pt") for arch in archs]
    models, _, task = checkpoint_utils.load_model_ensemble_and_task(paths, {"data": str(TINY)})
    task.load_dataset("train")
    sample = batch_of(task, range(77))
    generator, ours = decoded(task, models, sample, **flags)
    for (found,), (expected,) in zip(ours, generator.generate(models, sample), strict=True):
        assert list(found.pop("alignment")) == list(expected.pop("alignment"))
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_ended_rows_leave_the_batch():
    built = build(tiny("transformer"))
    sizes, eos = [], built.task.target_dictionary.eos()

    def end_the_first_row(_layer, _inputs, logits):
        sizes.append(len(logits))
        logits[:, :, eos] = -100
        logits[0, :, eos] = 100

    built.model.decoder.output_projection.register_forward_hook(end_the_first_row)
    assert list(map(len, outputs(built, range(4)))) == [1, 2, 3, 4]
    assert sizes == [4, 4, 3, 2, 1]


def test_an_endless_output_stops_far_past_the_longest_reference_without_a_notice(tmp_path):
    state = torch.load(FORMAT_1 / "met_lstm.pt")
    state["model"]["decoder.core.output.bias"][5] = 100
    torch.save(state, tmp_path / "endless.pt")
    longest = max(len(line.split()) for line in PreparedFolder(TINY).lines("test", "tgt"))

    def lengths_and_notices(flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(notices.VARIABLE, str(tmp_path / "notices"))
            done = forked("generate", TINY, "--path endless.pt --batch-size 4", flags, cwd=tmp_path)
        found = re.findall(r"(?m)^H-\d+\t\S+\t(.*)", done.output)
        texts = [notice.text for notice in notices.read_notices(tmp_path / "notices")]
        return {len(text.split()) for text in found}, texts

    assert lengths_and_notices("--beam 1") == ({2 * (longest + 1) + 10}, [])
    assert lengths_and_notices("--beam 1 --max-len-b 150") == (
        {150},
        ["15 outputs were cut at the cap of 150 tokens, which --max-len-b sets"],
    )


def test_stopping_early_changes_no_beams_winner(monkeypatch):
    """Some rows end early and yet lose to a longer hypothesis; others never end."""
    monkeypatch.setattr("met_plugin.decoding.search.hopeless_length", lambda longest: 3)
    (model,), _, task = checkpoint_utils.load_model_ensemble_and_task(
        [str(FORMAT_1 / "met_lstm.pt")], {"data": str(TINY), "max_output_length": 20}
    )
    task.load_dataset("train")
    sample, flags = batch_of(task, range(77)), {"beam": 3, "max_len_b": 200, "lenpen": 3}
    _, plain = decoded(task, [model], sample, **flags)
    with decoding_a_subset("train"):
        _, early = decoded(task, [model], sample, **flags)
    pairs = [
        (a[0]["tokens"].tolist(), b[0]["tokens"].tolist())
        for a, b in zip(plain, early, strict=True)
    ]
    assert all(a == b or (len(a) > 3 and len(b) == 4) for a, b in pairs)
    assert any(a == b and len(a) > 4 for a, b in pairs)


def test_balanced_allows_exactly_the_balanced_outputs():
    syntax, tokens = Syntax((("(", ")"), ("[", "]"))), ["f(", "[", "x", ")", "x))", "]"]
    rule = balanced(syntax, tokens)
    for length in range(5):
        for output in product(tokens, repeat=length):
            steps = enumerate([*output, END])
            allowed = all(token not in rule((), output[:at]) for at, token in steps)
            assert allowed == syntax.balanced(output)


@pytest.mark.parametrize(
    ("model", "search"),
    [
        (tiny("transformer"), {}),
        (tiny("met_transformer"), {"sampling": True}),
        (tiny("met_lstm") + " --lexicon-copy", {"beam": 3}),
    ],
)
def test_balanced_outputs_that_end_are_well_formed(model, search):
    def ended(flags):
        built, syntax = build(model, flags, data=BRACKETED), PreparedFolder(BRACKETED).syntax
        found = outputs(built, range(77), temperature=9.0, no_repeat_ngram_size=2, **search)
        return [syntax.balanced(tuple(output)) for output in found if len(output) < 30]

    assert not all(ended(""))
    assert set(ended("--met-decoder balanced")) == {True}


@pytest.fixture
def rules(tmp_path):
    manual = re.findall(r"```python\n(.*?)```", (ROOT / "docs/decoding.md").read_text(), re.DOTALL)
    (tmp_path / "mine.py").write_text(
        "import met_lab\n"
        "@met_lab.decoder('broken')\n"
        "def broken(source, prefix): return source[99]\n"
        "@met_lab.decoder('as_long')\n"
        "def as_long(source, prefix):\n"
        "    words = {'LEFT', 'RIGHT', 'RUN', 'WALK', 'JUMP', 'LOOK'}\n"
        "    return met_lab.END if len(prefix) < len(source) else words\n"
        "@met_lab.decoder('no_left')\n"
        "def no_left(source, prefix): return ['LEFT'] if 'left' in source else None\n"
        + "\n".join(manual)
    )
    load_plugins(tmp_path / "mine.py")


@pytest.mark.parametrize("beam", [1, 3])
def test_a_plugins_rule_sees_each_rows_own_source_and_prefix(rules, beam):
    def trained(rule):
        built = build(tiny("met_lstm"), "--met-decoder", rule)
        built.model.load_state_dict(torch.load(FORMAT_1 / "met_lstm.pt")["model"])
        return built

    built = trained("as_long")
    lengths = batch_of(built.task, range(77))["net_input"]["src_lengths"] - 1
    assert list(map(len, outputs(built, range(77), beam=beam))) == lengths.tolist()
    for output in outputs(trained("no_triples"), range(77), beam=beam):
        assert not re.search(r"\b(\S+) \1 \1\b", " ".join(output))
    with pytest.raises(SystemExit, match=r"mine\.py, line 3: IndexError"):
        outputs(trained("broken"), beam=beam)


@pytest.mark.parametrize("beam", [1, 2])
@pytest.mark.parametrize("name", ["t5", "bart", "gpt2"])
def test_a_rule_forbids_whole_words_to_a_model_that_writes_subwords(rules, saved, name, beam):
    def written(flags):
        built = build("--arch pretrained --pretrained", saved[name], flags)
        wanted = built.task.subwords.target(["RUN", "LEFT", "LOOK"])
        forward = built.model.decoder.forward

        def insistent(previous, **inputs):
            logits, extra = forward(previous, **inputs)
            logits[:, :, wanted[min(previous.size(1), len(wanted)) - 1]] = 100
            return logits, extra

        built.model.decoder.forward = insistent
        sources = PreparedFolder(TINY).lines("train", "src")
        rows = sources.index("jump left"), sources.index("walk twice")
        return [outputs(built, [row], beam=beam)[0] for row in rows]

    assert written("") == [["RUN", "LEFT", "LOOK"]] * 2
    ruled, free = written("--met-decoder no_left")
    assert ruled[0].startswith("RUN") and "LEFT" not in ruled
    assert free == ["RUN", "LEFT", "LOOK"]
