"""A table's rows: finding the header and the columns."""

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.readers.headers import without_header
from data_prep.readers.rows import (
    SOURCE_NAMES,
    TARGET_NAMES,
    Columns,
    Notes,
    Positions,
    RawPair,
    are_names_of_columns,
    find_name,
    joined_tokens,
    named_columns,
    note_several_sources,
    source_choices,
)

_ROWS_SEARCHED_FOR_HEADER = 10
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST = re.compile(rf"\[\s*(?:(?:{_STRING})(?:\s*,)?\s*)+\]")


class TableLine(NamedTuple):
    line: int
    cells: list[str]  # Stripped, without the empty ones at the end.
    spans_lines: bool = False
    # By column, why a spreadsheet's cell cannot be read.
    doubts: Mapping[int, str] = {}


def record(line: int, cells: Sequence[str], spans_lines: bool = False) -> TableLine:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return TableLine(line, stripped, spans_lines)


def _is_number(choice: str | None) -> bool:
    return bool(re.fullmatch(r"\d+(, *\d+)*", choice or ""))


def find_header(records: Sequence[TableLine], columns: Columns) -> int | None:
    source, target = (None if _is_number(name) else name for name in columns[:2])
    for at, each in enumerate(records[:_ROWS_SEARCHED_FOR_HEADER]):
        sources = (
            find_name(each.cells, c, SOURCE_NAMES) for c in source_choices(each.cells, source)
        )
        if any(sources) and find_name(each.cells, target, TARGET_NAMES):
            return at
    return None


def _unnamed_columns(
    path: Path, records: Sequence[TableLine], columns: Columns, notes: Notes
) -> tuple[Positions, int]:
    """Return the positions of the columns of a file with no header, and how many columns it has."""
    first = records[0]
    place, width = f"{path}, line {first.line}", len(first.cells)
    if columns.source or columns.target:
        numbers = Columns(columns.source or "1", columns.target or "2", columns.case)
        if not all(map(_is_number, numbers[:2])):
            named_columns(first.cells, columns, place)
        width = max(len(each.cells) for each in records)
        return named_columns([f"column {at + 1}" for at in range(width)], numbers, place), width
    if width < 2:
        raise InputError(
            f"{place}: only one column, so a side is empty; a title needs a header row below it, "
            "and two parallel files need --train-target and --test-target"
        )
    bare = [cell.strip('"') for cell in first.cells]
    has_usual_names = are_names_of_columns(first.cells[:2]) and len(records) > 1
    if has_usual_names or find_name(bare, None, SOURCE_NAMES + TARGET_NAMES):
        raise InputError(
            f"{place}: this may be a header; name the columns with --source-column and "
            "--target-column, or add a header `source`, `target` above it if it is a pair"
        )
    if width > 3 or (width == 3 and columns.case != "3" and not _third_is_a_case(records)):
        raise InputError(
            f"{place}: {width} columns and no known header; set --source-column and "
            "--target-column to names or numbers, or quote text that holds the delimiter"
        )
    notes.may_begin_with_a_header = True
    notes.append(
        f"{path.name} has no header; line {first.line} is read as the pair "
        f"{first.cells[0][:40]!r} -> {first.cells[1][:40]!r}"
        + (", and the third column as its case" if width == 3 else "")
    )
    return Positions([0], 1, 2 if width == 3 else None), width


def _third_is_a_case(records: Sequence[TableLine]) -> bool:
    """Tell whether a few one-word labels stand beside two columns of sentences, as in COGS."""
    if any(len(each.cells) != 3 for each in records):
        return False
    sources, targets, labels = zip(*(each.cells for each in records), strict=True)
    return (
        len(set(labels)) <= len(labels) / 2
        and not any(" " in label for label in labels)
        and all(any(" " in cell for cell in column) for column in (sources, targets))
    )


def _with_lists_joined(path: Path, rows: list[RawPair], notes: Notes) -> list[RawPair]:
    """Join the lists of tokens that pandas has written into cells as Python prints them."""
    said = len(notes)
    for side in ("source", "target"):
        cells = [getattr(row, side) for row in rows]
        # A target may really be a list, but then seldom in Python's quotes.
        as_pandas = side == "source" or len(notes) > said or any("['" in cell for cell in cells)
        if rows and as_pandas and all(map(_LIST.fullmatch, cells)):
            notes.append(
                f"{path.name}: each {side}, such as ['a', 'b'], is read as a list of tokens"
            )
            joined = (_joined(f"{path}, line {r.line}", side, getattr(r, side)) for r in rows)
            rows = [r._replace(**{side: text}) for r, text in zip(rows, joined, strict=True)]  # type: ignore[arg-type]
    return rows


def _joined(place: str, side: str, listed: str) -> str:
    with suppress(SyntaxError, ValueError):
        return joined_tokens(place, side, list(map(ast.literal_eval, re.findall(_STRING, listed))))
    return listed


def table_rows(
    path: Path, found: Sequence[TableLine], columns: Columns, notes: Notes
) -> list[RawPair]:
    filled = [each for each in found if each.cells]
    return _with_lists_joined(path, _rows(path, filled, columns, notes), notes) if filled else []


def _rows(
    path: Path, records: Sequence[TableLine], columns: Columns, notes: Notes
) -> list[RawPair]:
    header, at = None, find_header(records, columns)
    if at is None:
        positions, width = _unnamed_columns(path, records, columns, notes)
    else:
        header = records[at].cells
        below = [each.cells for each in records[at + 1 :]]
        if below and all(len(c) == len(header) + 1 and c[0].isdecimal() for c in below):
            header = ["", *header]  # R gives its row numbers no name.
        width = len(header)
        positions = named_columns(header, columns, f"{path}, line {records[at].line}")
        note_several_sources(path, header, positions, notes)
        for title in records[:at]:
            if all(column < len(title.cells) and title.cells[column] for column in positions.sides):
                raise InputError(
                    f"{path}, line {title.line}: this may be a pair or a title, above the header "
                    f"on line {records[at].line}; move or remove it"
                )
            notes.append(f"{path.name}, line {title.line} is read as a title")
        records = records[at + 1 :]

    rows = [_row(path, each, positions, width) for each in records]
    if header is None:
        rows = without_header(path, rows, notes)
        if len(rows) < len(records):
            header, records = records[0].cells, records[1:]
    for each in records:
        if each.cells == header:
            raise InputError(f"{path}, line {each.line}: the header stands here again; remove it")
    return rows


def _row(path: Path, each: TableLine, positions: Positions, width: int) -> RawPair:
    if len(each.cells) > width:
        raise InputError(
            f"{path}, line {each.line}: {len(each.cells)} columns where {width} were expected; "
            "does a sentence hold the delimiter?"
        )
    for column, doubt in each.doubts.items():
        if column in positions.used:
            raise InputError(f"{path}, line {each.line}: the cell in column {column + 1} {doubt}")
    return positions.row(each.line, dict(enumerate(each.cells)))
