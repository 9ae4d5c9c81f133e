"""`met prepare` and `met inspect`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from data_prep.base.errors import InputError, choose
from data_prep.base.plugins import PluginNames, load_plugins
from data_prep.preparation import inspection
from data_prep.preparation import prepare as building
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.options import PrepareOptions
from data_prep.sampling.negatives import DEFAULT_EDITS, DEFAULT_RULE

Place = str | os.PathLike


def prepare(
    benchmark: str | None = None,
    *,
    out: Place,
    force: bool = False,
    plugin: PluginNames = None,
    set: Mapping[str, object] | None = None,
    **options: Any,
) -> PreparedFolder:
    """Make a folder that fairseq-train takes. `options` are those of `met prepare`."""
    load_plugins(plugin)
    checked = PrepareOptions.of(
        {"benchmark": benchmark, **options, **(set or {})}, needs_test=False
    )
    building.prepare(checked, Path(out), force)
    return PreparedFolder(Path(out))


def inspect(
    data: Place,
    what: str,
    *,
    rows: int | None = None,
    met_negatives: str = DEFAULT_RULE,
    met_edits: str = DEFAULT_EDITS,
    seed: int | None = None,
    epoch: int = 1,
    plugin: PluginNames = None,
) -> inspection.Inspection:
    """Return a prepared folder's negatives, augmented pairs, lexicon or classes, as dicts.

    The negatives are those that training draws in this epoch, with these flags and this seed.
    """
    load_plugins(plugin)
    if rows is not None and rows < 1:
        raise InputError(f"--rows must be 1 or more, not {rows}")
    drawing = inspection.Drawing(met_negatives, met_edits, seed, epoch)
    views: dict[str, Callable[..., inspection.Inspection]] = {
        "negatives": partial(inspection.inspect_negatives, drawing=drawing),
        "augmented": inspection.inspect_augmented,
        "lexicon": inspection.inspect_lexicon,
        "classes": inspection.inspect_classes,
    }
    return choose("thing to inspect", what, views)(PreparedFolder(Path(data)), rows)
