"""Add sweeps to results/, and rewrite the pages that quote it: [COMMIT OUT ...]"""

import gzip
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

import met_lab
from met_lab.api.running import request
from met_lab.experiment.flags import as_label
from met_lab.experiment.recipes import load_recipe, shipped_recipes
from met_lab.experiment.results import ARCHIVE, RESULT, read_archive
from met_lab.reporting import charts
from met_lab.reporting.findings import Findings, findings_in
from met_lab.reporting.published import Published, departures, figure_for, published_figures
from met_lab.reporting.rows import Row, sections_of
from met_lab.reporting.wording import p_text, score_text

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / "results"
_GENERATED = re.compile(r"(?s)(?<=<!-- generated table -->\n\n).*?(?=\n\n<!-- end -->)")
_HEADLINE = "geoquery/query"


def _table(rows: Iterable[list[str]], *headings: str) -> str:
    return tabulate(rows, headings, "github", stralign=None, disable_numparse=True)


def _trained_rows(metric: str) -> list[Row]:
    """Return the stored rows without the prompted ones, which have no dev score."""
    results = [each for each in read_archive(RESULTS / ARCHIVE) if not each.spec.is_prompted]
    return [row for section in sections_of(results, [], metric) for row in section.rows]


def _headline() -> Findings:
    """Return the stored rows on the README's data."""
    findings = findings_in([RESULTS], None, None, {})
    sections = [section for section in findings.sections if section.data == _HEADLINE]
    return replace(findings, sections=sections)


def _readme_table(findings: Findings) -> str:
    lines = []
    for row in findings.rows:
        lines.append([row.name, score_text(row, 1)])
        difference = findings.differences.get(row)
        if difference and difference.is_declared and difference.test:
            low, high = difference.test.interval or (math.nan, math.nan)
            lines[-1].append(f"{difference.mean:+.1f} ({low:+.1f} to {high:+.1f})")
            lines[-1].append(p_text(difference.holm_p))
    return _table(lines, "System", "Exact match", "Gain (95% interval)", "Holm's p")


def _our_scores(figure: Published, rows: Iterable[Row]) -> str:
    """Return all our scores for a published figure, from the nearest row to the farthest."""
    alike = [row for row in rows if figure_for(row.spec, figure.subset) == figure]
    alike.sort(key=lambda row: len(departures(row)))
    return "; ".join(score_text(row, 1) + ("\\*" if departures(row) else "") for row in alike)


def _reproduction(name: str, ours: dict[str, list[Row]]) -> Iterator[str]:
    """Yield the section on one table of a paper."""
    paper, _, part = name.partition("/")
    recipe = load_recipe(name)
    runs = request(None, recipe=name, size="paper").runs(ROOT / "runs")
    updates = sum(run.spec.updates for run in runs)
    figures = [
        figure
        for figure in published_figures()
        if re.fullmatch(rf"{paper}.*,{part}(\.\d)?", figure.source.lower().replace(" ", ""))
    ]
    if not figures:
        return
    yield f"### {figures[0].source}: {recipe.title}"
    yield f"```sh\nmet run --recipe {name} --size paper --out runs/{paper}-{part}\n```"
    yield f"That makes {len(runs):,} runs, with {updates:,} updates in all."
    if figures[0].subset == "dev":
        yield "These are dev scores, which `met report --metric dev_exact_match` shows."
    lines = []
    for figure in figures:
        choices = [figure.model, figure.augment, figure.method, as_label(figure.options)]
        margin = max(1, 2 * figure.std * math.sqrt(2 / len(recipe.seeds)))
        low, high = max(0, figure.mean - margin), min(100, figure.mean + margin)
        lines.append(
            [
                figure.benchmark,
                "`{}`".format(" ".join(each for each in choices if each not in ("", "none"))),
                f"{figure.mean:.1f} ± {figure.std:.1f}",
                f"{low:.1f} to {high:.1f}",
                _our_scores(figure, ours[figure.subset]),
            ]
        )
    yield _table(lines, "Data", "Row", "Published", "Reproduced", "Ours, small")


def _reproductions() -> str:
    ours = {"test": _trained_rows("exact_match"), "dev": _trained_rows("dev_exact_match")}
    names = [
        name
        for paper in ("jiang", "auersperger")
        for name in shipped_recipes()
        if name.startswith(paper)
    ]
    return "\n\n".join(block for name in names for block in _reproduction(name, ours))


def generated() -> dict[Path, str]:
    """Return the text of each file that follows from the archive."""
    report = met_lab.report(RESULTS)
    tables = {
        "README.md": _readme_table(_headline()),
        "docs/runs.md": report.render("md").replace("### ", "## ").strip(),
        "docs/reproducing.md": _reproductions(),
    }
    files = {RESULTS / "results.csv": report.render("csv")}
    for name, table in tables.items():
        before, after = _GENERATED.split((ROOT / name).read_text("utf-8"))
        files[ROOT / name] = before + table + after
    return files


def add(commit: str, sweeps: Iterable[Path]) -> None:
    """Store the runs of these sweeps, and drop those of any other commit."""
    lines = gzip.decompress((RESULTS / ARCHIVE).read_bytes()).splitlines()
    results = [result for result in map(json.loads, lines) if result["commit"] == commit]
    for sweep in sweeps:
        for path in sweep.glob(f"runs/*/seed*/{RESULT}"):
            results.append(json.loads(path.read_bytes()) | {"commit": commit})
    # A seed that ran twice keeps its first score.
    by_run = {(result["data"], result["key"], result["seed"]): result for result in results[::-1]}
    text = "".join(json.dumps(by_run[run], ensure_ascii=False) + "\n" for run in sorted(by_run))
    (RESULTS / ARCHIVE).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if sys.argv[1:]:
        add(sys.argv[1], map(Path, sys.argv[2:]))
    for path, text in generated().items():
        path.write_text(text, "utf-8")
    (ROOT / "docs/geoquery.svg").write_bytes(charts.draw("scores", _headline(), None, "svg"))
