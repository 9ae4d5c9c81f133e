"""What a report shows in the terminal, in a table for a paper, and on a page."""

import csv
import io
import json
import re
import shutil
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import met_lab
from met_lab import InputError
from met_lab.reporting.attention import Attention, draw_attention
from tests.helpers import SOME_RESULTS, run
from tests.met_lab.stored_runs import write_runs

NASTY = "=1+<script>alert(1)</script>_&%|$[red]\\x"


def test_the_table_for_a_paper(tmp_path):
    for data, gain in {"scan/mcd1": 0.1, "scan/mcd2": 20}.items():
        on = {"data": data, "named": {"benchmark": data}}
        write_runs(tmp_path, [10, 12, 14], **on)
        write_runs(tmp_path, [9 + gain, 12 + gain, 15 + gain], "met", **on)
    labels = {"lstm met": "+ MET", "lstm baseline": "LSTM", "scan/mcd2": "MCD2"}
    lines = met_lab.report(tmp_path, labels=labels).render("md").splitlines()
    assert [lines[2], *lines[4:6]] == [
        "|  | MCD2 | scan/mcd1 |",
        "| + MET | **32.0** ± 3.0† (32.0) | **12.1** ± 3.0 (12.1) |",
        "| LSTM | 12.0 ± 2.0 (12.0) | 12.0 ± 2.0 (12.0) |",
    ]
    with pytest.raises(InputError, match="unknown row or data 'lstm mte'; choose from lstm base"):
        met_lab.report(tmp_path, labels={"lstm mte": "MET"})
    with pytest.raises(InputError, match="two rows would fill the cell"):
        met_lab.report(tmp_path, labels={"lstm met": "A", "lstm baseline": "A"})


def test_the_last_update_stands_beside_the_score():
    text = met_lab.report(SOME_RESULTS).render("md")
    assert "the last update was not decoded, so its score is that on dev" in text
    assert re.search(r"\| 42\.\d+ ± \S+ \| 1[67]\.\d+ on dev \|", text)


@pytest.mark.parametrize(("format", "paper"), [("latex", True), ("csv", True), ("svg", False)])
def test_every_output_carries_leaks_and_failed_seeds(tmp_path, format, paper):
    audit = {"test_rows": 100, "in_training": 37, "in_unaugmented_training": 37}
    audit |= {"reachable_by_substitution": 59, "inputs_in_dev": 9}
    cell = write_runs(tmp_path, [1, 2], "met", audit=audit)
    (cell / "seed3").mkdir()
    (cell / "seed3/failure.txt").write_text("out of memory")
    text = met_lab.report(tmp_path, paper=paper).render(format).replace("\\", "")
    text = " ".join(
        (" ".join(ElementTree.fromstring(text).itertext()) if format == "svg" else text).split()
    )
    for remark in ("37% of the test inputs", "up to 59%", "9% of the test", "1 of 3 seeds failed"):
        assert remark in text


def test_the_page_leaves_out_slogs_test_examples(tmp_path):
    for benchmark, shown in (("cogs", True), ("slog", False)):
        (folder := tmp_path / benchmark).mkdir()
        write_runs(folder, [10], named={"benchmark": benchmark})
        assert ('class="error"' in met_lab.report(folder).render("html")) == shown


@pytest.fixture
def nasty(tmp_path):
    tally = {NASTY: {"exact_match": 0, "correct": 0, "total": 1}}
    write_runs(tmp_path, [10, 12], data=NASTY, by={"case": tally})
    write_runs(tmp_path, [20, 22], "met", data=NASTY, by={"case": tally})
    row = {"id": 0, "case": NASTY, "source": NASTY, "reference": f"a {NASTY}", "output": "<b> a"}
    (tmp_path / "cell0/seed1/predictions.jsonl").write_text(json.dumps(row))
    return met_lab.report(tmp_path)


def test_users_text_stays_text(nasty, capsys):
    assert json.loads(nasty.render("json"))["rows"][0]["data"] == NASTY
    assert next(csv.DictReader(io.StringIO(nasty.render("csv"))))["data"] == f"'{NASTY}"
    assert r"=1+&lt;script>alert(1)&lt;/script>\_&amp;%\|\$\[red\]\\x" in nasty.render("md")
    assert r"\textgreater{}\_\&\%\textbar{}\allowbreak{}\${[}red]\textbackslash{}x" in nasty.render(
        "latex"
    )
    nasty.show()
    assert NASTY in capsys.readouterr().out


def test_the_page_is_self_contained_and_holds_users_text_as_text(nasty):
    page, tags, texts = nasty.render("html"), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page)
    assert [tags.count(tag) for tag in ("script", "b", "img")] == [1, 0, 2]
    assert NASTY in texts
    assert re.search(r"</del>\s+a\s+<ins>", page)
    assert all(target.startswith("data:") for target in re.findall('(?:src|href)="(.*?)"', page))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(nasty, tmp_path):
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{head}\n{nasty.render('latex')}\\end{{document}}")
    run("pdflatex -halt-on-error -interaction nonstopmode a.tex", cwd=tmp_path)
    assert (tmp_path / "a.pdf").exists()


def test_plots_take_any_script_and_control_characters(tmp_path):
    write_runs(tmp_path, [10], data="数据\x01", named={"--x": "a\x0bb"})
    assert "数据" in "".join(
        ElementTree.fromstring(met_lab.report(tmp_path).render("svg")).itertext()
    )
    draw_attention(Attention(["数\x01"], ["A"], [[1.0]]), tmp_path / "attention.svg")
    assert "数" in "".join(ElementTree.parse(tmp_path / "attention.svg").getroot().itertext())


def test_a_leak_shows_its_share_and_a_warning_its_seed(tmp_path):
    audit = {"test_rows": 400, "in_training": 50, "reachable_by_substitution": 0}
    write_runs(tmp_path, [1, 2, 3], "met", audit=audit, warnings=["9 outputs were cut"])
    text = met_lab.report(tmp_path).render("md")
    assert "| 50 (12.5%) / 0 |" in text
    assert "#1: in seed 1, 9 outputs were cut (other seeds with a warning: 2, 3)." in text


def test_the_opening_sentence_names_rows_by_what_differs(tmp_path):
    write_runs(tmp_path, [10, 12], named={"--lr": "0.1"})
    write_runs(tmp_path, [30, 33], "met", named={"--lr": "0.1", "--met-weight": "2"})
    assert "met --met-weight 2 scores best, with 31.5, which is 20.5 above baseline." in " ".join(
        met_lab.report(tmp_path).render("md").replace("\\", "").split()
    )


def test_a_papers_notes_give_no_advice_on_flags(tmp_path):
    cut = "3 outputs were cut at the cap of 9 tokens"
    write_runs(tmp_path, [10], warnings=[f"{cut}, which --max-len-b sets"])
    assert f"{cut}." in met_lab.report(tmp_path, paper=True).render("md")
