"""`met run`."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data_prep import flags
from data_prep.errors import InputError
from data_prep.folder import PreparedFolder
from data_prep.options import given_options

if TYPE_CHECKING:
    from met_lab.sweep.plan import Run


def _option(text: str, panel: str = "The grid", **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, show_default=False, **settings)


def run_command(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The folder for data and runs.", show_default=False)],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BENCHMARK] [-- FAIRSEQ_FLAGS]", show_default=False),
    ] = None,
    model: Annotated[str | None, _option("transformer, lstm, embedding_attention; or A,B.")] = None,
    method: Annotated[
        str | None, _option("baseline, met, met_meta, maml, met_maml; or A,B.")
    ] = None,
    augment: Annotated[str | None, _option(f"{flags.AUGMENTER_NAMES}, a+b; or X,Y.")] = None,
    size: Annotated[str | None, _option("small (for a CPU) or paper.")] = None,
    seeds: Annotated[int | None, _option("How many seeds each setting gets.")] = None,
    recipe: Annotated[str | None, _option("A name from `met recipes`, or a file.")] = None,
    hyperparameters: Annotated[Path | None, _option("Rules that override ours.")] = None,
    jobs: Annotated[int | None, _option("Runs at once.", "Where", min=1)] = None,
    threads: Annotated[int | None, _option("CPU threads for each run.", "Where", min=1)] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Use no GPU, even if there is one.")] = False,
    slurm: Annotated[bool, typer.Option("--slurm", help="Submit the runs to Slurm.")] = False,
    slurm_option: Annotated[
        list[str] | None, _option("An sbatch option, NAME or NAME=VALUE; repeatable.", "Where")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print a script instead.")] = False,
    variants: flags.Variants = None,
    copies: flags.Copies = None,
    primitives: flags.Primitives = None,
    max_frequency: flags.MaxFrequency = None,
    min_count: flags.MinCount = None,
    target_format: flags.TargetFormatName = None,
    dev_fraction: flags.DevFraction = None,
    train: flags.PairFile = None,
    valid: flags.PairFile = None,
    test: flags.PairFile = None,
    train_target: flags.TargetFile = None,
    valid_target: flags.TargetFile = None,
    test_target: flags.TargetFile = None,
    source_column: flags.Column = None,
    target_column: flags.Column = None,
    case_column: flags.Column = None,
    split_punctuation: flags.SplitPunctuation = False,
    lexicon: flags.LexiconFile = None,
    classes: flags.ClassesFile = None,
) -> None:
    """Prepare, train, decode and score a grid of runs. Start it again to resume."""
    from met_lab.sweep.hyperparameters import load_rules, parse_flags
    from met_lab.sweep.plan import plan_runs
    from met_lab.sweep.recipes import Recipe, load_recipe
    from met_lab.sweep.script import script_lines

    words = list(arguments or [])
    benchmark = words.pop(0) if words and not words[0].startswith("--") else None
    axes = {"benchmark": benchmark, "model": model, "augment": augment, "method": method}
    axes |= {"size": size, "target_format": target_format}
    overrides = given_options(context.params) | parse_flags(words)
    overrides |= {"--cpu": True} if cpu else {}
    overrides |= {name: text.split(",") for name, text in axes.items() if text}
    if slurm_option and not slurm:
        raise InputError("--slurm-option needs --slurm")
    grid = load_recipe(recipe) if recipe else Recipe([{}])
    seeds = grid.seeds if seeds is None else seeds
    runs = plan_runs(grid.settings(overrides), load_rules(hyperparameters), seeds, out)
    if dry_run:
        print(*script_lines(runs), sep="\n")
    else:
        _sweep(runs, jobs, threads, (slurm_option or []) if slurm else None)


def _sweep(
    runs: Sequence["Run"], jobs: int | None, threads: int | None, slurm: list[str] | None
) -> None:
    from met_lab.report.formats import print_report
    from met_lab.report.table import build_report
    from met_lab.results import RESULT, read_result
    from met_lab.scoring.score import headline
    from met_lab.sweep import devices, machine
    from met_lab.sweep.execute import is_finished
    from met_lab.sweep.local import run_locally

    pending = [run for run in runs if not is_finished(run)]
    print(
        f"runs: {len(pending)} to do, {len(runs) - len(pending)} finished before", file=sys.stderr
    )
    failures: dict[Path, str] = {}
    try:
        if pending and slurm is not None:
            from met_lab.sweep.slurm import run_on_slurm

            failures = run_on_slurm(pending, threads or 1, slurm)
        elif pending:
            cores = machine.core_count()
            gpus = [] if all(run.on_cpu for run in pending) else devices.usable_gpus()
            places = devices.places(gpus, (run.setting["size"] for run in pending))
            usable = max(1, cores // (threads or 1))
            jobs = jobs or min(len(places), max(usable, len(gpus))) or usable
            # By all runs, not the pending ones: the thread count changes the last bits of sums.
            threads = threads or max(1, cores // min(jobs, len(runs)))
            failures = run_locally(pending, jobs, threads, places)
    except KeyboardInterrupt:
        print("stopped; the same command goes on from here", file=sys.stderr)
        raise typer.Exit(130) from None

    _repeat_remarks_on_data(runs)
    if finished := [run.folder / RESULT for run in runs if run.folder not in failures]:
        print_report(build_report(finished))
        if len(runs) == 1:
            print(headline(read_result(finished[0])))
    for run in runs:
        if run.folder in failures:
            print(f"error: {run.label}: {failures[run.folder]}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _repeat_remarks_on_data(runs: Sequence["Run"]) -> None:
    """What `met prepare` wanted the user to check, which went to its log."""
    remarks = []
    for data in dict.fromkeys(run.data for run in runs):
        with suppress(InputError):  # Its runs have failed, and say why.
            manifest = PreparedFolder(data).manifest
            remarks += [f"note: {text}" for text in manifest["notes"]]
            remarks += [f"warning: {text}" for text in manifest["warnings"]]
    for remark in dict.fromkeys(remarks):
        print(remark, file=sys.stderr)
