"""`met prepare`, also run as `python -m data_prep`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from data_prep import flags
from data_prep.options import PrepareOptions, given_options
from data_prep.pipeline import Progress
from data_prep.prepare import prepare
from data_prep.summary import summary_lines


@contextmanager
def _shown_progress() -> Iterator[Progress]:
    """A spinner on a terminal; elsewhere a line for each step."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True).status("starting") as status:
            yield status.update
    else:
        start = time.monotonic()
        yield lambda step: print(f"[{time.monotonic() - start:5.1f} s] {step}", flush=True)


def prepare_command(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The folder to write.", show_default=False)],
    benchmark: flags.BenchmarkName = None,
    augment: Annotated[str, typer.Option(help=f"{flags.AUGMENTER_NAMES}, or a+b.")] = "none",
    variants: flags.Variants = None,
    copies: flags.Copies = None,
    primitives: flags.Primitives = None,
    max_frequency: flags.MaxFrequency = None,
    min_count: flags.MinCount = None,
    target_format: flags.TargetFormatName = None,
    dev_fraction: flags.DevFraction = None,
    seed: Annotated[int, typer.Option(help="Seeds the augmentation.")] = 1,
    force: Annotated[bool, typer.Option("--force", help="Replace a prepared folder.")] = False,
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
    """Make a folder that fairseq-train takes, from a benchmark or your own files."""
    options = PrepareOptions(**given_options(context.params))
    with _shown_progress() as progress:
        dataset, manifest = prepare(options, out, force, progress)
    print(f"prepared   {out}", flush=True)
    print(*summary_lines(dataset, manifest), sep="\n", flush=True)
    for warning in manifest["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
