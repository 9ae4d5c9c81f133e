"""What a report shows in the terminal and on a page."""

import base64
import csv
import io
import json
import re
import shutil
import zlib
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import met_lab
from met_lab import InputError
from met_lab.reporting.attention import Attention, draw_attention
from tests.helpers import SOME_RESULTS, run
from tests.met_lab.stored_runs import write_runs

NASTY = "=1+<script>alert(1)</script>_&%|$[red]\\x"


def test_the_last_update_stands_beside_the_score():
    text = met_lab.report(SOME_RESULTS).render("md")
    assert "the last update was not decoded, so its score is that on dev" in text
    assert re.search(r"\| 42\.\d+ ± \S+ \| 1[67]\.\d+ on dev \|", text)


@pytest.mark.parametrize("format", ["text", "html", "json", "csv", "md"])
def test_the_detailed_outputs_carry_every_notice(tmp_path, format):
    audit = {"test_rows": 100, "in_training": 37, "in_unaugmented_training": 37}
    audit |= {"reachable_by_substitution": 59, "inputs_in_dev": 9}
    cell = write_runs(tmp_path, [1, 2], "met", audit=audit)
    (cell / "seed3").mkdir()
    (cell / "seed3/failure.txt").write_text("out of memory")
    text = met_lab.report(tmp_path, notes=None if format == "md" else "none").render(format)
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
    write_runs(tmp_path, [10])
    write_runs(tmp_path, [10], "数据\x01", named={"--x": "a\x0bb"})
    assert "数据" in "".join(
        ElementTree.fromstring(met_lab.report(tmp_path).render("svg")).itertext()
    )
    draw_attention(Attention(["数\x01"], ["A"], [[1.0]]), tmp_path / "attention.svg")
    assert "数" in "".join(ElementTree.parse(tmp_path / "attention.svg").getroot().itertext())


def test_a_leak_shows_its_share_and_a_warning_is_said_once(tmp_path):
    audit = {"test_rows": 400, "in_training": 50, "reachable_by_substitution": 0}
    cell = write_runs(tmp_path, [1, 2, 3], "met", audit=audit, warnings=["9 outputs were cut"])
    text = met_lab.report(tmp_path).render("md")
    assert "#1: 12.5% of the test inputs are in training." in text
    assert "#1: 9 outputs were cut." in text
    first = cell / "seed1/result.json"
    first.write_text(first.read_text().replace("9 outputs", "7 outputs"))
    assert "in seed 1, 7 outputs were cut (and likewise in 2 and 3)" in str(
        met_lab.report(tmp_path)
    )


def test_the_opening_sentence_says_which_p_is_which(tmp_path):
    write_runs(tmp_path, [10, 12, 14])
    write_runs(tmp_path, [14, 18, 22], "met")
    write_runs(tmp_path, [9, 13, 12], "maml")
    assert (
        "LSTM + MET scores best, with 18.0. That is 6.0 above LSTM. The difference may be "
        "chance (paired t, p = 0.035; after Holm's correction, p = 0.070)."
    ) in str(met_lab.report(tmp_path))


def test_the_opening_sentence_names_all_that_tie(tmp_path):
    for method in ("baseline", "maml", "met"):
        write_runs(tmp_path, [100, 100, 100], method)
    assert "LSTM, LSTM + MAML and LSTM + MET score best" in str(met_lab.report(tmp_path))


def test_a_lead_that_the_table_does_not_show_is_no_win(tmp_path):
    write_runs(tmp_path, [70.0, 77.4, 84.8])
    write_runs(tmp_path, [77.4, 77.4, 77.5], "met")
    assert (
        "LSTM and LSTM + MET score best, with 77.4. LSTM + MET is less than 0.1 above LSTM."
    ) in str(met_lab.report(tmp_path))


@pytest.mark.parametrize(("gained", "is_said"), [(range(4), True), (range(3, 7), False)])
def test_a_gain_that_rests_on_one_template_is_called_so(tmp_path, gained, is_said):
    def right(examples):
        packed = zlib.compress(bytes(at in examples for at in range(10)))
        return {"rows_correct": base64.b64encode(packed).decode(), "total": 10}

    templates = "0 0 0 0 1 2 3 4 5 6"
    write_runs(tmp_path, [10, 10], templates=templates, **right([9]))
    write_runs(tmp_path, [50, 50], "met", templates=templates, **right([9, *gained]))
    said = "one template, which has 4 of the 10 test examples; by template, the gain is +14.3"
    assert (said in str(met_lab.report(tmp_path))) == is_said
    assert ("one template" in str(met_lab.report(tmp_path))) == is_said


def test_a_narrow_terminal_gets_whole_numbers_and_loses_nothing(tmp_path, monkeypatch, capsys):
    write_runs(tmp_path, [10, 12, 14])
    write_runs(tmp_path, [30, 40, 50], "met")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "90")
    monkeypatch.setenv("TERM", "xterm")
    met_lab.report(tmp_path).show()
    text = capsys.readouterr().out
    assert "40.00 ± 10.00" in text and "+28.00 vs #1" in text
    assert "Seeds: #1 10.00 12.00 14.00; #2 30.00 40.00 50.00." in text


def test_a_runs_folder_is_scored_and_a_plugins_metric_is_added(tmp_path):
    folder = write_runs(tmp_path, [60]) / "seed1"
    plugin = tmp_path / "half.py"
    plugin.write_text("import met_lab\nmet_lab.metric('half')(lambda output, reference: 0.5)")
    scored = json.loads(run("met score --json --plugin", plugin, folder).stdout)
    assert (scored["exact_match"], scored["metrics"]) == (60, {"half": 50})
    assert met_lab.report(tmp_path, plugin=plugin, metric="half").rows[0]["mean"] == 50
    with pytest.raises(InputError, match="give one seed's folder"):
        met_lab.score(tmp_path)
    with pytest.raises(InputError, match="a run's folder knows its data"):
        met_lab.score(folder, subset="valid")
