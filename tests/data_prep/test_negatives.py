"""MET's negatives, judged by oracles that know which sources mean the same."""

import random
import re
from collections import Counter
from itertools import product

import pytest

from data_prep.analysis.classes import induce_classes
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.audit import audit_leaks
from data_prep.sampling.edits import EDITS
from data_prep.sampling.negatives import NEGATIVE, NegativeSampler, generator

ALL_EDITS = ",".join(EDITS)
CLASSES = {"a": "x", "b": "x", "c": "x", "of": "y"}


def sampler_of(train, classes=None, rule="evidence", edits="substitute"):
    classes = classes or induce_classes(pair.source for pair in train)
    return NegativeSampler([pair[:2] for pair in train], lambda: classes, rule, edits)


def drawn(train, *arguments):
    """Each pair's negative in the first epoch."""
    sampler = sampler_of(train, *arguments)
    return [sampler.draw(*p[:2], generator(NEGATIVE, 1, 1, row)) for row, p in enumerate(train)]


def by_the_papers_rule(source, edits="substitute", known=()):
    sampler = sampler_of([Pair.of(text, "Y") for text in known], CLASSES, "classes", edits)
    rng = random.Random(0)
    negatives = (sampler.draw(tuple(source.split()), ("Y",), rng) for _ in range(2000))
    return Counter(negative and " ".join(negative) for negative in negatives)


def test_substitution_is_uniform_over_positions_that_have_an_alternative():
    found = by_the_papers_rule("a of b", known=["c of b"])
    assert found.keys() == {"b of b", "a of a", "a of c", None}
    assert list(found.values()) == pytest.approx([500] * 4, rel=0.15)


def test_insertion_and_deletion():
    assert by_the_papers_rule("a of", "delete").keys() == {"a", "of"}
    assert by_the_papers_rule("a", "delete").keys() == {None}
    inserted = {f"a {word}" for word in CLASSES} | {f"{word} a" for word in CLASSES}
    assert by_the_papers_rule("a", "insert,delete").keys() == inserted


def test_other_punctuation_does_not_hide_a_leak():
    given, added = [Pair.of("boil the egg.", "E")], [Pair.of("boil the carrot,", "C")]
    test = [Pair.of("boil the carrot.", "C"), Pair.of("boil the leek.", "L")]
    audit = audit_leaks(given, given + added, test, {})
    assert (audit["in_unaugmented_training"], audit["in_training"]) == (0, 1)


def test_the_audit_counts_what_the_papers_rule_reaches():
    train = [Pair.of("a of b", "Y"), Pair.of("c", "Y")]
    sources = [words for n in range(1, 5) for words in product([*CLASSES, "new"], repeat=n)]
    audit = audit_leaks(train[:1], train, [Pair(words, ("Y",)) for words in sources], CLASSES)
    assert (audit["in_unaugmented_training"], audit["in_training"]) == (1, 2)
    for key, edits in (("substitution", "substitute"), ("any_edit", ALL_EDITS)):
        reached = by_the_papers_rule("a of b", edits) + by_the_papers_rule("c", edits)
        assert audit[f"reachable_by_{key}"] == len(reached)


# A language with synonyms, fillers, and words that have no token of their own.
VERBS = {"GO": ["go", "move", "travel"], "TAKE": ["take", "grab"], "DROP": ["drop", "release"]}
SIZES = {"BIG": ["big", "large", "huge"], "SMALL": ["small", "tiny"]}
NOUNS = {f"N{n}": [f"noun{n}{letter}" for letter in "abc"[: 1 + n % 3]] for n in range(12)}
TOKENS = {word: token for token, words in (VERBS | SIZES | NOUNS).items() for word in words}
REPEATS = {"once": 1, "twice": 2, "doubly": 2, "thrice": 3}
FILLERS = [["please", "kindly", "now"], ["the", "a", "that"]]


def meaning(source):
    repeats = [REPEATS[word] for word in source if word in REPEATS]
    return tuple(TOKENS[word] for word in source if word in TOKENS) * max(repeats, default=1)


def generated(rows, seed):
    rng = random.Random(seed)

    def word(table):
        # Some meanings, and some synonyms, are far rarer than others.
        options = rng.choices(list(table.values()), [1 / n for n in range(1, len(table) + 1)])[0]
        return rng.choices(options, [4**-n for n in range(len(options))])[0]

    def source():
        please, the = map(rng.choice, FILLERS)
        words = [please, word(VERBS), the, word(SIZES), word(NOUNS), rng.choice(list(REPEATS))]
        return tuple(w for at, w in enumerate(words) if at not in (0, 3) or rng.random() < 0.6)

    return [Pair(words, meaning(words)) for words in (source() for _ in range(rows))]


