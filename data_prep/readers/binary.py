"""Spreadsheets and Parquet, known by their first bytes."""

import io
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.base.programs import last_line
from data_prep.readers.rows import check_rows

SPREADSHEET_MARKS, PARQUET_MARK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"


def sheet_cells(path: Path, content: bytes) -> Iterator[list[str]]:
    """The rows of its one sheet that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except CalamineError:
        raise InputError(f"{path} is an archive or a damaged spreadsheet; unpack it") from None
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if len(filled) > 1:
        raise InputError(
            f"{path} has the sheets {', '.join(filled)}; save one as a file of its own"
        )
    for name in filled:
        check_rows(path, sheets[name].height)
        for row in sheets[name].to_python(skip_empty_area=False):
            yield list(map(_cell_text, row))


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    # A spreadsheet keeps 7 as 7.0.
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return unicodedata.normalize("NFC", text)


def parquet_records(path: Path, content: bytes) -> list[dict]:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        check_rows(path, file.metadata.num_rows)
        return file.read().to_pylist()
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {last_line(str(error))}") from None
