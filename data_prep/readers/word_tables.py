"""lexicon.tsv and classes.tsv: a word and its value on each line."""

from collections.abc import Container
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.readers.rows import are_names_of_columns
from data_prep.readers.text import read_lines


def read_word_table(
    path: Path,
    words: Container[str] | None = None,
    values: Container[str] | None = None,
    encoding: str | None = None,
    by_a_user: bool = False,
) -> dict[str, str]:
    """Read the table, refusing a word outside `words` or a value outside `values`.

    A user's own may have a header.
    """
    table: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        fields = [" ".join(cell.split()) for cell in line.split("\t") if cell.strip()]
        fields = fields if len(fields) == 2 else line.split()
        is_entry = (
            len(fields) == 2 and values and fields[1] in values and fields[0] in (words or ())
        )
        if not fields or (
            by_a_user and not table and not is_entry and are_names_of_columns(fields)
        ):
            continue
        if len(fields) != 2:
            problem = f"expected two fields with a tab between them, found {len(fields)}"
        elif table.setdefault(*fields) != fields[1]:
            problem = f"{fields[0]!r} already has {table[fields[0]]!r}"
        elif words is not None and fields[0] not in words:
            problem = f"{fields[0]!r} is in no training source"
        elif values is not None and fields[1] not in values:
            problem = f"{fields[1]!r} is in no training target"
        else:
            continue
        raise InputError(f"{path}, line {number}: {problem}")
    return table
