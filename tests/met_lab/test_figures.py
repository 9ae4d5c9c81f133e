"""Figures, the table for a paper, and the analysis of errors."""

import re
from xml.etree import ElementTree

import pytest

import met_lab
from data_prep.preparation.options import PrepareOptions
from data_prep.preparation.prepare import prepare_text
from met_lab import InputError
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


def test_curves_show_what_a_users_criterion_logs_and_ours_when_asked(runs):
    usual = texts(met_lab.report(runs, figure="curves"))
    assert {"dev exact match", "training loss", "my_term"} <= set(usual) and "ul" not in usual
    assert "ul" in texts(met_lab.report(runs, figure="curves", metric="ul"))
    with pytest.raises(InputError, match="no curve of speed; they have dev_exact_match"):
        met_lab.report(runs, figure="curves", metric="speed").render("svg")
    with pytest.raises(InputError, match="a figure goes to a file"):
        met_lab.report(runs, figure="curves").save(runs / "figure.tex")


def test_the_papers_table_takes_a_caption_and_a_label(runs):
    latex = met_lab.report(runs, caption="Scores in %", latex_label="tab:main").render("latex")
    assert r"\caption{Scores in \%}\label{tab:main}" in latex
    with pytest.raises(InputError, match="--latex-label may hold"):
        met_lab.report(runs, latex_label=r"a}\input{b")


def test_each_table_begins_with_what_won(runs):
    write_runs(runs, [9, 12, 8], "met")
    text = met_lab.report(runs).render("md")
    assert "baseline scores best, with 11.0, which is 1.3 above met. The difference may be" in text
    assert "spans baseline scores 21.7, which is 10.7 above baseline. The difference is sig" in text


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
