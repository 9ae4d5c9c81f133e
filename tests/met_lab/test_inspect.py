import json

import pytest

import met_lab
from data_prep.preparation.inspection import word_diff
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text
from tests.helpers import SAMPLES, TINY, refusal, run


@pytest.fixture(scope="module")
def augmented(tmp_path_factory):
    files = {name: SAMPLES / f"{name}.tsv" for name in ("train", "test")}
    options = PrepareOptions.of(files | {"augment": "prim2primx", "variants": 2})
    return prepare_text(options, tmp_path_factory.mktemp("data"))


def test_a_diff_is_whole_and_marks_only_what_changed():
    long = ("and",) * 300
    assert word_diff((*long, "a", "x"), (*long, "b", "x", "y")) == " ".join(
        [*long, "[-a-] {+b+} x {+y+}"]
    )


def test_negatives_as_json_and_as_text():
    lines = run("met inspect", TINY, "negatives --rows 25 --json").stdout.splitlines()
    rows, found = list(map(json.loads, lines)), met_lab.inspect(TINY, "negatives", rows=25)
    assert rows == found and len(rows) == 25
    train = met_lab.PreparedFolder(TINY).pairs("train")
    for row in rows:
        source, target, _ = train[row["id"]]
        assert (row["source"], row["target"]) == (" ".join(source), " ".join(target))
        assert word_diff(source, tuple(row["negative"].split())) in str(found)


def test_an_added_pair_stands_beside_the_one_that_it_came_from(augmented):
    rows = met_lab.inspect(augmented, "augmented", rows=10_000)
    counts = augmented.manifest["counts"]
    assert len(rows) == counts["train"] - counts["unaugmented_train"]
    for row in rows:
        assert row["source"].replace("1", "").replace("2", "") == row["from"]["source"]


def test_the_lexicon_counts_given_pairs_and_the_classes_are_whole(augmented):
    given = (SAMPLES / "train.tsv").read_text().splitlines()
    count = sum("walk" in line.split("\t")[0].split() for line in given)
    (walk,) = (row for row in met_lab.inspect(augmented, "lexicon") if row["word"] == "walk")
    assert (walk["pairs"], walk["holds"]) == (count, count)
    listed = [word for row in met_lab.inspect(augmented, "classes") for word in row["words"]]
    assert sorted(listed) == sorted({w for pair in augmented.pairs("train") for w in pair.source})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("augmented", "prepared without --augment"),
        ("negative", "choose from negatives"),
        ("negatives --rows 0", "1 or more"),
        ("negatives --met-negatives mine", "choose from evidence, classes"),
    ],
)
def test_refusals(words, cause):
    assert cause in refusal("inspect", TINY, words)
