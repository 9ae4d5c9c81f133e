"""Whether the first row is a header, where no name says which columns to read."""

import re
from collections.abc import Sequence
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.readers.rows import Notes, RawPair, are_names_of_columns

_LIKE_A_NAME = re.compile(r"[^\W\d][\w.-]*\w( \w+)?")


def _cells(row: RawPair) -> list[str]:
    return [cell.strip() for cell in (*row.source.split("\t"), row.target)]


def _is_unlike_the_rest(rows: Sequence[RawPair]) -> bool:
    """Tell whether the first row has short cells, and no source word of any other row."""
    if any(len(cell.split()) > 2 for cell in _cells(rows[0])):
        return False
    return all(map(set(rows[0].source.split()).isdisjoint, (r.source.split() for r in rows[1:])))


def _is_like_a_header(rows: Sequence[RawPair]) -> bool:
    """Tell whether the first row is names above sentences, with a target unlike the others."""
    first, *others = rows
    sentences = sum(max(len(row.source.split()), len(row.target.split())) > 2 for row in others)
    return (
        all(map(_LIKE_A_NAME.fullmatch, _cells(first)))
        and sentences > max(1, len(others) / 2)
        and all(map(set(first.target.split()).isdisjoint, (r.target.split() for r in others)))
    )


def without_header(path: Path, rows: list[RawPair], notes: Notes) -> list[RawPair]:
    if len(rows) < 2:
        return rows
    if are_names_of_columns(_cells(rows[0])):
        notes.append(f"{path.name}, line {rows[0].line} is read as a header")
        return rows[1:]
    if _is_unlike_the_rest(rows):
        notes.may_begin_with_a_header = True
        if _is_like_a_header(rows):
            raise InputError(
                f"{path}, line {rows[0].line}: {' and '.join(map(repr, _cells(rows[0])))} may be "
                "a header; if so, remove it or name the columns, and if not, move it down"
            )
    return rows
