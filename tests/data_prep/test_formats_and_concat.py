from collections import Counter
from dataclasses import replace
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.augmenters import AUGMENTERS
from data_prep.base.errors import InputError
from data_prep.base.matching import is_match
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.cogs.forms import FORMATS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.data_prep.building import request_for

HOPE = Pair.of(
    "Ada hoped that the owl on a log tried to sing .",
    "* owl ( x _ 4 ) ; hope . agent ( x _ 1 , Ada ) AND hope . ccomp ( x _ 1 , x _ 8 ) AND "
    "owl . nmod . on ( x _ 4 , x _ 7 ) AND log ( x _ 7 ) AND try . agent ( x _ 8 , x _ 4 ) AND "
    "try . xcomp ( x _ 8 , x _ 10 ) AND sing . agent ( x _ 10 , x _ 4 )",
)
ENCODED = {
    "short": "* owl 4 hope agent 1 Ada hope ccomp 1 8 owl nmod on 4 7 log 7 try agent 8 4 "
    "try xcomp 8 10 sing agent 10 4",
    "tree": "hope ( agent Ada ccomp try ( agent * owl ( on log ) xcomp sing ) )",
    "flat": "Ada hope agent ccomp * owl on log try agent xcomp sing",
}


@pytest.mark.parametrize("name", ENCODED)
def test_a_format_and_its_way_back(name):
    encoded = FORMATS[name].encode(HOPE.target)
    assert " ".join(encoded) == ENCODED[name]
    assert FORMATS[name].decode(encoded, HOPE.source) == HOPE.target


@pytest.mark.parametrize("name", ENCODED)
def test_cogs_targets_come_back(name, public_data):
    encode, decode = FORMATS[name][:2]
    corpus = BENCHMARKS["cogs"].load()
    for pair in (corpus.train + corpus.test)[::4]:
        assert decode(encode(pair.target), pair.source) == pair.target


@given(st.data())
@pytest.mark.parametrize("name", ENCODED)
def test_a_damaged_output_is_never_repaired(name, data):
    right = ENCODED[name].split()
    start = data.draw(st.integers(0, len(right)))
    added = data.draw(st.lists(st.sampled_from([*right, "LAMBDA", "x", "AND"]), max_size=3))
    output = right[:start] + added + right[start + data.draw(st.integers(0, len(right))) :]
    restored = FORMATS[name].decode(tuple(output), HOPE.source)
    assert is_match(" ".join(restored), " ".join(HOPE.target)) == (output == right)


def test_joined_logical_forms_point_at_their_words():
    first = Pair.of("A cat ran .", "cat ( x _ 1 ) AND run . agent ( x _ 2 , x _ 1 )")
    second = Pair.of("The owl sang .", "* owl ( x _ 1 ) ; sing . agent ( x _ 2 , x _ 1 )")
    assert " ".join(FORMATS["plain"].join([first, second])) == (
        "* owl ( x _ 5 ) ; cat ( x _ 1 ) AND run . agent ( x _ 2 , x _ 1 ) AND "
        "sing . agent ( x _ 6 , x _ 5 )"
    )


def test_concat_keeps_the_rows_and_joins_them_in_order():
    pairs = [Pair((f"w{n}", "."), (f"W{n}",)) for n in range(200)]
    request = request_for("concat", pairs)
    rows = AUGMENTERS["concat"].apply(request, copies=2).pairs
    assert rows[:200] == pairs
    assert {len(row.target) for row in rows[200:]} == {2, 3}
    assert all(tuple(map(str.upper, row.source[::2])) == row.target for row in rows)
    assert max(Counter(token for row in rows for token in row.target).values()) == 3


def test_oversample_repeats_only_the_rows_of_rare_words():
    common, rare = [Pair.of("a b", "1"), Pair.of("b a", "2")] * 3, Pair.of("a c c", "3")
    request = request_for("oversample", [*common, rare])
    assert AUGMENTERS["oversample"].apply(request, copies=5).pairs == common + [rare] * 5
    request.pairs = common
    with pytest.raises(InputError, match="nothing to repeat: each word is in 5 pairs or more"):
        AUGMENTERS["oversample"].apply(request, copies=5)


def test_concat_shows_cogs_its_long_indices_and_no_test_input(public_data, monkeypatch):
    # Classes play no part, and tagging is slow.
    monkeypatch.setitem(
        BENCHMARKS,
        "cogs",
        replace(BENCHMARKS["cogs"], word_classes=lambda s: dict.fromkeys(chain(*s), "any")),
    )
    options = PrepareOptions(
        benchmark="cogs", augment="prim2primx+concat", target_format="short", copies=1
    )
    subsets = build_dataset(options).subsets
    assert {str(index) for index in range(1, 60)} <= {t for p in subsets["train"] for t in p.target}
    assert {p.source for p in subsets["train"]}.isdisjoint(
        p.source for p in subsets["valid"] if p.case.endswith("recursion")
    )
    for source, target, _ in subsets["train"][-500:]:
        for at in (at for at, token in enumerate(target) if token == "*"):
            assert source[int(target[at + 2])] == target[at + 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target_format": "tree"}, "unknown target format for toy 'tree'"),
        ({"augment": "concat", "variants": 3}, "--variants needs --augment artificial or"),
        ({"augment": "concat+grammar"}, "grammar must come first"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        PrepareOptions(benchmark="toy", **options)
