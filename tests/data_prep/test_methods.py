"""The lexicon, classes, augmenters, negatives, neighbours and audit, without a benchmark."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from data_prep.analysis.classes import induce_classes, members_by_class
from data_prep.analysis.lexicon import within_frequency_limits
from data_prep.augmenters import AUGMENTERS
from data_prep.augmenters.artificial import find_clauses
from data_prep.base.pairs import Pair, source_words, target_words
from data_prep.formats import TARGET_FORMATS
from data_prep.readers import read_pairs
from data_prep.sampling import neighbours
from tests.data_prep.building import induce_lexicon, request_for


def pairs(*rows):
    return [Pair.of(*row.split(">")) for row in rows]


def test_forms_of_a_word_share_a_target_unless_one_is_also_necessary():
    rows = pairs("sing a>SING", "sang b>SING", "hop a>HOP", "hop b loudly>HOP")
    assert induce_lexicon(rows) == {"sing": "SING", "sang": "SING", "hop": "HOP"}


def test_more_than_three_words_for_a_target_are_no_primitives():
    assert len(induce_lexicon(pairs("a>X", "b>X", "c>X"))) == 3
    assert induce_lexicon(pairs("a>X", "b>X", "c>X", "d>X")) == {}


def test_an_identical_string_settles_a_tie():
    assert induce_lexicon(pairs("rose>rose flower", "tulip>T1 T2")) == {"rose": "rose"}


def test_both_frequency_limits():
    rows = pairs("a b c>A", "a b>A", "a>A", "a>A")
    assert list(within_frequency_limits(dict.fromkeys("abc", "A"), rows, 0.5, 2)) == ["b"]


def test_clustering_finds_the_parts_of_speech_of_a_sparse_language():
    rng = random.Random(0)
    sizes = {"det": 4, "adj": 40, "noun": 80, "verb": 60}

    def sentence():
        kinds = ["det", *["adj"] * rng.randint(0, 1), "noun", "verb", "det", "noun"]
        return tuple(f"{kind}_{rng.randrange(sizes[kind])}" for kind in kinds)

    groups = members_by_class(induce_classes(sentence() for _ in range(1500))).values()
    assert all(len({word.split("_")[0] for word in group}) == 1 for group in groups)
    assert len(groups) < 15


def test_classes_are_sensible_on_real_english(public_data):
    train = read_pairs(public_data / "tatoeba_en_zh/train.tsv").pairs
    classes = induce_classes(pair.source for pair in train)
    assert max(Counter(classes.values()).values()) < 0.15 * len(classes)
    alike = [("my", "your"), ("in", "on"), ("he", "she"), ("should", "must"), ("book", "car")]
    assert all(classes[first] == classes[second] for first, second in alike)
    assert len({classes[first] for first, _ in alike}) == len(alike)


# The words look like fresh names, to provoke collisions.
LEXICON = {"a": "A", "a1": "A1", "b": "B", "bs": "B", "a_like1": "A_LIKE1"}
WORD_LISTS = st.lists(st.sampled_from([*LEXICON, "of", "a11", "a_1"]), min_size=1, max_size=6)


@given(st.lists(WORD_LISTS, min_size=1, max_size=5), st.integers(1, 12), st.integers(0, 9))
@pytest.mark.parametrize("name", ["prim2primx", "artificial"])
def test_undoing_an_augmentation_gives_the_original(name, sentences, variants, seed):
    for words in sentences:
        original = Pair(tuple(words), tuple(LEXICON.get(word, "X") for word in reversed(words)))
        known = {*LEXICON, *LEXICON.values()} | source_words([original]) | target_words([original])
        classes, rng = dict.fromkeys(LEXICON, "noun"), random.Random(seed)
        request = request_for(name, [original], rng, LEXICON, classes, taken=set(known))
        outcome = AUGMENTERS[name].apply(request, variants=variants, copies=4)
        augmented, origins = outcome.pairs, outcome.origins
        assert known.isdisjoint(origins)
        for pair in augmented:
            for new, old in zip(pair[:2], original[:2], strict=True):
                # One word to one word, everywhere at once, and never to another original.
                assert len(set(new)) == len(set(old)) == len(set(zip(new, old, strict=True)))
                assert all(n == o or n not in known for n, o in zip(new, old, strict=True))
            # The two sides change together.
            for word, token in zip(pair.source, reversed(pair.target), strict=True):
                assert (word in known) == (token in known)
            if name == "prim2primx":
                assert tuple(origins.get(word, word) for word in pair.source) == original.source


def test_a_row_has_clauses_only_where_its_tokens_belong_to_them_in_one_way():
    parts = pairs("a > A", "b > B", "a again > A A")
    forward, back, *others = pairs(
        "a then b > A B", "a since b > B A", "a then a again > A A A", "b or a > A"
    )
    found = find_clauses([*parts, forward, back, *others])
    assert {pair: (each.link, each.swapped) for pair, each in found.items()} == {
        forward: ("then", False),
        back: ("since", True),
    }


@pytest.mark.parametrize(
    "accident",
    [
        # `since` has scope over both of the last words.
        "b since a a > A A B",
        # It is `a then b` since `a`, but `a` then `b since a` gives the same tokens.
        "a then b since a > A A B",
    ],
)
def test_tokens_that_match_by_accident_make_no_clauses(accident):
    rows = pairs("a > A", "b > B", "b since a > A B", "b then a > B A", accident)
    assert list(find_clauses(rows)) == rows[2:4]


def test_neighbours_are_the_nearest_other_sources_and_are_found_once(monkeypatch):
    rng = random.Random(0)
    drawn = (tuple(rng.choices([4, 5, 300, 55_296], k=rng.randint(1, 8))) for _ in range(200))
    sources = list(dict.fromkeys(drawn))
    nearest = neighbours.cached_nearest_sources(sources, 5)
    for source, rows in zip(sources, nearest, strict=True):
        distances = sorted(Levenshtein.distance(source, other) for other in sources)
        assert [Levenshtein.distance(source, sources[row]) for row in rows] == distances[1:6]
        assert len(set(rows)) == 5
    monkeypatch.setattr(neighbours, "nearest_sources", None)
    assert np.array_equal(neighbours.cached_nearest_sources(sources, 5), nearest)


@given(st.text("ab_1(),.' é$", min_size=1))
def test_splitting_at_punctuation_is_reversible(text):
    encode, decode = TARGET_FORMATS["punctuation"][:2]
    assert decode(encode(tuple(text.split())), ()) == tuple(text.split())


def test_words_come_out_of_their_brackets_unmarked():
    tokens = TARGET_FORMATS["punctuation"].encode(("answer(loc_2(new", "york))"))
    assert [token for token in tokens if "\uffed" not in token] == [
        "answer",
        "loc_2",
        "new",
        "york",
    ]
