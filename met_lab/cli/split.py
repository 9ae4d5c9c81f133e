"""`met split`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.base.plugins import load_plugins
from data_prep.benchmarks import BENCHMARKS
from data_prep.cli import Plugins, option, shown_progress
from data_prep.readers import Columns, read_pairs
from data_prep.splitting.overlap import describe_overlap
from data_prep.splitting.split import source_names, split_pairs

_LEAST_GAIN = 0.1
_Column = Annotated[str | None, option("A column's name, or its number from 1.")]


def split(
    file: Annotated[Path, typer.Argument(help="Your pairs, or a benchmark for its training set.")],
    by: Annotated[str, option("template, group, mcd, length or ids.")],
    out: Annotated[Path, option("The folder to write.")],
    ids: Annotated[Path | None, option("For --by ids: pairs, numbered from 0.")] = None,
    group_column: Annotated[str | None, option("For --by group: your own templates.")] = None,
    test_fraction: Annotated[float, typer.Option(help="The share of test pairs.")] = 0.25,
    dev_fraction: Annotated[float, typer.Option(help="The share of dev pairs.")] = 0.0,
    seed: Annotated[int, typer.Option(help="The random seed.")] = 1,
    target: Annotated[Path | None, option("The targets, for two parallel files.")] = None,
    source_column: _Column = None,
    target_column: _Column = None,
    case_column: _Column = None,
    encoding: Annotated[str | None, option("Such as cp1252, if it is not Unicode.")] = None,
    plugins: Plugins = None,
) -> None:
    """Split pairs so that the test set needs compositional generalization."""
    load_plugins(plugins)
    if str(file) in BENCHMARKS and not file.is_file():
        pairs = BENCHMARKS[str(file)].load().train
        parts: list[list[str]] = []
        grouped = pairs if group_column == "case" else []
    else:
        columns = Columns(source_column, target_column, case_column)
        pairs, notes, parts = read_pairs(file, target, columns, encoding)
        for note in notes:
            print(f"note        {note}")
        if group_column:
            grouped = read_pairs(file, target, columns._replace(case=group_column), encoding).pairs
    groups = _groups(file, group_column, grouped) if group_column else None
    with shown_progress() as progress:
        made = split_pairs(
            pairs, out, by, ids, test_fraction, dev_fraction, seed, groups, progress, parts
        )
    print("pairs       " + ", ".join(f"{len(rows):,} {name}" for name, rows in made.rows.items()))
    for line in describe_overlap(made.overlap):
        print(f"overlap     {line}")
    if made.unseen:
        some = ", ".join(made.unseen[:6]) + (", ..." if made.unseen[6:] else "")
        print(
            f"unseen      {len(made.unseen):,} symbols of test targets are not in training: {some}"
        )
    print(
        f"divergence  atoms {made.atom_divergence:.3f}, "
        f"compounds {made.compound_divergence:.3f}, on the targets' {made.kind}"
    )
    if by == "mcd" and made.compound_divergence < made.random_divergence + _LEAST_GAIN:
        print(
            f"warning: a random split has a compound divergence of {made.random_divergence:.3f}, "
            "so this one is hardly harder; the pairs are too few or too alike for --by mcd",
            file=sys.stderr,
        )
    options = [word for name in made.rows for word in (f"--{name}", f"{out}/{name}.tsv")]
    if parts:
        options += ["--source-column", ",".join(source_names(parts))]
    print(f"options     {shlex.join(options)}")


def _groups(file: Path, column: str, pairs: list[Pair]) -> list[str]:
    """Return the groups of pairs that were read with that column as their case."""
    groups = [pair.case for pair in pairs]
    if not any(groups):
        raise InputError(f"{file} has no groups in a column {column!r}")
    if "" in groups:
        source = " ".join(pairs[groups.index("")].source)
        raise InputError(f"{file}: the pair of {source[:60]!r} has no group in {column!r}")
    return groups
