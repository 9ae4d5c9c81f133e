import json
import random

import pytest

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair, hash_pairs
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.geoquery import all_anonymised_pairs
from data_prep.build.doubts import suggestions
from data_prep.build.options import PrepareOptions
from data_prep.build.pipeline import build_dataset
from data_prep.readers import read_pairs
from data_prep.splitting import divergences, split_pairs
from data_prep.splitting.structure import Structure, divergence
from data_prep.words.classes import induce_classes, members_by_class
from tests.helpers import run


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
    lexicon = build_dataset(PrepareOptions(benchmark="geoquery/query")).lexicon
    assert all(lexicon[word] == word for word in ("state", "river", "city", "texas"))
    assert (lexicon["rivers"], lexicon["population"]) == ("river", "population_1")


def test_as_ones_own_files_it_gets_two_suggestions(public_data):
    folder = public_data / "geoquery/query"
    files = {"train": folder / "src.train", "train_target": folder / "tgt.train"}
    options = PrepareOptions(**files, test=folder / "src.val", test_target=folder / "tgt.val")
    first, second = suggestions(options, build_dataset(options))
    assert "--lexicon-rule alignment" in first
    assert "--split-punctuation" in second
    options = options.model_copy(update={"lexicon_rule": "alignment", "split_punctuation": True})
    assert not list(suggestions(options, build_dataset(options)))


@pytest.mark.parametrize(("words", "longest"), [(8, 2), (8, 3), (8, 6), (30, 5)])
def test_freely_interchangeable_words_get_classes_from_200_rows(words, longest):
    rng, vocabulary = random.Random(0), [f"w{number}" for number in range(words)]
    rows = [tuple(rng.choices(vocabulary, k=rng.randint(2, longest))) for _ in range(200)]
    groups = members_by_class(induce_classes(rows)).values()
    assert sum(len(group) for group in groups if len(group) > 1) >= 0.75 * words


def test_divergence_by_hand():
    assert divergence([["a", "b"]], [["a"], ["b"]], 0.1) == pytest.approx(0)
    assert divergence([["a"]], [["b"]], 0.5) == 1
    assert divergence([["a", "b"]], [["a"]], 0.1) == pytest.approx(1 - 0.5**0.1)


@pytest.mark.parametrize(("name", "published"), [("standard", 0.03), ("length", 0.17)])
def test_compound_divergences_are_those_of_shaw_et_al(anonymised, name, published):
    corpus = BENCHMARKS[f"geoquery/{name}"].load()
    found = divergences(Structure(anonymised), corpus.train, corpus.test + (corpus.valid or []))
    assert round(found["compound_divergence"], 2) == published


def subsets(folder):
    return {path.stem: read_pairs(path).pairs for path in folder.glob("*.tsv")}


@pytest.mark.parametrize("by", ["length", "template", "mcd"])
def test_each_rule_keeps_every_row_and_holds_out_what_it_says(anonymised, tmp_path, by):
    pairs, structure = anonymised[:300], Structure(anonymised)
    facts = split_pairs(pairs, tmp_path, by, test_fraction=0.3, dev_fraction=0.1)
    train, valid, test = map(subsets(tmp_path).get, ("train", "valid", "test"))
    assert sorted(train + valid + test) == sorted(pairs)
    assert 70 < len(test) < 110
    assert {p.source for p in train}.isdisjoint(p.source for p in valid + test)
    if by == "length":
        assert max(len(p.target) for p in train) < min(len(p.target) for p in test)
    elif by == "template":
        assert set(map(structure.template, train)).isdisjoint(map(structure.template, test))
    else:
        by_chance = divergences(structure, pairs[::2], pairs[1::2])["compound_divergence"]
        assert facts["compound_divergence"] > 2 * by_chance
        assert facts["atom_divergence"] < 0.06
        assert {t for p in test for t in p.target} <= {t for p in train for t in p.target}


PAIRS = [Pair.of(f'say "w{number}"', f"f(g(W{number}))", "case") for number in range(5)]


def test_the_command_splits_by_ids_into_files_that_read_back(tmp_path):
    rows = "".join(f"{' '.join(p.source)}\t{p.target[0]}\t{p.case}\n" for p in PAIRS)
    (tmp_path / "all.tsv").write_text(f"source\ttarget\tcase\n{rows}")
    (tmp_path / "ids.txt").write_text("4\n1\n")
    printed = run("met split all.tsv --by ids --ids ids.txt --out s", cwd=tmp_path).stdout
    assert "3 train, 2 test" in printed
    assert "on the targets' trees" in printed
    assert subsets(tmp_path / "s") == {"train": [PAIRS[0], *PAIRS[2:4]], "test": PAIRS[4::-3]}
    split_pairs(PAIRS, tmp_path / "again", "ids", tmp_path / "s/ids.json")
    assert subsets(tmp_path / "again") == subsets(tmp_path / "s")
    with pytest.raises(InputError, match="not an empty folder"):
        split_pairs(PAIRS, tmp_path / "s", "length")


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ("5", "rows are 0 to 4"),
        (json.dumps({"train": [1], "test": [1]}), "row 1 twice"),
        ("one", "expected the test rows"),
        ("", "leaves no test row"),
    ],
)
def test_bad_ids_are_refused(tmp_path, ids, cause):
    (tmp_path / "ids").write_text(ids)
    with pytest.raises(InputError, match=cause):
        split_pairs(PAIRS, tmp_path / "out", "ids", tmp_path / "ids")


def test_text_without_spaces_is_refused_with_a_way_out(tmp_path):
    (path := tmp_path / "a.tsv").write_text("src\ttgt\n我喜欢喝茶。\tI like tea\n你今天好吗\tHi\n")
    with pytest.raises(InputError, match=r"sources have no spaces.*segment them"):
        build_dataset(PrepareOptions(train=path, test=path))
