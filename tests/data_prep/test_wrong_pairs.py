"""The share of wrong pairs that each recombining augmenter adds. docs/ quotes what -s prints."""

import random
from itertools import pairwise, product

import pytest

from data_prep.analysis.corpus import Analysis
from data_prep.analysis.counts import Counts
from data_prep.analysis.lexicon import primitives_of, without_guesses
from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.downloads import PublicFile
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.data_prep import judges, oracles

AUGMENTERS = ["spans", "lexsym", "grammar"]


def added(augment, checked=True, copies=2, **data):
    options = {"augment": augment, "copies": copies}
    options |= {} if checked else {f"{augment}.checked": False}
    dataset = build_dataset(PrepareOptions.of(data | options))
    return list(set(dataset.subsets["train"]) - set(dataset.training.given)), dataset.notes


def percent_wrong(is_wrong, augment, **options):
    pairs, _ = added(augment, **options)
    share = 100 * sum(map(is_wrong, pairs)) / len(pairs)
    print(f"{augment} {options}: {share:.1f}% of {len(pairs):,}")
    return share


def as_files(pairs, folder):
    lines = (f"{' '.join(pair.source)}\t{' '.join(pair.target)}\n" for pair in pairs)
    (path := folder / "pairs.tsv").write_text("source\ttarget\n" + "".join(lines))
    return {"train": path, "test": path}


def everything(name):
    corpus = BENCHMARKS[name].load()
    return corpus.train + corpus.valid + corpus.test


@pytest.mark.parametrize(("count", "seed"), [(200, 1), (400, 2)])
@pytest.mark.parametrize("augment", AUGMENTERS)
def test_on_a_generated_language(augment, count, seed, tmp_path):
    files = as_files(oracles.generated_pairs(count, seed), tmp_path)
    is_wrong = oracles.is_wrong_in_the_generated_language
    assert percent_wrong(is_wrong, augment, **files) <= 5
    assert percent_wrong(is_wrong, augment, checked=False, **files) > 10


@pytest.mark.parametrize("augment", AUGMENTERS)
def test_on_geoquery(augment, public_data):
    is_wrong = oracles.GeoTypes(public_data / "geoquery/geography-db.txt").is_wrong
    assert sum(map(is_wrong, everything("geoquery/query"))) <= 1
    assert percent_wrong(is_wrong, augment, benchmark="geoquery/query") <= 5


@pytest.mark.parametrize("judge", [judges.Overnight, judges.Pizza, judges.Tense])
def test_on_other_public_data(judge, public_data, tmp_path):
    judge = judge(public_data)
    real = judge.train + judge.test
    assert sum(map(judge.is_wrong, real)) <= 0.02 * len(real)
    assert judge.is_wrong(Pair(real[0].source, real[2].target))
    new, _ = added("spans", copies=10, **as_files(judge.train, tmp_path))
    assert len(new) >= 2 * len(judge.train)
    assert sum(map(judge.is_wrong, new)) <= 0.05 * len(new)


@pytest.mark.parametrize("augment", ["spans", "lexsym"])
def test_a_verb_agrees_with_its_subject(augment, tmp_path):
    def pair(subject, verb, thing, tense):
        ending = "ed" if tense == "THEN" else "" if subject.endswith("s") else "s"
        return Pair.of(f"{subject} {verb}ed {thing} {tense}", f"{subject} {verb}{ending} {thing}")

    nouns = ["cat", "cats", "elk", "elks", "bee", "bees", "ant", "ants"]
    choices = product(nouns, ["kick", "want", "call"], nouns, ["THEN", "NOW"])
    language = [pair(*choice) for choice in choices]
    files = as_files(random.Random(0).sample(language, 120), tmp_path)
    assert set(added(augment, **files)[0]) <= set(language)
    assert not set(added(augment, checked=False, **files)[0]) <= set(language)


