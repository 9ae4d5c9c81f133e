"""Reading pairs from the files that people have."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.base.pairs import Pair
from data_prep.readers import records, tables
from data_prep.readers.rows import Columns, Notes, Row, tokenize
from data_prep.readers.text import read_lines

__all__ = ["Columns", "read_pairs"]

_USUAL_COLUMNS = Columns()


class Reading(NamedTuple):
    pairs: list[Pair]
    notes: Notes


def _rows(path: Path, lines: list[str], columns: Columns, notes: Notes) -> Iterable[Row]:
    filled = [line for line in lines if line.strip()]
    if not filled:
        return []
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name.lower())).suffix
    if suffix in (".tsv", ".csv"):
        return tables.table_rows(path, lines, "\t" if suffix == ".tsv" else None, columns, notes)
    if records.is_scan_line(filled[0]):
        return records.scan_rows(path, lines)
    if suffix in (".jsonl", ".json", ".ndjson") or filled[0].lstrip().startswith('{"'):
        return records.json_rows(path, lines, columns)
    # Commas are too common in plain sentences to make a table of a file not named .csv.
    return tables.table_rows(path, lines, "\t", columns, notes)


def read_pairs(
    path: Path,
    target_path: Path | None = None,
    columns: Columns = _USUAL_COLUMNS,
    encoding: str | None = None,
) -> Reading:
    """Read one file of pairs or, with `target_path`, two parallel files."""
    notes, lines = Notes(), read_lines(path, encoding)
    if target_path is None:
        rows = _rows(path, lines, columns, notes)
    else:
        rows = records.parallel_rows(path, lines, target_path, read_lines(target_path, encoding))
    pairs = [
        Pair(
            tokenize(row.source, "source", path, row.line),
            tokenize(row.target, "target", target_path or path, row.line),
            " ".join(row.case.split()),
        )
        for row in rows
    ]
    if not pairs:
        raise InputError(f"{path} holds no pairs")
    return Reading(pairs, notes)
