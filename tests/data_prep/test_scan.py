from collections import Counter
from itertools import pairwise

import pytest

from data_prep.analysis.classes import induce_classes, members_by_class
from data_prep.base.pairs import Pair, source_words
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.scan.grammar import all_commands
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.pipeline import build_dataset
from tests.data_prep.building import induce_lexicon
from tests.data_prep.scan_rules import interpret

OFFICIAL = {
    "jump": "add_prim_split/tasks_{}_addprim_jump.txt",
    "turn_left": "add_prim_split/tasks_{}_addprim_turn_left.txt",
    "around_right": "template_split/tasks_{}_template_around_right.txt",
    "opposite_right": "template_split/tasks_{}_template_opposite_right.txt",
    "right": "template_split/tasks_{}_template_right.txt",
    "jump_around_right": "template_split/tasks_{}_template_jump_around_right.txt",
    "length": "length_split/tasks_{}_length.txt",
    "simple": "simple_split/tasks_{}_simple.txt",
}
DOWNLOADED = ("simple", "mcd1", "mcd2", "mcd3")


def official(path):
    lines = path.read_text().splitlines()
    return Counter(Pair.of(*line.removeprefix("IN:").split("OUT:")) for line in lines)


def test_the_grammar_gives_the_official_commands(public_data):
    assert Counter(all_commands()) == official(public_data / "scan/tasks.txt")


@pytest.mark.parametrize("split", OFFICIAL)
def test_splits_equal_the_official_files(public_data, split):
    corpus = BENCHMARKS[f"scan/{split}"].load()
    for subset in ("train", "test"):
        path = public_data / "scan" / OFFICIAL[split].format(subset)
        assert Counter(getattr(corpus, subset)) == official(path)


def test_around_twice_has_the_published_sizes():
    corpus = BENCHMARKS["scan/around_twice"].load()
    assert (len(corpus.train), len(corpus.test)) == (17_020, 3_890)


def test_mcd_uses_its_own_dev_set(public_data):
    dataset = build_dataset(PrepareOptions(benchmark="scan/mcd2"))
    train, valid, test = (set(dataset.subsets[name]) for name in ("train", "valid", "test"))
    assert (len(train), len(valid), len(test), dataset.selection.name) == (
        8365,
        1046,
        1045,
        "best-on-dev",
    )
    assert not train & (valid | test)


@pytest.mark.parametrize("split", [*OFFICIAL, "around_twice", *DOWNLOADED[1:]])
def test_every_split_gives_the_six_primitives_and_five_classes(split, request):
    if split in DOWNLOADED:
        request.getfixturevalue("public_data")
    train = BENCHMARKS[f"scan/{split}"].load().train
    words = ("walk", "run", "look", "jump", "left", "right")
    assert induce_lexicon(train) == {
        word: ("I_TURN_" if word in words[4:] else "I_") + word.upper() for word in words
    }
    classes = members_by_class(induce_classes(pair.source for pair in train)).values()
    assert {" ".join(members) for members in classes} == {
        "jump look run turn walk",
        "left right",
        "around opposite",
        "thrice twice",
        "after and",
    }


@pytest.mark.parametrize(
    ("split", "augment", "copies", "rows", "fresh_words"),
    [
        ("jump", "prim2primx", None, 243_450, 20),
        ("around_right", "prim2primx", 2, 45_675, 30),
        ("jump", "artificial", 3, 44_010, 75),
        ("around_right", "artificial", 3, 45_675, 75),
    ],
)
def test_augmented_pairs_obey_scan_and_are_no_test_inputs(
    split, augment, copies, rows, fresh_words
):
    dataset = build_dataset(
        PrepareOptions(benchmark=f"scan/{split}", augment=augment, copies=copies)
    )
    train = dataset.subsets["train"]
    assert len(train) == rows
    assert all(interpret(pair.source) == pair.target for pair in train)
    held_out = {pair.source for name in ("valid", "test") for pair in dataset.subsets[name]}
    assert held_out.isdisjoint(pair.source for pair in train)
    fresh = source_words(train) - source_words(dataset.originals["train"])
    assert len(fresh) == fresh_words
    for word in fresh:
        stem = word.rstrip("0123456789")
        original = {"action": "walk", "dir": "left"}.get(stem, stem)
        assert dataset.training.classes[word] == dataset.training.classes[original]


@pytest.mark.parametrize("by_clause", [False, True])
def test_only_by_clause_do_two_around_clauses_get_different_directions(by_clause):
    options = {"benchmark": "scan/around_right", "augment": "artificial", "copies": 1}
    train = build_dataset(PrepareOptions.of(options | {"artificial.by_clause": by_clause}))
    train = train.subsets["train"]
    assert all(interpret(pair.source) == pair.target for pair in train)
    sides = [{b for a, b in pairwise(pair.source) if a == "around"} for pair in train]
    assert any(len(each) == 2 for each in sides) == by_clause
    assert not any("right" in each for each in sides)


def test_bare_jump_stays_itself_as_often_as_it_becomes_any_fresh_verb():
    dataset = build_dataset(
        PrepareOptions(benchmark="scan/jump", augment="artificial", variants=3, copies=4)
    )
    bare = Counter(pair.source[0] for pair in dataset.subsets["train"] if len(pair.source) == 1)
    for word in ("jump", "action1", "action2", "action3"):
        assert bare[word] == pytest.approx(1467, rel=0.08)


def test_dax_is_added_after_augmentation():
    dataset = build_dataset(PrepareOptions(benchmark="scan/dax", augment="prim2primx", copies=1))
    with_dax = [pair for pair in dataset.subsets["train"] if "dax" in " ".join(pair.source)]
    assert with_dax == [Pair.of("dax", "I_DAX")] * 1467
    assert dataset.training.classes["dax"] == dataset.training.classes["walk"]
    for pair in dataset.subsets["test"]:
        assert "dax" in pair.source
        assert interpret(pair.source) == pair.target


def test_the_dev_set_is_the_same_tenth_of_the_test_set_for_any_seed():
    first, second = (
        build_dataset(PrepareOptions(benchmark="scan/jump", seed=seed)).subsets for seed in (1, 2)
    )
    assert first == second
    assert len(first["valid"]) == 771
    assert sorted(first["valid"] + first["test"]) == sorted(BENCHMARKS["scan/jump"].load().test)


def test_without_a_dev_fraction_no_test_row_is_used_in_validation():
    dataset = build_dataset(PrepareOptions(benchmark="scan/jump", dev_fraction=0))
    assert (len(dataset.subsets["test"]), dataset.selection.name) == (7706, "last")
    assert set(dataset.subsets["valid"]) <= set(dataset.subsets["train"])
