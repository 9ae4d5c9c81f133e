import re
from xml.etree import ElementTree

import met_lab
from met_lab.experiment.recipes import shipped_recipes
from scripts import update_results
from tests.helpers import ROOT, planned

RESULTS = ROOT / "results"
PAGE = (ROOT / "docs/results.md").read_text("utf-8")
REPORT = met_lab.report(RESULTS)


def labels_and_marks(svg):
    """What a plot shows, without the coordinates, which vary with matplotlib's version."""
    root = ElementTree.fromstring(svg)
    return [text.text for text in root.iterfind(".//{*}text")], len(root.findall(".//{*}use"))


def test_the_page_ends_with_the_table_of_the_committed_runs():
    assert PAGE.endswith(update_results.table())


def test_the_plot_shows_the_committed_runs():
    committed = (ROOT / "docs/results.svg").read_text("utf-8")
    assert labels_and_marks(committed) == labels_and_marks(update_results.plot())


def test_the_pages_cogs_cases_are_those_of_the_runs():
    stated = re.findall(r"([\d.]+) [a-z ]*lexical[a-z ]* ([\d.]+) [a-z ]*structural", PAGE)
    for figures, augment in zip(stated, ("oversample+concat", "grammar"), strict=True):
        runs = list(RESULTS.glob(f"cogs-*-{augment}-*"))
        rows = [met_lab.report(runs, metric=f"by.kind.{k}").rows for k in ("lexical", "structural")]
        assert figures == tuple(f"{row['mean']:.1f}" for (row,) in rows)


def test_the_readmes_figures_are_those_of_the_runs():
    measured = {
        (row["data"], row["name"], f"{row['mean']:.2f} ± {row['std'] or 0:.2f}", str(row["n"]))
        for row in REPORT.rows
    }
    readme = (ROOT / "README.md").read_text("utf-8")
    stated = re.findall(r"^\| `(\S+)` \| (.*?) \| (.*?) \| (\d+) \|", readme, re.MULTILINE)
    assert stated and set(stated) <= measured


def test_each_committed_run_is_one_that_a_shipped_recipe_makes_today():
    names = [name for name in shipped_recipes() if name.startswith("claims/")]
    made = {(run.stem, run.folder.name) for name in names for run in planned(recipe=name)}
    for folder in RESULTS.glob("*/seed*"):
        # Since format 2, a digest of the code follows.
        assert (re.sub(r"-\w{6}$", "", folder.parent.name), folder.name) in made
