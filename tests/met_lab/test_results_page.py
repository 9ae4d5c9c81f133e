"""What the manual quotes is what the code and the stored runs say."""

import gzip
import json
import re

import pytest

import met_lab
from met_lab.experiment.flags import canonical
from met_lab.experiment.recipes import shipped_recipes
from met_lab.experiment.results import ARCHIVE, read_archive
from scripts import update_reference, update_results
from tests.helpers import FORMAT_1, FORMAT_2, ROOT, planned


def test_the_generated_pages_are_up_to_date():
    for path, text in (update_results.generated() | update_reference.pages()).items():
        assert path.read_text("utf-8") == text, f"run the script in scripts/ that writes {path}"


EVIDENCE = re.compile(r"<!-- (\w+): (\S+): (.*?) -->")
HOLDS = {
    "gain": lambda row: row["significant"] and row["difference"] > 0,
    "loss": lambda row: row["significant"] and row["difference"] < 0,
    "unclear": lambda row: row["significant"] is False,
    "solved": lambda row: row["mean"] > 95,
    "failed": lambda row: row["mean"] < 50,
}
# A line with these words needs one of these kinds of evidence, in a comment beside it.
VERDICTS = {
    r"\*\*Yes": {"gain", "solved", "failed"},
    r"\*\*No[.,*]": {"loss"},
    r"\*\*Not shown|may be chance|gain is not significant": {"unclear"},
    r"significant gain|significantly (better|higher|above)": {"gain"},
    r"significant loss|significantly (worse|lower|below)": {"loss"},
}


def test_each_verdict_in_the_manual_is_that_of_the_report():
    rows = {(row["data"], row["system"]): row for row in met_lab.report(ROOT / "results").rows}
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    written = (page for page in pages if page.name != "runs.md")
    checked = 0
    for line in (line for page in written for line in page.read_text("utf-8").splitlines()):
        evidence = EVIDENCE.findall(line)
        for kind, data, system in evidence:
            assert HOLDS[kind](rows[data, system]), line
            checked += 1
        for words, kinds in VERDICTS.items():
            if re.search(words, line):
                assert kinds & {kind for kind, _, _ in evidence}, line
    assert checked > 30


def test_each_stored_run_is_one_that_a_shipped_recipe_makes():
    def identity(run):
        spec = run.spec
        names = spec.data.name, spec.data.augment, spec.given.get("target_format"), spec.seed
        return str((names, canonical(spec.hyperparameters)))

    names = [name for name in shipped_recipes() if name.startswith("claims/")]
    made = {identity(run) for name in names for run in planned(recipe=name)}
    assert {identity(run) for run in read_archive(ROOT / "results" / ARCHIVE)} <= made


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
