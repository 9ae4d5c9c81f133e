import csv
import io
import json
import random
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from data_prep.errors import InputError
from met_lab.report.formats import FORMATS, print_report
from met_lab.report.page import token_diff
from met_lab.report.statistics import compare
from met_lab.report.table import build_report, find_results
from tests.helpers import FORMAT_1, refusal, run

NASTY = "=1+<script>alert(1)</script>_&%|$[red]\\x"


def write_runs(folder, scores, method="baseline", flags=(), **changes):
    result = json.loads((FORMAT_1 / "run/result.json").read_text())
    result["setting"] |= {"benchmark": "scan/mcd2", "model": "lstm", "method": method}
    result["options"]["train"] |= {"--criterion": method.replace("baseline", "cross_entropy")}
    result["options"]["train"] |= dict(flags)
    for seed, score in enumerate(scores, 1):
        path = folder / f"run{len(list(folder.iterdir()))}"
        shutil.copytree(FORMAT_1 / "run", path)
        changed = result | changes | {"seed": seed, "exact_match": score}
        (path / "result.json").write_text(json.dumps(changed))


def report_of(folder, *metric):
    return build_report(find_results([folder]), *metric)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (5, 3), (4, 7), (7, 7)])
@pytest.mark.parametrize(
    "values", [[0.1, 0.2, 0.3, 100], np.linspace(0, 100, 999)], ids=["ties", "none"]
)
@pytest.mark.filterwarnings("ignore:Precision loss")
def test_statistics_equal_scipys(sizes, values):
    rng = random.Random(1)
    ours, theirs = (rng.choices(values, k=size) for size in sizes)
    expected = stats.permutation_test(
        (ours, theirs), lambda x, y, axis: x.mean(axis) - y.mean(axis), n_resamples=np.inf
    )
    difference = compare(ours, theirs)
    assert (difference.mean, difference.p) == pytest.approx((expected.statistic, expected.pvalue))
    welch = stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    assert difference.interval == pytest.approx(tuple(welch))


def test_the_edges_of_the_statistics():
    assert compare([1], [2, 3]).interval is None
    assert compare([100, 100], [100, 100])[:3] == (0, (0, 0), 1)
    assert [compare([2] * n, [1] * n).too_few_seeds for n in (3, 4)] == [True, False]
    many = compare(range(25), range(25))
    assert (many.exact, many.p) == (False, pytest.approx(1, abs=0.01))


def test_a_table_with_its_baseline_and_the_published_figures(tmp_path):
    write_runs(tmp_path, [30, 40, 50], "met")
    write_runs(tmp_path, [10, 12, 14])
    baseline, met = json.loads(run("met report --format json", tmp_path, tmp_path).stdout)["rows"]
    assert [baseline[key] for key in ("mean", "std", "n", "published_mean")] == [12, 2, 3, 13.52]
    assert [met[key] for key in ("values", "difference", "baseline_row")] == [[30, 40, 50], 28, 1]
    assert (met["p"], met["published_mean"]) == (0.1, 38.66)
    assert "too few seeds" in met["notes"]
    assert met["test_inputs_reachable_by_negatives"] == 13
    assert baseline["test_inputs_reachable_by_negatives"] is None


def test_other_signatures_and_flags_are_never_pooled_or_compared(tmp_path):
    write_runs(tmp_path, [10, 12])
    write_runs(tmp_path, [90], signature="test:other")
    write_runs(tmp_path, [50], flags={"--lr": 9})
    write_runs(tmp_path, [60], "met", flags={"--lr": 8})
    sections = report_of(tmp_path).sections
    assert sorted(row.mean for section in sections for row in section.rows) == [11, 50, 60, 90]
    assert all("another signature" in section.notes[-1] for section in sections)
    rows = max(sections, key=lambda section: len(section.rows)).rows
    assert [row.difference for row in rows] == [None] * 3
    assert rows[1].options_text.endswith(" --lr 9")


