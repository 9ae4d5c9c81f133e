"""Figures, and the analysis of errors."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

import met_lab
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text
from met_lab import InputError
from tests.helpers import run
from tests.met_lab.stored_runs import write_runs

CURVES = {name: {1: 9.0, 2: 5.0} for name in ("dev_exact_match", "loss", "ul", "my_term")}


@pytest.fixture
def runs(tmp_path):
    write_runs(tmp_path, [10, 12, 11], curves=CURVES)
    spans = {"named": {"augment": "spans"}, "data_hashes": {"train": "more"}}
    write_runs(tmp_path, [20, 23, 22], curves=CURVES, **spans)
    return tmp_path


def texts(report):
    return [
        text.text for text in ElementTree.fromstring(report.render("svg")).iterfind(".//{*}text")
    ]


@pytest.mark.parametrize("figure", ["scores", "curves", "cases"])
def test_a_row_and_its_baseline_share_a_chart_under_the_users_labels(runs, figure):
    labels = {"lstm spans baseline": "_Ours $1", "lstm baseline": "Plain"}
    report = met_lab.report(runs, figure=figure, labels=labels)
    assert [text for text in texts(report) if text in labels.values()] == ["_Ours $1", "Plain"]
    report.save(runs / "figure.pdf")
    pdf = (runs / "figure.pdf").read_bytes()
    width = float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1])
    assert width == pytest.approx(3.3 * 72) and b"Type3" not in pdf


def test_long_names_do_not_overlap_beside_short_ones(tmp_path):
    for augment in ("none", "spans", "geca", "lexsym", "grammar", "prim2primx"):
        write_runs(tmp_path, [10, 12], named={"augment": augment}, data_hashes={"train": augment})
    long = " ".join(["longerword"] * 8)
    labels = {"LSTM + GECA": f"{long} 1", "LSTM + grammar": f"{long} 2"}
    svg = met_lab.report(tmp_path, labels=labels).render("svg")
    lines = sorted(map(float, re.findall(r'translate\(\S+ (\S+)\)">longerword', svg)))
    assert len(lines) >= 8
    assert min(below - above for above, below in pairwise(lines)) >= 8  # The font's size.


def test_curves_show_what_a_users_criterion_logs_and_ours_when_asked(runs):
    usual = texts(met_lab.report(runs, figure="curves"))
    assert {"Dev exact match", "Training loss", "my_term"} <= set(usual) and "ul" not in usual
    assert "ul" in texts(met_lab.report(runs, figure="curves", metric="ul"))
    with pytest.raises(InputError, match="no curve of speed; they have dev_exact_match"):
        met_lab.report(runs, figure="curves", metric="speed").render("svg")
    with pytest.raises(InputError, match="a figure goes to a file"):
        met_lab.report(runs, figure="curves").save(runs / "figure.tex")


@pytest.mark.parametrize("figure", ["scores", "curves", "cases"])
def test_a_figure_holds_no_sentence_and_its_caption_is_printed_and_saved(tmp_path, figure):
    audit = {"test_rows": 100, "in_training": 37}
    write_runs(tmp_path, [10, 12, 11], curves=CURVES, audit=audit, warnings=["9 outputs were cut"])
    assert max(len(text.split()) for text in texts(met_lab.report(tmp_path, figure=figure))) <= 4
    printed = run(f"met report --figure {figure} --out", tmp_path / "a.pdf", tmp_path).stdout
    assert printed == (tmp_path / "a.caption.txt").read_text()
    assert "3 seeds" in printed and "were cut" not in printed
    assert r"37\% of the test inputs for LSTM.}" in (tmp_path / "a.caption.tex").read_text()


def test_sizes_has_a_line_for_each_system(lab):
    lab.run("--method baseline,met --train-size 10,all --seeds 2")
    report = met_lab.report(lab.out, figure="sizes", labels={"LSTM + MET": "Ours"})
    assert {"LSTM", "Ours", "10", "Training pairs"} <= set(texts(report))
    assert "Ours (10 pairs)" in str(met_lab.report(lab.out, labels={"LSTM + MET": "Ours"}))


def test_without_a_dev_set_a_size_is_one_row_and_no_curve_is_called_dev(lab):
    lab.run("--dev-fraction 0 --train-size 10 --seeds 2 --decoder none,balanced")
    assert [row["n"] for row in met_lab.report(lab.out).rows] == [2, 2]
    report = met_lab.report(lab.out, figure="curves")
    assert "on training pairs" in report.caption and "dev" not in report.caption.lower()
    assert not [text for text in texts(report) if "balanced" in text]


def test_sizes_needs_several(runs):
    with pytest.raises(InputError, match="only one --train-size"):
        met_lab.report(runs, figure="sizes").render("svg")


def test_a_score_is_broken_down_by_what_is_new_and_lists_the_commonest_edits(tmp_path):
    rows = {
        "train": ["f a\tf ( a )", "g b\tg ( b )", "f g b\tf ( g ( b ) )"],
        "test": ["f a\tf ( a )", "f b\tf ( b )", "g a now\tg ( a )", "g c\tg ( c )"],
    }
    rows["test"].append("f f g b\tf ( f ( g ( b ) ) )")
    for name, lines in rows.items():
        (tmp_path / f"{name}.tsv").write_text("\n".join(["source\ttarget", *lines]))
    options = {name: tmp_path / f"{name}.tsv" for name in rows} | {"dev_fraction": 0}
    (tmp_path / "data").mkdir()
    data = prepare_text(PrepareOptions.of(options), tmp_path / "data")
    (tmp_path / "out").write_text("f ( a )\nf ( a )\ng ( a )\ng ( b )\nf ( f ( g ( a ) ) )")
    score = met_lab.score(tmp_path / "out", data=data, plain=True)
    assert {kind: (each.correct, each.total) for kind, each in score.by["new"].items()} == {
        "nothing": (1, 1),
        "source word": (1, 2),
        "target token": (0, 1),
        "local structure": (1, 4),
        "length": (0, 1),
    }
    assert [tuple(dict(edit).values()) for edit in score.edits] == [("a", "b", 2), ("b", "c", 1)]


def test_a_split_that_holds_out_templates_is_tested_over_them(tmp_path, public_data):
    data = prepare_text(PrepareOptions(benchmark="geoquery/query"), tmp_path)
    right = data.references("test")
    (tmp_path / "a").write_text("\n".join(["wrong"] * 13 + right[13:]))
    (tmp_path / "b").write_text("\n".join(right))
    found = met_lab.compare(tmp_path / "a", tmp_path / "b", data=data, plain=True)
    templates = len(set(data.annotations("test", "template")[:13]))
    assert (found.test, found.p) == ("sign flips over templates", pytest.approx(2 / 2**templates))
