"""well_formed, the kinds of error, and the scores over templates."""

import pytest

import met_lab
from data_prep.metrics import VALIDATORS
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text

TRAIN = [f"f ( g ( {x} ) , {y} )" for x in "abd" for y in "abd"] + ["g ( g ( c ) )"]
# Training gives `g` one argument, and the last reference does not even balance.
TEST = ["f ( g ( c ) , a )"] * 6 + ["g ( g ( a , b ) )", "g ( a"]
OUTPUTS = [
    "f ( g ( c ) , a )",
    "f ( g ( b ) , a )",
    "g ( g ( c , c ) )",
    "f ( g ( c ) , a",
    "f ( g ( c ) )",
    "f ( c ( g ) , a )",
    *TEST[-2:],
]


def score(folder, outputs, **options):
    for name, targets in (("train", TRAIN), ("test", TEST)):
        rows = (f"{name} {number}\t{target}\n" for number, target in enumerate(targets))
        (folder / f"{name}.tsv").write_text("source\ttarget\n" + "".join(rows))
    files = {name: folder / f"{name}.tsv" for name in ("train", "test")}
    (folder / "data").mkdir(exist_ok=True)
    data = prepare_text(PrepareOptions.of(files | options), folder / "data")
    (folder / "outputs").write_text("\n".join(outputs) + "\n")
    return met_lab.score(folder / "outputs", data=data, plain=True)


def test_every_reference_is_well_formed_and_errors_are_told_apart(tmp_path):
    assert score(tmp_path, TEST[::-1]).well_formed == 100
    found = score(tmp_path, OUTPUTS)
    assert found.well_formed == 62.5
    assert found.error_kinds == {"argument": 12.5, "structure": 12.5, "malformed": 37.5}


def test_a_validator_judges_outputs_and_is_never_skipped_in_silence(tmp_path, monkeypatch):
    monkeypatch.setitem(VALIDATORS, "no_b", lambda source, target: "b" not in target)
    assert score(tmp_path, OUTPUTS, validator="no_b").well_formed == 50
    monkeypatch.undo()
    unloaded = met_lab.score(tmp_path / "outputs", data=tmp_path / "data", plain=True)
    assert unloaded.well_formed is None and "validator no_b" in unloaded.warnings[0]


def test_each_template_counts_once(tmp_path):
    found = score(tmp_path, OUTPUTS)
    assert (found.exact_match, found.largest_template) == (37.5, 75)
    assert found.by_template == pytest.approx((100 / 6 + 100 + 100) / 3)
    assert (found.template_numbers(), found.templates_held_out) == ([0] * 6 + [1, 2], False)
