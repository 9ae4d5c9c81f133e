"""Parquet files, of which only the columns in use are unpacked."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.base.errors import InputError, last_line
from data_prep.readers.records import field_text, fields_of, with_languages
from data_prep.readers.rows import (
    Columns,
    Notes,
    RawPair,
    check_rows,
    named_columns,
    note_several_sources,
)
from data_prep.readers.text import check_bytes

MARK = b"PAR1\x15"
_ROWS_AT_ONCE = 256


def parquet_rows(path: Path, content: bytes, columns: Columns, notes: Notes) -> Iterator[RawPair]:
    from pyarrow import ArrowException, parquet

    notes.unit = "row"
    try:
        yield from _rows(path, parquet.ParquetFile(io.BytesIO(content)), columns, notes)
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {last_line(str(error))}") from None


def _types(fields: Any) -> dict[str, Any]:
    """Return a schema in the shape of a record."""
    from pyarrow.types import is_struct

    return {f.name: _types(f.type) if is_struct(f.type) else f.type for f in fields}


def _rows(path: Path, file: Any, columns: Columns, notes: Notes) -> Iterator[RawPair]:
    from pyarrow.types import is_temporal

    check_rows(path, file.metadata.num_rows)
    schema = fields_of(_types(file.schema_arrow))
    names = [name for name, _ in schema]
    positions = named_columns(names, with_languages(path, names, columns, notes), str(path))
    note_several_sources(path, names, positions, notes)
    for name, kind in (schema[at] for at in positions.used):
        if isinstance(kind, dict) or is_temporal(getattr(kind, "value_type", kind)):
            raise InputError(f"{path}: {name!r} is neither text nor a list of tokens")
    used = list(dict.fromkeys(str(names[at]) for at in positions.used))
    # A text that repeats is stored once, so only unpacking tells the size.
    size = 0
    for batch in file.iter_batches(_ROWS_AT_ONCE, columns=used):
        size += batch.nbytes
        check_bytes(path, size)
    batches = file.iter_batches(_ROWS_AT_ONCE, columns=used)
    for number, record in enumerate((each for b in batches for each in b.to_pylist()), 1):
        place, values = f"{path}, row {number}", dict(fields_of(record))
        texts = {at: field_text(place, names[at], values.get(names[at])) for at in positions.used}
        yield positions.row(number, texts)
