"""met_lab.augment and met_lab.NegativeSampler. tests/end_to_end holds them to `met run`."""

import csv
import pickle
import subprocess
import sys

import numpy as np
import pytest

import met_lab
from tests.helpers import ROOT

with (ROOT / "examples/robot.csv").open(encoding="utf-8") as file:
    PAIRS = [(row["command"], row["program"]) for row in csv.DictReader(file)]


def drawn(sampler, epoch=1):
    return [sampler.draw(index, epoch) for index in range(len(sampler.pairs))]


@pytest.mark.parametrize(
    ("augmenter", "options"),
    [
        ("none", {}),
        ("prim2primx", {"variants": 2, "split_punctuation": True}),
        ("artificial+concat", {"set": {"artificial.copies": 1}}),
    ],
)
def test_the_pairs_are_those_of_a_prepared_folder(tmp_path, augmenter, options):
    pairs = PAIRS
    if "split_punctuation" in options:
        pairs = [(source, target.replace(" ", "")) for source, target in PAIRS]
    (tmp_path / "train.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in pairs))
    folder = met_lab.prepare(
        train=tmp_path / "train.tsv", augment=augmenter, seed=2, out=tmp_path / "data", **options
    )
    train = met_lab.augment(pairs, augmenter, seed=2, **options)
    sides = (folder.lines("train", side) for side in ("src", "tgt"))
    assert train == list(zip(*sides, strict=True))


def test_nothing_is_written_and_torch_is_not_imported(tmp_path):
    code = (
        f"import sys, met_lab; pairs = met_lab.augment({PAIRS[:60]}, 'prim2primx');"
        "assert met_lab.NegativeSampler(pairs).draw(0, 1) and 'torch' not in sys.modules"
    )
    places = dict.fromkeys(["HOME", "TMPDIR", "MET_CACHE_DIR"], str(tmp_path))
    variables = places | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path, env=variables)
    assert not list(tmp_path.iterdir())


def test_a_draw_depends_on_the_seed_the_epoch_and_the_index_alone():
    sampler = met_lab.NegativeSampler(met_lab.augment(PAIRS, "prim2primx"), seed=2)
    first = drawn(sampler)
    assert first != drawn(sampler, epoch=2)
    assert first != drawn(met_lab.NegativeSampler(met_lab.augment(PAIRS, "prim2primx"), seed=3))
    assert first == drawn(pickle.loads(pickle.dumps(sampler)))
    assert [sampler.draw(np.int64(at), 1) for at in range(-20, 0)] == first[-20:]


def test_a_negative_is_spaced_as_its_source_is():
    rows = [{"source": source.replace(" the ", "\nthe ") + " ", "target": t} for source, t in PAIRS]
    spaced, plain = (drawn(met_lab.NegativeSampler(each)) for each in (rows, PAIRS))
    assert all(plain) and spaced == [text.replace(" the ", "\nthe ") + " " for text in plain]


def test_a_list_that_was_changed_in_place_is_read_again():
    train = met_lab.augment(PAIRS, "prim2primx")
    train[:] = [pair for pair in train if "red" not in pair[0].split()]
    assert not any("red" in text.split() for text in drawn(met_lab.NegativeSampler(train)) if text)
    train += [(s.replace("red", "pink"), t.replace("red", "pink")) for s, t in PAIRS if "red" in s]
    assert drawn(met_lab.NegativeSampler(train)) == drawn(met_lab.NegativeSampler(list(train)))


def test_no_made_up_word_is_a_reserved_one():
    def words(**options):
        return {w for s, _ in met_lab.augment(PAIRS, "prim2primx", **options) for w in s.split()}

    assert "red1" in words() - words(reserved={"red1"})


@pytest.mark.parametrize(
    ("pairs", "options", "cause"),
    [
        ([], {}, "no pairs"),
        (["ab"], {}, "pair 1 is 'ab'"),
        ([("a", "A"), ("b", None)], {}, "pair 2"),
        ([("a", " ")], {}, "target is empty"),
        (PAIRS, {"train_size": 10}, "unknown option 'train_size'"),
        (PAIRS, {"benchmark": "cogs", "target_format": "tree"}, "cannot hold"),
    ],
)
def test_bad_input_is_refused(pairs, options, cause):
    with pytest.raises(met_lab.InputError, match=cause):
        met_lab.augment(pairs, "none", **options)


def test_data_without_any_negative_is_refused():
    with pytest.raises(met_lab.InputError, match="no negative"):
        met_lab.NegativeSampler([("a", "A"), ("b", "A")])
