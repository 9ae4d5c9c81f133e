import random

import pytest

from data_prep.analysis.classes import induce_classes, members_by_class
from data_prep.base.pairs import hash_pairs
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.geoquery import all_anonymised_pairs
from data_prep.preparation.checks import suggestions
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset


@pytest.fixture(scope="module")
def anonymised(public_data):
    return all_anonymised_pairs()


def test_the_anonymised_pairs_are_the_known_ones(anonymised):
    expected = "becb96d13986ee8e8953cda1927ba930ba7dab0c5e4979fbc02950c5fe25bd9b"
    assert hash_pairs(anonymised) == expected


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("question", (513, 57, 256)),
        ("query", (519, 54, 253)),
        ("standard", (600, 0, 280)),
        ("template2", (439, 110, 331)),
        ("tmcd3", (440, 110, 330)),
    ],
)
def test_sizes(public_data, name, sizes):
    corpus = BENCHMARKS[f"geoquery/{name}"].load()
    assert (len(corpus.train), len(corpus.valid or ()), len(corpus.test)) == sizes
    assert not any(token.endswith(",") and token != "," for p in corpus.train for token in p.target)


def test_geoquerys_lexicon_has_its_common_words(public_data):
    lexicon = build_dataset(PrepareOptions(benchmark="geoquery/query")).training.analysis.lexicon
    assert all(lexicon[word] == word for word in ("state", "river", "city", "texas"))
    assert (lexicon["rivers"], lexicon["population"]) == ("river", "population_1")


def test_as_ones_own_files_it_gets_aligned_words_and_a_suggestion(public_data):
    folder = public_data / "geoquery/query"
    files = {"train": folder / "src.train", "train_target": folder / "tgt.train"}
    options = PrepareOptions(**files, test=folder / "src.val", test_target=folder / "tgt.val")
    (suggestion,) = suggestions(options, dataset := build_dataset(options))
    assert (
        dataset.training.analysis.lexicon_rule == "alignment"
        and "--split-punctuation" in suggestion
    )
    options = options.model_copy(update={"split_punctuation": True})
    assert not list(suggestions(options, build_dataset(options)))


@pytest.mark.parametrize(("words", "longest"), [(8, 2), (8, 3), (8, 6), (30, 5)])
def test_freely_interchangeable_words_get_classes_from_200_rows(words, longest):
    rng, vocabulary = random.Random(0), [f"w{number}" for number in range(words)]
    rows = [tuple(rng.choices(vocabulary, k=rng.randint(2, longest))) for _ in range(200)]
    groups = members_by_class(induce_classes(rows)).values()
    assert sum(len(group) for group in groups if len(group) > 1) >= 0.75 * words
