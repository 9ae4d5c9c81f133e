"""TSV, CSV and `|||`: finding the delimiter, and whether quotes are text."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.readers.rows import Columns, Notes
from data_prep.readers.tables import TableLine, find_header, record

_SAMPLE_LINES = 200
_BARS = "|||"
_QUOTED_BETWEEN_TABS = re.compile(r'(?:^|(?<=\t)) *"((?:[^"]|"")*)" *(?=\t|$)', re.MULTILINE)


def _split_quoted(lines: Sequence[str], delimiter: str) -> Iterator[TableLine]:
    # Strict parsing catches an unclosed quote, but not before spaces after a field are gone.
    padded = re.compile(rf'(?:^|(?<={delimiter})) *("(?:[^"]|"")*") *(?={delimiter}|$)')
    tidy = ((padded.sub(r"\1", line) if '"' in line else line).rstrip() + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield record(start, cells, reader.line_num > start)
            start = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {start}: broken quotes ({error})") from error


def _was_quoted_by_a_program(lines: Sequence[str]) -> bool:
    """Tell whether each quote of a TSV belongs to a quoted field, for a visible reason."""
    text = "\n".join(lines)
    fields = _QUOTED_BETWEEN_TABS.findall(text) if '"' in text else []
    if not fields or '"' in (rest := _QUOTED_BETWEEN_TABS.sub("", text)):
        return False
    uneven = len({line.count("\t") for line in lines if line.strip()}) > 1
    needed = any('"' in field or ("\n" in field and uneven) for field in fields)
    # A tab between quotes is text if the rows are then equally wide, and none loses its pair.
    before, after = (
        [row.count("\t") for row in t.split("\n") if "\t" in row] for t in (text, rest)
    )
    for_tabs = before != after and len(before) == len(after) and len(set(after)) == 1
    # Excel also quotes what has a comma, and R all but numbers, NA and the like.
    for_commas = "," not in rest and all("," in field for field in fields)
    all_text = not rest.partition("\n")[0].strip() and not re.search(r"\w +\w", rest)
    return needed or for_tabs or for_commas or all_text


def _without_backslashes(lines: list[str]) -> list[str]:
    """Double the quotes that R has escaped with a backslash, below a header in quotes."""
    if not re.fullmatch(r'"\w[^"\t]*"(\t"\w[^"\t]*")+\s*', lines[0]):
        return lines
    doubled = [line.replace('\\"', '""') for line in lines]
    return (
        doubled
        if not _was_quoted_by_a_program(lines) and _was_quoted_by_a_program(doubled)
        else lines
    )


def _split(lines: Sequence[str], delimiter: str) -> Iterator[TableLine]:
    """Return the records that are not blank."""
    if delimiter == "\t" and not _was_quoted_by_a_program(lines):
        found: Iterator[TableLine] = (
            record(n, line.split("\t")) for n, line in enumerate(lines, 1)
        )
    else:
        found = _split_quoted(lines, delimiter)
    return (each for each in found if each.cells)


def _choose_delimiter(path: Path, lines: Sequence[str], columns: Columns) -> str:
    """Return the delimiter that shows a header, or else the one that splits the most rows."""
    shares = {}
    for delimiter in ",;\t":
        sample: list[TableLine] = []
        broken = False
        try:
            for each in _split(lines, delimiter):
                sample.append(each)
                if len(sample) == _SAMPLE_LINES:
                    break
        except csv.Error:
            broken = True
        if find_header(sample, columns) is not None:
            return delimiter
        widths = [len(each.cells) for each in sample]
        if broken:
            widths.append(0)
        split = [width for width in widths if width > 1]
        shares[delimiter] = (len(split) / max(len(widths), 1), len(set(split)) == 1)
    best, second, _ = sorted(shares, key=shares.__getitem__, reverse=True)
    if shares[best] == shares[second] and shares[best][0]:
        raise InputError(
            f"{path}, line 1: both {best!r} and {second!r} could separate the columns; "
            "add a header row such as `source,target`"
        )
    return best


def _is_csv_by_its_looks(lines: Sequence[str], columns: Columns) -> bool:
    """Tell whether commas or semicolons give a header, or one width throughout."""
    if any("\t" in line.strip() for line in lines):
        return False
    for delimiter in ",;":
        with suppress(csv.Error):
            found = list(_split(lines, delimiter))
            widths = {len(each.cells) for each in found}
            if find_header(found, columns) is not None or (len(widths) == 1 and widths != {1}):
                return True
    return False


def _is_split_by_bars(lines: Sequence[str], columns: Columns) -> bool:
    """Tell whether most lines are `source ||| target`, and nothing shows another delimiter."""
    filled = [line.strip() for line in lines if line.strip()]
    if sum(_BARS in line and "\t" not in line for line in filled) <= len(filled) / 2:
        return False
    tops = ([record(0, line.replace('"', "").split(d)) for line in filled[:10]] for d in ",;")
    return all(find_header(top, columns) is None for top in tops)


def records_of(
    path: Path, lines: list[str], suffix: str, columns: Columns, notes: Notes
) -> list[TableLine]:
    if _is_split_by_bars(lines, columns):
        if suffix == ".csv" and _is_csv_by_its_looks(lines, columns):
            raise InputError(
                f"{path}, line 1: both {_BARS!r} and a comma or semicolon could separate the "
                "columns; add a header row, or rename the file to .txt if it is the bars"
            )
        return [record(number, line.split(_BARS)) for number, line in enumerate(lines, 1)]
    if hint := re.fullmatch(r"sep=([,;\t]) *", lines[0], re.IGNORECASE):
        delimiter, lines = hint[1], ["", *lines[1:]]
    elif suffix == ".csv" or (suffix != ".tsv" and _is_csv_by_its_looks(lines, columns)):
        delimiter = _choose_delimiter(path, lines, columns)
    else:
        delimiter, lines = "\t", _without_backslashes(lines)
    try:
        found = list(_split(lines, delimiter))
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from error
    if delimiter == "\t" and _was_quoted_by_a_program(lines):
        notes.append(f"{path.name} is read with quoted fields, as pandas and Excel write them")
    if spanning := [each.line for each in found if each.spans_lines]:
        notes.append(f"{path.name}, line {spanning[0]}: a quoted field goes on over several lines")
    return found
