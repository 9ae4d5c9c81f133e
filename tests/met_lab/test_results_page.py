import re
from xml.etree import ElementTree

from met_lab.report.formats import FORMATS
from met_lab.report.table import build_report, find_results
from met_lab.sweep.hyperparameters import load_rules
from met_lab.sweep.plan import plan_runs
from met_lab.sweep.recipes import load_recipe, shipped_recipes
from tests.helpers import ROOT

RESULTS = ROOT / "results"
PAGE = (ROOT / "docs/results.md").read_text("utf-8")
REPORT = build_report(find_results([RESULTS]))


def labels_and_marks(svg):
    """What a plot shows, without the coordinates, which vary with matplotlib's version."""
    root = ElementTree.fromstring(svg)
    return [text.text for text in root.iterfind(".//{*}text")], len(root.findall(".//{*}use"))


def test_the_page_ends_with_the_report_of_the_committed_runs():
    assert PAGE.endswith(FORMATS["md"](REPORT))


def test_the_plot_shows_every_committed_run():
    committed = (ROOT / "docs/results.svg").read_text("utf-8")
    assert labels_and_marks(committed) == labels_and_marks(FORMATS["svg"](REPORT))


def test_the_pages_cogs_cases_are_those_of_the_runs():
    stated = re.findall(r"^\| (?:all (\w+)|`(\w+)`) \| ([\d.]+) \| ([\d.]+) \|", PAGE, re.MULTILINE)
    tracks = [
        find_results(list(RESULTS.glob(f"cogs-*-{augment}-*")))
        for augment in ("oversample+concat", "grammar")
    ]
    assert stated
    for kind, case, *figures in stated:
        metric = f"by.kind.{kind}" if kind else f"by.case.{case}"
        means = [build_report(runs, metric).sections[0].rows[0].mean for runs in tracks]
        assert figures == [f"{mean:.1f}" for mean in means], metric


def test_the_readmes_figures_are_those_of_the_runs():
    measured = {
        (section.data, row.name, f"{row.mean:.2f} ± {row.std or 0:.2f}", str(len(row.values)))
        for section in REPORT.sections
        for row in section.rows
    }
    readme = (ROOT / "README.md").read_text("utf-8")
    stated = re.findall(r"^\| `(\S+)` \| (.*?) \| (.*?) \| (\d+) \|", readme, re.MULTILINE)
    assert stated and set(stated) <= measured


def test_each_committed_run_is_one_that_a_shipped_recipe_makes_today():
    recipes = [load_recipe(name) for name in shipped_recipes() if name.startswith("claims/")]
    planned = {
        run.folder.relative_to(ROOT / "runs")
        for recipe in recipes
        for run in plan_runs(recipe.settings({}), load_rules(), recipe.seeds, ROOT)
    }
    assert {path.parent.relative_to(RESULTS) for path in find_results([RESULTS])} <= planned
