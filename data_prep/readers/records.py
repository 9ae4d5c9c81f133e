"""Formats of records: JSON, SCAN's lines, and two parallel files."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from data_prep.base.errors import InputError
from data_prep.readers.headers import without_header
from data_prep.readers.rows import (
    SOURCE_NAMES,
    Columns,
    Nested,
    Notes,
    RawPair,
    check_rows,
    find_name,
    joined_tokens,
    named_columns,
    note_several_sources,
)

_SCAN_LINE = re.compile(r"\s*IN:(.*)\sOUT:(.*)", re.DOTALL)
_SCAN_LINE_IN_ANY_CASE = re.compile(r"\s*in:([^\t]*) out:([^\t]*)\s*$", re.IGNORECASE)
_MOST_TITLE_LINES = 5
_ONE_FOR_EACH_PAIR = "each pair needs its own, as with pandas' orient='records'"


def _numbered(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _scan_match(line: str) -> re.Match[str] | None:
    return _SCAN_LINE.match(line) or _SCAN_LINE_IN_ANY_CASE.match(line)


def titles_above_scan_lines(filled: Sequence[str]) -> int | None:
    """Count the lines above the first `IN: ... OUT: ...`, or return None for another format."""
    for at, line in enumerate(filled[: _MOST_TITLE_LINES + 1]):
        if _scan_match(line):
            return at
        if "\t" in line.strip() or re.search(r"\b(IN|OUT):", line, re.IGNORECASE):
            break
    return None


def scan_rows(path: Path, lines: Sequence[str], titles: int, notes: Notes) -> Iterator[RawPair]:
    for at, (number, line) in enumerate(_numbered(lines)):
        if at < titles:
            notes.append(f"{path.name}, line {number} is read as a title")
            continue
        match = _scan_match(line)
        if not match or "OUT:" in match[1].split():
            raise InputError(f"{path}, line {number}: expected one `IN: ... OUT: ...`")
        yield RawPair(number, match[1], match[2])


def _parsed(text: str) -> Any:
    """Parse JSON with numbers as typed, and objects as tuples, which keep a repeated key."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return None


def json_lines(lines: Sequence[str]) -> Iterator[tuple[int, Any]]:
    return ((number, _parsed(line)) for number, line in _numbered(lines))


def json_array(path: Path, text: str) -> Iterable[tuple[int, Any]]:
    if not isinstance(records := _parsed(text), list):
        raise InputError(f"{path} begins as a JSON array, but is no whole one")
    check_rows(path, len(records))
    return enumerate(records, 1)


def fields_of(record: Any, outer: str = "") -> list[tuple[str, Any]]:
    """Return a record's fields, with the nested ones last, so that a column's number is a key's."""
    items = record.items() if isinstance(record, dict) else record
    own = [(Nested(f"{outer}.{key}") if outer else key, value) for key, value in items]
    inner = (fields_of(value, name) for name, value in own if isinstance(value, tuple | dict))
    return [*own, *chain.from_iterable(inner)]


def with_languages(path: Path, names: Sequence[str], columns: Columns, notes: Notes) -> Columns:
    """Choose the two fields of `translation` as the pair, unless other columns are."""
    sides = [name for name in names if name.startswith("translation.")]
    if len(sides) == 2 and not any(columns[:2]) and not find_name(names, None, SOURCE_NAMES):
        notes.append(f"{path.name} is read from {sides[0]} to {sides[1]}")
        return Columns(sides[0], sides[1], columns.case)
    return columns


def record_rows(
    path: Path, records: Iterable[tuple[int, Any]], columns: Columns, notes: Notes, unit: str
) -> Iterator[RawPair]:
    notes.unit = unit
    for number, record in records:
        place = f"{path}, {unit} {number}"
        if not isinstance(record, tuple):
            raise InputError(f"{place}: expected one JSON object; {_ONE_FOR_EACH_PAIR}")
        fields = fields_of(record)
        names = [name for name, _ in fields]
        columns = with_languages(path, names, columns, notes)
        positions = named_columns(names, columns, place)
        note_several_sources(path, names, positions, notes)
        yield positions.row(number, {at: field_text(place, *fields[at]) for at in positions.used})


def field_text(place: str, key: str, value: object) -> str:
    tokens = value if isinstance(value, list) else [value]
    if all(type(token) in (str, int) for token in tokens):
        value = joined_tokens(place, key, list(map(str, tokens)))
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(
            f"{place}: {key!r} is neither text nor a list of tokens; {_ONE_FOR_EACH_PAIR}"
        )
    if re.search("[\0\ud800-\udfff]", value):
        raise InputError(f"{place}: {key!r} holds an escape that is no character")
    return unicodedata.normalize("NFC", value)


def parallel_rows(
    path: Path, sources: list[str], target_path: Path, targets: list[str], notes: Notes
) -> list[RawPair]:
    for lines in (sources, targets):
        while lines and not lines[-1].strip():
            lines.pop()
    if len(sources) != len(targets):
        raise InputError(
            f"{path} has {len(sources):,} lines and {target_path} has {len(targets):,}; "
            "they must be equal"
        )
    both = enumerate(zip(sources, targets, strict=True), 1)
    rows = [RawPair(n, source, target) for n, (source, target) in both if (source + target).strip()]
    return without_header(path, rows, notes)
