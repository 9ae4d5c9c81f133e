"""`met inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from data_prep.cli import Plugins, option
from data_prep.sampling.negatives import DEFAULT_EDITS, DEFAULT_RULE
from met_lab import api

_DRAWING = "Which negatives, as training is told"


def inspect(
    data: Annotated[Path, typer.Argument(metavar="DIR", help="A prepared folder.")],
    what: Annotated[
        str, typer.Argument(metavar="WHAT", help="negatives, augmented, lexicon or classes.")
    ],
    rows: Annotated[int | None, option("How many: by default 10 pairs, or all words.")] = None,
    as_json: Annotated[bool, option("Print one JSON object a line.", "--json")] = False,
    met_negatives: Annotated[
        str, option("evidence (the default), classes, or a plugin's rule.", panel=_DRAWING)
    ] = DEFAULT_RULE,
    met_edits: Annotated[
        str, option("Any of substitute (the default),insert,delete.", panel=_DRAWING)
    ] = DEFAULT_EDITS,
    seed: Annotated[
        int | None, option("The run's seed; by default that of the folder.", panel=_DRAWING)
    ] = None,
    epoch: Annotated[int, option("By default the first.", panel=_DRAWING)] = 1,
    plugins: Plugins = None,
) -> None:
    """Show what training will see: MET's negatives, added pairs, the lexicon or word classes."""
    found = api.inspect(
        data,
        what,
        rows=rows,
        met_negatives=met_negatives,
        met_edits=met_edits,
        seed=seed,
        epoch=epoch,
        plugin=plugins,
    )
    for line in (json.dumps(row, ensure_ascii=False) for row in found) if as_json else found.lines:
        print(line)
