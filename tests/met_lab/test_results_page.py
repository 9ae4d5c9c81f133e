"""What the manual quotes is what the code and the stored runs say."""

import gzip
import json
import re

import pytest

import met_lab
from met_lab.experiment.results import ARCHIVE, read_archive
from scripts import update_reference, update_results
from tests.helpers import FORMAT_1, FORMAT_2, ROOT, planned


def test_the_generated_pages_are_up_to_date():
    for path, text in (update_results.generated() | update_reference.pages()).items():
        assert path.read_text("utf-8") == text, f"run the script in scripts/ that writes {path}"


RESULTS_PAGE = (ROOT / "docs/results.md").read_text("utf-8")
EVIDENCE = re.compile(r"<!-- (\w+): (\S+): (.*?) -->")
HOLDS = {
    "gain": lambda row: row["significant"] and row["difference"] > 0,
    "loss": lambda row: row["significant"] and row["difference"] < 0,
    "unclear": lambda row: row["significant"] is False,
    "solved": lambda row: row["mean"] > 95,
    "unsteady": lambda row: min(row["values"]) < 50 and max(row["values"]) > 95,
    "failed": lambda row: row["mean"] < 50,
}
# A line with these words needs one of these kinds of evidence, in a comment beside it.
VERDICTS = {
    r"\*\*Yes": {"gain", "solved"},
    r"\*\*It fails": {"failed"},
    r"\*\*No[.,*]": {"loss"},
    r"\*\*Not always": {"unsteady"},
    r"\*\*Not shown|may be chance|gain is not significant": {"unclear"},
    r"significant gain|significantly (better|higher|above)": {"gain"},
    r"significant loss|significantly (worse|lower|below)": {"loss"},
}


def test_each_verdict_in_the_manual_is_that_of_the_report():
    rows = {(row["data"], row["system"]): row for row in met_lab.report(ROOT / "results").rows}
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    written = (page for page in pages if page.name != "runs.md")
    for line in (line for page in written for line in page.read_text("utf-8").splitlines()):
        evidence = EVIDENCE.findall(line)
        for kind, data, system in evidence:
            assert HOLDS[kind](rows[data, system]), line
        for words, kinds in VERDICTS.items():
            if re.search(words, line):
                assert kinds & {kind for kind, _, _ in evidence}, line
    judged = {each[1:] for each in EVIDENCE.findall(RESULTS_PAGE)}
    assert {name for name, row in rows.items() if row["declared"]} <= judged


def test_the_stored_runs_are_whole_recipes_from_one_commit():
    stored = read_archive(ROOT / "results" / ARCHIVE)
    assert len({result.commit for result in stored}) == 1
    runs = {(result.spec.key, result.spec.seed): result.declared.baseline for result in stored}
    recipes = re.findall(r"`(claims/\w+)`", RESULTS_PAGE.partition("## What we have not")[0])
    made = [run for name in set(recipes) for run in planned(recipe=name)]
    assert runs.keys() == {(run.spec.key, run.spec.seed) for run in made}
    for run in made:
        assert run.declared.baseline in (None, runs[run.spec.key, run.spec.seed])


def test_an_archive_reports_as_its_folders_do(tmp_path):
    paths = [FORMAT_1 / "run/result.json", *sorted(FORMAT_2.rglob("result.json"))]
    lines = (json.dumps(json.loads(path.read_text()) | {"commit": "abc"}) for path in paths)
    (archive := tmp_path / ARCHIVE).write_bytes(gzip.compress("\n".join(lines).encode()))
    expected = [(row["name"], row["mean"], "abc") for row in met_lab.report(paths).rows]
    for given in (archive, tmp_path):
        assert [(r["name"], r["mean"], r["commit"]) for r in met_lab.report(given).rows] == expected
    archive.write_bytes(archive.read_bytes()[:-9])
    with pytest.raises(met_lab.InputError, match="is damaged"):
        met_lab.report(archive)


@pytest.mark.parametrize("page", ["README.md", "CONTRIBUTING.md"])
def test_the_links_outside_the_site_lead_somewhere(page):
    links = re.findall(r"\]\((?!https)([^)#]+)(?:#([^)]+))?\)", (ROOT / page).read_text("utf-8"))
    assert links
    for path, anchor in links:
        headings = re.findall("(?m)^#+ (.*)", (ROOT / path).read_text("utf-8"))
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        ]
