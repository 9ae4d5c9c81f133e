"""`met inputs`, `met score`, `met compare` and `met report`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

from data_prep.cli import Plugins, option
from met_lab import api
from met_lab.scoring import display
from met_lab.scoring.score import Score

_DATA = "The prepared folder, or a benchmark's name."
_KEEP = "Keeping it for reports"
_PAPER = "For a paper"
Data = Annotated[str | None, option(_DATA)]
Plain = Annotated[bool, option("One output a line, in the order of `met inputs`.", "--plain")]
AsJson = Annotated[bool, option("Print JSON.", "--json")]
TestSample = Annotated[int | None, option("With a benchmark's name; as in `met run`.")]
DevFraction = Annotated[float | None, option("With a benchmark's name; 0 is its whole test set.")]


def inputs(
    data: Annotated[str, typer.Argument(help=_DATA)],
    subset: Annotated[str, typer.Option(help="train, valid or test.")] = "test",
    dev_fraction: DevFraction = None,
    test_sample: TestSample = None,
    plugins: Plugins = None,
) -> None:
    """Print the test inputs, one a line, for another system to answer."""
    sources = api.inputs(
        data, subset=subset, dev_fraction=dev_fraction, test_sample=test_sample, plugin=plugins
    )
    print(*sources, sep="\n")


def score(
    file: Annotated[Path, typer.Argument(help="What fairseq-generate printed, or a run's folder.")],
    data: Data = None,
    plain: Plain = False,
    subset: Annotated[str | None, option("If the output does not name it.")] = None,
    dev_fraction: DevFraction = None,
    test_sample: TestSample = None,
    as_json: AsJson = False,
    brief: Annotated[bool, option("Only the exact match.", "--brief")] = False,
    out: Annotated[Path | None, option("The folder of a sweep, or a new one.", panel=_KEEP)] = None,
    name: Annotated[str | None, option("The system's name.", panel=_KEEP)] = None,
    seed: Annotated[int, option("Which of the system's runs it is.", panel=_KEEP)] = 1,
    trained_on: Annotated[
        Path | None, option("Its training pairs, for the audit of leaks.", panel=_KEEP)
    ] = None,
    source_column: Annotated[str | None, option("The sources in that file.", panel=_KEEP)] = None,
    target_column: Annotated[str | None, option("The targets in that file.", panel=_KEEP)] = None,
    plugins: Plugins = None,
) -> None:
    """Score outputs by exact match, and by the data's own metric."""
    found = api.score(
        file,
        data=data,
        plain=plain,
        subset=subset,
        brief=brief,
        dev_fraction=dev_fraction,
        test_sample=test_sample,
        out=out,
        name=name,
        seed=seed,
        trained_on=trained_on,
        source_column=source_column,
        target_column=target_column,
        plugin=plugins,
    )
    for warning in found.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        keys = Score.model_fields.keys() - ({"by", "edits"} if brief else set())
        print(found.model_dump_json(indent=1, exclude_none=True, include=keys))
    else:
        print(*display.describe(found), sep="\n")


def compare(
    a: Annotated[Path, typer.Argument(help="An output file, or a seed's folder.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    data: Data = None,
    plain: Plain = False,
    metric: Annotated[
        str | None, option("exact_match or loose_match, in place of the data's own metric.")
    ] = None,
    dev_fraction: DevFraction = None,
    test_sample: TestSample = None,
    rows: Annotated[
        int, typer.Option(help="How many gained and lost examples to show.", min=0)
    ] = 5,
    as_json: AsJson = False,
    plugins: Plugins = None,
) -> None:
    """Compare B with A example by example: a paired test, the cases that moved, and token diffs."""
    from met_lab.reporting.comparison import describe

    with warnings.catch_warnings(record=True) as caught:
        found = api.compare(
            a,
            b,
            data=data,
            plain=plain,
            metric=metric,
            dev_fraction=dev_fraction,
            test_sample=test_sample,
            plugin=plugins,
        )
    print(found.model_dump_json(indent=1) if as_json else "\n".join(describe(found, rows)))
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)


def report(
    folders: Annotated[list[Path], typer.Argument(help="Folders that hold result.json files.")],
    report_format: Annotated[
        str | None, option("md, latex, csv, json, html, svg, pdf or png.", "--format")
    ] = None,
    metric: Annotated[
        str | None,
        option("In place of the data's own: bleu, dev_exact_match, by.kind.lexical, ..."),
    ] = None,
    against: Annotated[str | None, option("The row to compare all others with, by name.")] = None,
    out: Annotated[Path | None, option("A file to write instead of printing.")] = None,
    paper: Annotated[
        bool, option("One table: systems as rows, data as columns.", "--paper", panel=_PAPER)
    ] = False,
    figure: Annotated[
        str | None, option("scores, curves, cases or sizes, to a .pdf, .svg or .png.", panel=_PAPER)
    ] = None,
    labels: Annotated[
        Path | None, option("YAML of `our name: yours`, in your order.", panel=_PAPER)
    ] = None,
    caption: Annotated[str | None, option("The caption's first sentence.", panel=_PAPER)] = None,
    latex_label: Annotated[str | None, option("Its \\label, as tab:main.", panel=_PAPER)] = None,
    notes: Annotated[str | None, option("brief, full or none.", panel=_PAPER)] = None,
    last: Annotated[bool, option("Add the last update's score.", "--last", panel=_PAPER)] = False,
    average: Annotated[
        bool, option("Add the mean over the data sets.", "--average", panel=_PAPER)
    ] = False,
    plugins: Plugins = None,
) -> None:
    """Compare finished runs: means, spread, significance and the published figures."""
    from met_lab.reporting.report import IMAGES

    found = api.report(
        folders,
        metric=metric,
        against=against,
        paper=paper,
        labels=labels,
        figure=figure,
        caption=caption,
        latex_label=latex_label,
        notes=notes,
        last=last,
        average=average,
        plugin=plugins,
    )
    if out:
        found.save(out, report_format)
    elif report_format:
        sys.stdout.write(found.render(report_format))
    else:
        found.show()
    if (report_format or (out and out.suffix[1:])) in IMAGES:
        print(found.caption, file=sys.stdout if out else sys.stderr)
