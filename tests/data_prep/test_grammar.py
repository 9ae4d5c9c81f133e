import random

import pytest

from data_prep.analysis.classes import induce_classes
from data_prep.augmenters import AUGMENTERS
from data_prep.augmenters.grammar.estimation import Grammar
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from tests.data_prep.building import request_for
from tests.data_prep.scan_rules import interpret
from tests.helpers import environment, files_in, run

# A language unlike SCAN: functions come first, one wraps its output, and `nu` is recursive.
NOUNS = {"ka": "red", "lo": "blue", "mi": "green", "su": "grey", "te": "pink", "vo": "teal"}


def meaning(words):
    """Reads one expression off the end of the reversed `words`; fails outside the language."""
    word = words.pop()
    if word in NOUNS:
        return [NOUNS[word]]
    first = meaning(words)
    if word == "dex":
        return [*first, "x2"]
    if word == "tri":
        return ["<", *first, *first, *first, ">"]
    second = meaning(words)
    return {"wug": [*first, *second, *first], "nu": [*second, "then", *first]}[word]


def made_up_pairs(count):
    rng, nouns = random.Random(0), list(NOUNS)

    def clause():
        a, b = rng.sample(nouns, 2)
        return rng.choice([[], ["tri"]]) + rng.choice([[a], ["dex", a], ["wug", a, b]])

    sources = []
    for _ in range(count):
        sources.append([w for _ in range(rng.randint(0, 2)) for w in ("nu", *clause())] + clause())
    return [Pair(tuple(source), tuple(meaning(source[::-1]))) for source in sources]


def holds(pair, phrase):
    return phrase in " ".join(pair.source)


def sampled(pairs, copies=1):
    classes, rng = induce_classes(pair.source for pair in pairs), random.Random(1)
    request = request_for("grammar", pairs, rng, classes=classes)
    augmented = AUGMENTERS["grammar"].apply(request, copies=copies)
    assert augmented.pairs[: len(pairs)] == pairs
    return augmented.pairs[len(pairs) :], augmented


def test_a_grammar_that_misses_one_pair_in_many_does_not_claim_them_all():
    grammar = Grammar(parser=None, counts={}, supports={}, derived=24_154 / 24_155)
    assert "derives 99.99% " in next(grammar.lines())


def test_a_made_up_language_gets_right_pairs_that_are_new_deeper_and_longer():
    training = [pair for pair in made_up_pairs(2000) if not holds(pair, "tri wug")]
    new, augmented = sampled(training)
    assert augmented.facts["derived_percent"] == 100
    assert any(
        line.endswith("nu [1] [2] -> [2] then [1]") for line in augmented.files["grammar.txt"]
    )
    for pair in new:
        words = list(pair.source[::-1])
        assert (tuple(meaning(words)), words) == (pair.target, [])
    assert {pair.source for pair in new}.isdisjoint(pair.source for pair in training)
    assert sum(holds(pair, "tri wug") for pair in new) > 10
    assert max(pair.source.count("nu") for pair in new) > 5
    assert max(len(p.target) for p in new) > 1.5 * max(len(p.target) for p in training)


def test_sampled_scan_commands_are_right_and_hold_the_held_out_combination():
    corpus = BENCHMARKS["scan/around_twice"].load()
    commands = {pair.source for pair in corpus.train + corpus.test}
    new, _ = sampled(random.Random(0).sample(corpus.train, 3000))
    real = [pair for pair in new if pair.source in commands]
    assert len(real) > len(new) / 2
    assert all(pair.target == interpret(pair.source) for pair in real)
    assert sum(holds(pair, "around left twice") for pair in real) > 50


def test_an_ambiguous_source_is_not_sampled():
    def pair(a, b, c, left_first):
        inner = [b, a, c] if left_first else [a, c, b]
        return Pair((a, "of", b, "and", c), tuple(map(NOUNS.get, inner)))

    rng = random.Random(0)
    triples = [rng.sample(list(NOUNS), 3) for _ in range(60)]
    training = [pair(*triple, left_first=row % 2) for row, triple in enumerate(triples)]
    training += [Pair((a, "by", b, c), (NOUNS[c], NOUNS[b], NOUNS[a])) for a, b, c in triples]
    new, _ = sampled(training)
    assert any(holds(pair, "by") for pair in new)
    assert ("of", "and") not in {p.source[1::2] for p in new if len(set(p.source)) == 5}


def test_rows_without_a_grammar_are_left_out_and_only_all_such_are_refused():
    idioms = [Pair.of(f"idiom number{n} here", f"a b c{n % 7} d{n % 11}") for n in range(400)]
    with pytest.raises(InputError, match="no grammar to sample from: none differs"):
        sampled(idioms)
    new, augmented = sampled(made_up_pairs(300) + idioms)
    assert 25 < augmented.facts["derived_percent"] < 50
    assert len(new) > 200
    assert all(tuple(meaning(list(pair.source[::-1]))) == pair.target for pair in new)


@pytest.mark.end_to_end
def test_the_folder_holds_the_grammar_and_is_the_same_in_any_process(warm, tmp_path):
    rows = (f"{' '.join(p.source)}\t{' '.join(p.target)}\n" for p in made_up_pairs(300))
    (tmp_path / "a.tsv").write_text("source\ttarget\n" + "".join(rows))
    for seed in "12":
        command = f"met prepare --train a.tsv --test a.tsv --augment grammar+concat --out {seed}"
        done = run(command, cwd=tmp_path, env=environment(PYTHONHASHSEED=seed))
    assert "grammar.txt derives" in done.stdout
    assert "dex [1] -> [1] x2" in (tmp_path / "1/grammar.txt").read_text()
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2")


def test_a_grammar_that_is_unsure_of_most_samples_is_refused():
    rng = random.Random(0)
    rows = [rng.sample(list(NOUNS), 4) for _ in range(40)]
    training = [
        Pair((a, "of", b, c, d), tuple(map(NOUNS.get, order)))
        for a, b, c, d in rows
        for order in ([a, b, c, d], [b, a, c, d])
    ]
    with pytest.raises(InputError, match=r"gives \d+% of its samples several targets"):
        sampled(training, copies=5)