def test_the_two_tracks_stand_apart_and_say_what_knew_the_benchmark(tmp_path):
    for augment in ("none", "concat", "grammar"):
        setting = {"benchmark": "toy", "model": "lstm", "size": "small", "method": "baseline"}
        write_runs(tmp_path, [10], setting=setting | {"augment": augment})
    strict, recombining = report_of(tmp_path).sections
    assert [row.setting["augment"] for row in strict.rows] == ["none", "concat"]
    assert (recombining.recombining, recombining.rows[0].difference) == (True, None)
    assert "#2: concat's bound on length was chosen with knowledge" in " ".join(strict.notes)
    assert FORMATS["md"](report_of(tmp_path)).count("recombining track") == 1


def test_one_seed_with_two_scores_is_refused(tmp_path):
    write_runs(tmp_path, [10])
    write_runs(tmp_path, [11])
    with pytest.raises(InputError, match="same setting and seed"):
        report_of(tmp_path)


def test_bad_input_gets_one_line(tmp_path):
    assert "holds no result.json" in refusal("report", tmp_path)
    assert "no number called 'speed'" in refusal("report --metric speed", FORMAT_1)
    write_runs(tmp_path, [10], format_version=2)
    assert "format version 2" in refusal("report", tmp_path)


def test_a_metric_can_be_any_number_of_a_result():
    result = json.loads((FORMAT_1 / "run/result.json").read_text())
    row = report_of(FORMAT_1, "by.case.once").sections[0].rows[0]
    assert row.mean == result["by"]["case"]["once"]["exact_match"]


@pytest.fixture
def nasty(tmp_path):
    tally = {NASTY: {"exact_match": 0, "correct": 0, "total": 1}}
    write_runs(tmp_path, [10, 12], data=NASTY, by={"case": tally})
    write_runs(tmp_path, [20, 22], "met", data=NASTY, by={"case": tally})
    row = {"id": 0, "case": NASTY, "source": NASTY, "reference": f"a {NASTY}", "output": "<b> a"}
    (tmp_path / "run0/predictions.jsonl").write_text(json.dumps(row))
    return report_of(tmp_path)


def test_users_text_stays_text(nasty, capsys):
    assert json.loads(FORMATS["json"](nasty))["rows"][0]["data"] == NASTY
    assert next(csv.DictReader(io.StringIO(FORMATS["csv"](nasty))))["data"] == f"'{NASTY}"
    assert r"=1+&lt;script>alert(1)&lt;/script>\_&amp;%\|\$\[red\]\\x" in FORMATS["md"](nasty)
    assert r"\textgreater{}\_\&\%\textbar{}\${[}red]\textbackslash{}x" in FORMATS["latex"](nasty)
    print_report(nasty)
    assert NASTY in capsys.readouterr().out


def test_the_page_is_self_contained_and_holds_users_text_as_text(nasty):
    page, tags, texts = FORMATS["html"](nasty), [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page)
    assert [tags.count(tag) for tag in ("script", "b", "img")] == [1, 0, 3]
    assert NASTY in texts
    assert re.search(r"</del>\s+a\s+<ins>", page)
    assert all(target.startswith("data:") for target in re.findall('(?:src|href)="(.*?)"', page))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(nasty, tmp_path):
    head = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{head}\n{FORMATS['latex'](nasty)}\\end{{document}}")
    run("pdflatex -halt-on-error -interaction nonstopmode a.tex", cwd=tmp_path)
    assert (tmp_path / "a.pdf").exists()


def test_token_diff():
    parts = [("same", "a"), ("missing", "b c"), ("extra", "x"), ("same", "d"), ("extra", "e")]
    assert list(token_diff("a b c d", "a x d e")) == parts


def test_a_leak_shows_its_share_and_a_warning_its_seed(tmp_path):
    audit = {"test_rows": 400, "in_training": 50, "reachable_by_substitution": 0}
    write_runs(tmp_path, [1, 2, 3], "met", audit=audit, warnings=["9 outputs were cut"])
    text = FORMATS["md"](report_of(tmp_path))
    assert "| 50 (12.5%) / 0 |" in text
    assert "#1, seed 1: 9 outputs were cut. Other seeds with a warning: 2, 3." in text
