"""The command-line flags that `met prepare` and `met run` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from data_prep.augmenters import AUGMENTERS

AUGMENTER_NAMES = ", ".join(["none", *AUGMENTERS])


def _option(text: str, panel: str) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, show_default=False)


_OWN, _AUGMENT = "Your own data", "Augmentation"

BenchmarkName = Annotated[
    str | None,
    typer.Argument(help="scan/SPLIT, cogs, cogs/train_100 or toy.", show_default=False),
]
PairFile = Annotated[Path | None, _option("TSV, CSV, JSON Lines or SCAN lines.", _OWN)]
TargetFile = Annotated[Path | None, _option("The targets, for two parallel files.", _OWN)]
Column = Annotated[str | None, _option("A column's name, or its number from 1.", _OWN)]
SplitPunctuation = Annotated[
    bool,
    typer.Option(
        "--split-punctuation",
        help="Split targets like f(g(x)) at punctuation; they are joined again for scoring.",
        rich_help_panel=_OWN,
    ),
]
TargetFormatName = Annotated[
    str | None,
    _option("For COGS: plain, short, tree or flat; converted back for scoring.", _AUGMENT),
]
LexiconFile = Annotated[Path | None, _option("Lines of: source word, tab, target token.", _OWN)]
ClassesFile = Annotated[Path | None, _option("Lines of: source word, tab, class.", _OWN)]
Variants = Annotated[
    int | None, _option("Fresh words per primitive (prim2primx) or class (artificial).", _AUGMENT)
]
Copies = Annotated[int | None, _option("New rows per training row, at most.", _AUGMENT)]
Primitives = Annotated[str | None, _option("The words to change, as W,W.", _AUGMENT)]
MaxFrequency = Annotated[
    float | None, _option("Leave alone words in more than this share of sentences.", _AUGMENT)
]
MinCount = Annotated[int | None, _option("Leave alone words in fewer sentences.", _AUGMENT)]
DevFraction = Annotated[
    float | None,
    typer.Option(
        help="The share of the test set that picks the checkpoint (0.1 without a dev set). "
        "0 scores the last checkpoint on the whole test set.",
        show_default=False,
    ),
]
