"""`met split`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from data_prep.base.plugins import load_plugins
from data_prep.benchmarks import BENCHMARKS
from data_prep.cli import Plugins, option
from data_prep.readers import Columns, read_pairs

_Column = Annotated[str | None, option("A column's name, or its number from 1.")]


def split(
    file: Annotated[Path, typer.Argument(help="Your pairs, or a benchmark for its training set.")],
    by: Annotated[str, option("ids, length, template or mcd.")],
    out: Annotated[Path, option("The folder to write.")],
    ids: Annotated[Path | None, option("For --by ids: rows, numbered from 0.")] = None,
    test_fraction: Annotated[float, typer.Option(help="The share of test rows.")] = 0.25,
    dev_fraction: Annotated[float, typer.Option(help="The share of dev rows, as test's.")] = 0.0,
    seed: Annotated[int, typer.Option(help="Another gives another split.")] = 1,
    target: Annotated[Path | None, option("The targets, for two parallel files.")] = None,
    source_column: _Column = None,
    target_column: _Column = None,
    case_column: _Column = None,
    encoding: Annotated[str | None, option("Such as cp1252, if it is not Unicode.")] = None,
    plugins: Plugins = None,
) -> None:
    """Split pairs so that the test set needs compositional generalization."""
    from data_prep.splitting import split_pairs

    load_plugins(plugins)
    if str(file) in BENCHMARKS and not file.is_file():
        pairs = BENCHMARKS[str(file)].load().train
    else:
        columns = Columns(source_column, target_column, case_column)
        pairs, notes = read_pairs(file, target, columns, encoding)
        for note in notes:
            print(f"note        {note}")
    facts = split_pairs(pairs, out, by, ids, test_fraction, dev_fraction, seed)
    measured_on = "the targets' trees" if facts["of_trees"] else "the sources' words"
    print("rows        " + ", ".join(f"{n:,} {subset}" for subset, n in facts["rows"].items()))
    print(
        f"divergence  atoms {facts['atom_divergence']:.3f}, "
        f"compounds {facts['compound_divergence']:.3f}, on {measured_on}"
    )
    options = (word for name in facts["rows"] for word in (f"--{name}", f"{out}/{name}.tsv"))
    print(f"options     {shlex.join(options)}")
