import re

from met_lab.report.formats import FORMATS
from met_lab.report.table import build_report, find_results
from met_lab.sweep.hyperparameters import load_rules
from met_lab.sweep.plan import plan_runs
from met_lab.sweep.recipes import load_recipe, shipped_recipes
from tests.helpers import ROOT

RESULTS = ROOT / "results"
REPORT = build_report(find_results([RESULTS]))


def test_the_page_ends_with_the_report_of_the_committed_runs():
    assert (ROOT / "docs/results.md").read_text("utf-8").endswith(FORMATS["md"](REPORT))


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