def shares(train, negatives, is_false):
    """Of the pairs, those with a negative; and of those, the false ones."""
    false = [is_false(pair, each) for pair, each in zip(train, negatives, strict=True) if each]
    return len(false) / len(train), sum(false) / len(false)


def keeps_the_meaning(pair, negative):
    return meaning(negative) == pair.target


@pytest.mark.parametrize("edits", ["substitute", ALL_EDITS])
@pytest.mark.parametrize(("rows", "seed"), [(100, 1), (300, 2), (3000, 3)])
def test_synonyms_and_fillers_make_no_false_negatives(rows, seed, edits):
    train = generated(rows, seed)
    covered, false = shares(train, drawn(train, None, "evidence", edits), keeps_the_meaning)
    assert covered >= 0.98 and false <= 0.002
    assert shares(train, drawn(train, None, "classes", edits), keeps_the_meaning)[1] > 0.1


def test_minimal_pairs_show_what_a_word_without_a_token_does():
    train = generated(3000, 4)
    swaps = {
        frozenset(set(pair.source) ^ set(negative))
        for pair, negative in zip(train, drawn(train), strict=True)
        if negative
    }
    assert {"twice", "thrice"} in swaps and {"twice", "doubly"} not in swaps


def test_a_rare_word_is_swapped_in_only_if_its_target_looks_like_its_classes():
    nouns = "cat", "dog", "hen"
    train = [Pair.of(f"{a} sees {b}", f"see ( {a} , {b} )") for a, b in product(nouns, nouns)]
    train += [Pair.of(noun, f"lambda . {noun}") for noun in (*nouns, "shark")]
    train += [Pair.of("Ann", "Ann"), Pair.of("cat sees owl", "see ( cat , owl )")]
    classes = dict.fromkeys([*nouns, "shark", "Ann"], "noun")
    negatives = filter(None, drawn(train * 20, classes))
    words = {word for negative in negatives for word in negative}
    assert "shark" in words and "Ann" not in words


def lemmas(train):
    """A logical form gives a word's place: `eat . agent ( x _ 2 , ...` or `cat ( x _ 1 )`."""
    found = {"who": "?", "what": "?"}
    for source, target, _ in train:
        form = r"(?:^|; |AND |\* )(\w+) (?:\. \w+ )?\( x _ (\d+)"
        for lemma, at in re.findall(form, " ".join(target)):
            found[source[int(at)].lower()] = lemma
    return found


@pytest.mark.parametrize("name", ["cogs", "slog"])
def test_cogs_and_slog_get_no_false_negatives(public_data, tagger, name):
    whole = BENCHMARKS[name].load().train
    # A fifth, for speed, with every word that is seen alone.
    train = [pair for row, pair in enumerate(whole) if row % 5 == 0 or len(pair.source) == 1]
    classes, lemma = BENCHMARKS[name].word_classes([pair.source for pair in train]), lemmas(train)

    def is_false(pair, negative):
        first, second = ([lemma.get(w.lower(), w.lower()) for w in s] for s in (pair[0], negative))
        return first == second

    negatives = drawn(train, classes)
    covered, false = shares(train, negatives, is_false)
    assert covered >= 0.98 and false <= 0.002
    assert shares(train, drawn(train, classes, "classes"), is_false)[1] > 0.05
    if name == "cogs":  # The tagger calls her a common noun.
        assert not any("Paula" in negative for negative in negatives if negative)


@pytest.mark.parametrize(("name", "edits"), [("toy", ALL_EDITS), ("scan/jump", "substitute")])
def test_without_synonyms_both_rules_draw_nearly_the_same(request, name, edits):
    if name != "toy":
        request.getfixturevalue("public_data")
    train = BENCHMARKS[name].load().train
    classes = BENCHMARKS[name].word_classes([pair.source for pair in train])
    ours, papers = (drawn(train, classes, rule, edits) for rule in ("evidence", "classes"))
    assert sum(a == b for a, b in zip(ours, papers, strict=True)) > 0.95 * len(train)


def test_few_negatives_get_a_warning_and_none_a_refusal():
    fillers = [Pair.of(f"{word} w{n}", f"T{n}") for word in ("a", "b") for n in range(100)]
    classes = dict.fromkeys(["a", "b", "left", "right"], "x")
    with pytest.raises(InputError, match="evidence finds no negative"):
        sampler_of(fillers, classes).check()
    sides = [Pair.of(side, side.upper()) for side in ("left", "right")]
    assert "only 1.0% of the training pairs" in sampler_of(fillers + sides, classes).check().text
    assert sampler_of(sides, classes).check() is None
