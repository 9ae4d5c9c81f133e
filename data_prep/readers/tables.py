"""TSV and CSV: finding the delimiter, the header and the columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.readers.rows import (
    SOURCE_NAMES,
    TARGET_NAMES,
    Columns,
    Notes,
    Row,
    find_name,
    named_columns,
)

_ROWS_SEARCHED_FOR_HEADER = 10
_SAMPLE_LINES = 200


class _Record(NamedTuple):
    line: int
    cells: list[str]  # Stripped, without the empty ones at the end.
    spans_lines: bool = False


def _record(line: int, cells: Sequence[str], spans_lines: bool = False) -> _Record:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return _Record(line, stripped, spans_lines)


def _split_quoted(lines: Sequence[str], delimiter: str) -> Iterator[_Record]:
    # Strict parsing catches an unclosed quote, but not before spaces after a field are gone.
    padded = re.compile(rf'(?:^|(?<={delimiter})) *("(?:[^"]|"")*") *(?={delimiter}|$)')
    tidy = ((padded.sub(r"\1", line) if '"' in line else line).rstrip() + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield _record(start, cells, reader.line_num > start)
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {start}: broken quotes ({error})") from error


def _split(lines: Sequence[str], delimiter: str) -> Iterator[_Record]:
    """The records that are not blank. Between tabs, quotes are plain text."""
    if delimiter == "\t":
        records: Iterator[_Record] = (
            _record(number, line.split("\t")) for number, line in enumerate(lines, 1)
        )
    else:
        records = _split_quoted(lines, delimiter)
    return (record for record in records if record.cells)


def _find_header(records: Sequence[_Record], columns: Columns) -> int | None:
    source, target = (None if name and name.isdecimal() else name for name in columns[:2])
    for at, record in enumerate(records[:_ROWS_SEARCHED_FOR_HEADER]):
        if find_name(record.cells, source, SOURCE_NAMES) and find_name(
            record.cells, target, TARGET_NAMES
        ):
            return at
    return None


def _choose_delimiter(path: Path, lines: Sequence[str], columns: Columns) -> str:
    """The one that shows a header; else the one that splits the most rows."""
    shares = {}
    for delimiter in ",;\t":
        sample: list[_Record] = []
        broken = False
        try:
            for record in _split(lines, delimiter):
                sample.append(record)
                if len(sample) == _SAMPLE_LINES:
                    break
        except csv.Error:
            broken = True
        if _find_header(sample, columns) is not None:
            return delimiter
        widths = [len(record.cells) for record in sample] + [0] * broken
        split = [width for width in widths if width > 1]
        shares[delimiter] = (len(split) / max(len(widths), 1), len(set(split)) == 1)
    best, second, _ = sorted(shares, key=shares.__getitem__, reverse=True)
    if shares[best] == shares[second] and shares[best][0]:
        raise InputError(
            f"{path}, line 1: both {best!r} and {second!r} could separate the columns; "
            "add a header row such as `source,target`"
        )
    return best


def _unnamed_columns(
    path: Path, records: Sequence[_Record], columns: Columns, notes: Notes
) -> tuple[list[int], int]:
    """The positions of the columns of a file with no header, and how many columns it has."""
    first = records[0]
    place, width = f"{path}, line {first.line}", len(first.cells)
    if columns.source or columns.target:
        numbers = Columns(columns.source or "1", columns.target or "2", columns.case)
        if not all(name.isdecimal() for name in numbers[:2] if name):
            named_columns(first.cells, columns, place)
        width = max(len(record.cells) for record in records)
        return named_columns([f"column {at + 1}" for at in range(width)], numbers, place), width
    if width < 2:
        raise InputError(
            f"{place}: only one column, so a side is empty; a title needs a header row below it, "
            "and two parallel files need --train-target and --test-target"
        )
    if find_name([cell.strip('"') for cell in first.cells if '"' in cell], None, SOURCE_NAMES):
        raise InputError(f"{place}: a quoted header, but a TSV's quotes are text; save it as CSV")
    if any(find_name(first.cells, None, usual) for usual in (SOURCE_NAMES, TARGET_NAMES)):
        raise InputError(
            f"{place}: this may be a header; name the columns with --source-column and "
            "--target-column, or number them (1, 2) if it is a pair"
        )
    if width > 3 or (width == 3 and columns.case != "3" and not _third_is_a_case(records)):
        raise InputError(
            f"{place}: {width} columns and no known header; set --source-column and "
            "--target-column to names or numbers, or quote text that holds the delimiter"
        )
    notes.guessed_no_header = True
    notes.append(
        f"{path.name} has no header; line {first.line} is read as the pair "
        f"{first.cells[0][:40]!r} -> {first.cells[1][:40]!r}"
        + (", and the third column as its case" if width == 3 else "")
    )
    return list(range(width)), width


def _third_is_a_case(records: Sequence[_Record]) -> bool:
    """A few recurring one-word labels beside two columns of sentences, as in COGS."""
    if any(len(record.cells) != 3 for record in records):
        return False
    sources, targets, labels = zip(*(record.cells for record in records), strict=True)
    return (
        len(set(labels)) <= len(labels) / 2
        and not any(" " in label for label in labels)
        and all(any(" " in cell for cell in column) for column in (sources, targets))
    )


def table_rows(
    path: Path, lines: Sequence[str], delimiter: str | None, columns: Columns, notes: Notes
) -> Iterator[Row]:
    lines = list(lines)
    if hint := re.fullmatch(r"sep=([,;\t]) *", lines[0], re.IGNORECASE):
        delimiter, lines[0] = hint[1], ""
    try:
        records = list(_split(lines, delimiter or _choose_delimiter(path, lines, columns)))
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from error
    if not records:
        return
    if spanning := [record.line for record in records if record.spans_lines]:
        notes.append(f"{path.name}, line {spanning[0]}: a quoted field goes on over several lines")

    header, at = None, _find_header(records, columns)
    if at is None:
        positions, width = _unnamed_columns(path, records, columns, notes)
    else:
        header, width = records[at].cells, len(records[at].cells)
        positions = named_columns(header, columns, f"{path}, line {records[at].line}")
        for title in records[:at]:
            if all(column < len(title.cells) and title.cells[column] for column in positions[:2]):
                raise InputError(
                    f"{path}, line {title.line}: this may be a pair or a title, above the header "
                    f"on line {records[at].line}; move or remove it"
                )
            notes.append(f"{path.name}, line {title.line} is read as a title")
        records = records[at + 1 :]

    for line, cells, _ in records:
        if cells == header:
            raise InputError(f"{path}, line {line}: the header stands here again; remove it")
        if len(cells) > width:
            raise InputError(
                f"{path}, line {line}: {len(cells)} columns where {width} were expected; "
                "does a sentence hold the delimiter?"
            )
        yield Row(line, *(cells[column] if column < len(cells) else "" for column in positions))
