"""Spreadsheets, as they show their cells."""

import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from data_prep.base.errors import InputError
from data_prep.readers.rows import check_rows
from data_prep.readers.tables import TableLine, record
from data_prep.readers.text import check_bytes

MARKS = _ZIP_MARK, _ = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class _Cell(NamedTuple):
    text: str
    # Why the text may not be what the sheet shows.
    doubt: str = ""


def sheet_records(path: Path, content: bytes) -> list[TableLine]:
    """Return the rows of its one visible sheet that is not empty."""
    try:
        read = _xlsx_sheets if _is_xlsx(path, content) else _other_sheets
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl names each feature that it would not save.
            sheets = {name: _records(rows) for name, rows in read(path, content)}
    except InputError:
        raise
    except Exception:  # zip, XML and each reader have errors of their own.
        raise InputError(f"{path} is an archive or a damaged spreadsheet; unpack it") from None
    filled = [name for name, rows in sheets.items() if rows]
    if len(filled) > 1:
        raise InputError(
            f"{path} has the sheets {', '.join(filled)}; save one as a file of its own"
        )
    return sheets[filled[0]] if filled else []


def _is_xlsx(path: Path, content: bytes) -> bool:
    if not content.startswith(_ZIP_MARK):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(path, sum(member.file_size for member in archive.infolist()))
        return "xl/workbook.xml" in archive.namelist()


def _records(rows: Iterable[list[_Cell]]) -> list[TableLine]:
    found = []
    for number, cells in enumerate(rows, 1):
        each = record(number, [unicodedata.normalize("NFC", cell.text) for cell in cells])
        if each.cells:
            found.append(each._replace(doubts={n: c.doubt for n, c in enumerate(cells) if c.doubt}))
    return found


def _xlsx_sheets(path: Path, content: bytes) -> Iterator[tuple[str, Iterable[list[_Cell]]]]:
    from openpyxl import load_workbook

    results, formulas = (
        load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False)
    )
    for sheet, as_typed in zip(results.worksheets, formulas.worksheets, strict=True):
        if sheet.sheet_state == "visible":
            check_rows(path, sheet.max_row or 0)
            # Some programs state a wrong size, past which no cell would be read.
            sheet.reset_dimensions()
            as_typed.reset_dimensions()
            rows = zip(sheet, as_typed, strict=True)
            yield sheet.title, (list(map(_xlsx_cell, *row)) for row in rows)


def _xlsx_cell(cell: Any, as_typed: Any) -> _Cell:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if cell.data_type == "e":
        return _Cell(str(value), f"is the error {value}")
    if value is None and as_typed.data_type == "f" and cell.data_type != "str":
        return _Cell("=", "is a formula with no saved result; format it as text, or calculate it")
    if value is None or isinstance(value, str):
        return _Cell(unescape(value or ""))
    if isinstance(value, bool):
        return _Cell(str(value).upper())
    shown_as = cell.number_format
    if isinstance(value, int | float) and shown_as.lower() in ("general", "@"):
        return _Cell(f"{value:.15g}")
    if digits := re.fullmatch(r"0+(?:\.(0+))?", shown_as):
        text = f"{value:0{len(shown_as) + (value < 0)}.{len(digits[1] or '')}f}"
        if float(text) == value:
            return _Cell(text)
    return _Cell(str(value), f"is stored as {value} but shown as {shown_as!r}; save it as CSV")


def _other_sheets(path: Path, content: bytes) -> Iterator[tuple[str, Iterable[list[_Cell]]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            check_rows(path, sheet.height)
            yield about.name, _other_rows(path, sheet.to_python(skip_empty_area=False))


def _other_rows(path: Path, rows: Iterable[list[Any]]) -> Iterator[list[_Cell]]:
    """Yield the rows of .xls or .ods, whose reader hides errors and the formats of numbers."""
    advice, below_the_title = "save the file as .xlsx or CSV", False
    for number, row in enumerate(rows, 1):
        filled = len(row) - row.count("")
        if below_the_title and not filled:
            raise InputError(f"{path}, line {number} is empty, or holds only errors; {advice}")
        below_the_title = below_the_title or filled > 1
        doubt = f"is a number or date, which the sheet may show otherwise; {advice}"
        yield [_Cell(cell) if isinstance(cell, str) else _Cell(str(cell), doubt) for cell in row]
