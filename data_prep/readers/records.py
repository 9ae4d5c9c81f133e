"""Formats with one record a line: JSON Lines, SCAN's lines, and two parallel files."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.readers.rows import Columns, Row, named_columns

_SCAN_LINE = re.compile(r"\s*IN:(.*)\sOUT:(.*)", re.DOTALL)


def _numbered(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def is_scan_line(line: str) -> bool:
    return _SCAN_LINE.match(line) is not None


def scan_rows(path: Path, lines: Sequence[str]) -> Iterator[Row]:
    for number, line in _numbered(lines):
        match = _SCAN_LINE.match(line)
        if not match or "OUT:" in match[1].split():
            raise InputError(f"{path}, line {number}: expected one `IN: ... OUT: ...`")
        yield Row(number, match[1], match[2])


def json_rows(path: Path, lines: Sequence[str], columns: Columns) -> Iterator[Row]:
    for number, line in _numbered(lines):
        place = f"{path}, line {number}"
        try:
            # Numbers stay as typed, and a repeated key stays visible.
            record = json.loads(line, parse_int=str, parse_float=str, object_pairs_hook=tuple)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, tuple):
            raise InputError(f"{place}: expected one JSON object on each line")
        positions = named_columns([key for key, _ in record], columns, place)
        yield Row(number, *(_json_text(place, *record[at]) for at in positions))


def _json_text(place: str, key: str, value: object) -> str:
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        value = " ".join(value)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"{place}: {key!r} is neither text nor a list of tokens")
    if re.search("[\0\ud800-\udfff]", value):
        raise InputError(f"{place}: {key!r} holds an escape that is no character")
    return unicodedata.normalize("NFC", value)


def parallel_rows(
    path: Path, sources: list[str], target_path: Path, targets: list[str]
) -> Iterator[Row]:
    for lines in (sources, targets):
        while lines and not lines[-1].strip():
            lines.pop()
    if len(sources) != len(targets):
        raise InputError(
            f"{path} has {len(sources):,} lines and {target_path} has {len(targets):,}; "
            "they must be equal"
        )
    for number, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if source.strip() or target.strip():
            yield Row(number, source, target)