def test_the_check_allows_what_slog_holds_out(public_data):
    benchmark = BENCHMARKS["slog"]
    corpus, encode = benchmark.load(), benchmark.target_formats["tree"].encode
    train, test = (
        [Pair(p.source, encode(p.target)) for p in s] for s in (corpus.train, corpus.test)
    )
    analysis = Analysis(train[::3], rule="alignment")
    known = [pair for pair in test[::20] if analysis.counts.words.keys() >= set(pair.source)]
    assert sum(map(analysis.supports, known)) > 0.9 * len(known)


def test_even_draws_need_the_check(public_data):
    is_wrong = oracles.GeoTypes(public_data / "geoquery/geography-db.txt").is_wrong
    data = {"benchmark": "geoquery/query", "spans.even": 0.7}
    unchecked = percent_wrong(is_wrong, "spans", checked=False, **data)
    assert percent_wrong(is_wrong, "spans", **data) < unchecked / 5


def test_on_sql(public_data):
    data = {"benchmark": "scholar/query"}
    is_wrong = oracles.SqlTypes(everything("scholar/query")).is_wrong
    assert percent_wrong(is_wrong, "spans", checked=False, **data) > 50
    assert percent_wrong(is_wrong, "spans", **data) <= 5
    assert percent_wrong(is_wrong, "lexsym", **data) <= 5
    assert "pairs that training does not support" in added("spans", **data)[1][0]
    with pytest.raises(InputError, match="no grammar"):
        added("grammar", **data)


def test_a_noun_changes_with_its_repeat(public_data, tmp_path):
    pairs = [pair for pair in BENCHMARKS["slog"].load().train if "that" in pair.source][:2_500]
    nouns = {word for pair in pairs for before, word in pairwise(pair.source) if before == "the"}
    new, _ = added("spans", checked=False, copies=1, **as_files(pairs, tmp_path))
    assert all(nouns.intersection(pair.target) <= set(pair.source) for pair in new)


def test_a_name_of_several_words_moves_whole(tmp_path):
    new, _ = added("lexsym", **as_files(oracles.generated_pairs(200, 1), tmp_path))
    assert any("york" in pair.source for pair in new)
    assert all(("new" in pair.source) == ("york" in pair.target) for pair in new)


def test_the_lexicon_does_not_guess_and_a_mark_or_a_role_is_no_primitive():
    texts = [
        ("jump", "JUMP"),
        ("the cat sighed", "* cat sigh"),
        ("the cat dripped on", "* cat SWEAT"),
        ("give to cat", "give recipient cat"),
        ("give cat", "give recipient cat"),
        ("pass to cat", "pass recipient cat"),
    ]
    pairs = [Pair.of(*text) for text in texts]
    sure = {"jump": "JUMP", "sighed": "sigh", "cat": "cat"}
    hints = {"the": "*", "to": "recipient"}
    assert without_guesses(sure | hints | {"dripped": "SWEAT"}, Counts(pairs)) == sure | hints
    assert primitives_of(sure | hints, Counts(pairs)) == sure


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("atis/query", (4_812, 121, 347)),
        ("atis/question", (4_347, 486, 447)),
        ("scholar/query", (408, 94, 315)),
        ("scholar/question", (499, 100, 218)),
        ("recogs/positional", (27_227, 0, 21_000)),
    ],
)
def test_a_benchmark_has_its_published_sizes(name, counts, public_data):
    corpus = BENCHMARKS[name].load()
    assert (len(corpus.train), len(corpus.valid or []), len(corpus.test)) == counts


def test_a_file_is_checked_by_its_git_id(public_data):
    def fetch(digest):
        return PublicFile("recogs/recogs_v2/dev.tsv", f"git:{digest}", "").fetch()

    assert fetch("7917de48c9a1ab6bdc223cf96be635cded0fd053").is_file()
    with pytest.raises(InputError, match="not the published file"):
        fetch("0" * 40)
