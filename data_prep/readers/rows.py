"""What every format is read into, and the checks that make a row a pair."""

import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_SENTENCE_TOKENS, MAX_TRAINING_ROWS
from data_prep.base.pairs import SPECIAL_TOKENS, Sentence

SOURCE_NAMES = ("source", "src", "input")
TARGET_NAMES = ("target", "tgt", "output")
# A first row of nothing but these is a header, though they do not say which side is which.
_NAMES_OF_COLUMNS = """action actions answer class code command completion form funql id index
    instruction label lf logical meaning mr nl parse program prompt query question response
    sentence source src sql tag target text tgt token tokens translation utterance word input
    output de en es fr ru zh english german french spanish chinese"""


class Row(NamedTuple):
    line: int
    source: str
    target: str
    case: str = ""


class Columns(NamedTuple):
    """The user's choice of columns, each a name or a number from 1."""

    source: str | None = None
    target: str | None = None
    case: str | None = None


class Nested(str):
    """The name of a field inside another, with dots between its parts."""

    @property
    def last(self) -> str:
        return _folded(self.rpartition(".")[2])


class Notes(list[str]):
    """What a reader decided about a file, for the user to check."""

    may_begin_with_a_header = False
    # What a row's number counts.
    unit = "line"


def check_rows(path: Path, rows: int) -> None:
    if rows > MAX_TRAINING_ROWS + 1:  # One may be a header.
        raise InputError(f"{path} has {rows:,} rows, above the limit of {MAX_TRAINING_ROWS:,}")


def are_names_of_columns(cells: Sequence[str]) -> bool:
    words = [_folded(cell).replace("_", " ").split() for cell in cells]
    known = _NAMES_OF_COLUMNS.split()
    return len(set(map(_folded, cells))) > 1 and all(
        0 < len(w) < 3 and set(w) <= set(known) for w in words
    )


def find_name(names: Sequence[str], chosen: str | None, usual: Sequence[str]) -> list[int]:
    """Where `names` has the chosen name or, without a choice, a usual one, in any letter case."""
    wanted = {_folded(name) for name in ([chosen] if chosen else usual)}
    found = [at for at, name in enumerate(names) if _folded(name) in wanted]
    # A nested field, such as translation.en, also answers to its last part.
    return found or [at for at, n in enumerate(names) if isinstance(n, Nested) and n.last in wanted]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def named_columns(names: Sequence[str], columns: Columns, place: str) -> list[int]:
    """The positions of the source, the target and, if there is one, the case."""
    positions = []
    for role, usual in (("source", SOURCE_NAMES), ("target", TARGET_NAMES), ("case", ("case",))):
        chosen = getattr(columns, role)
        found = find_name(names, chosen, usual)
        if role == "case" and not chosen:
            found = [at for at in found if not isinstance(names[at], Nested)]
        if not found and chosen and chosen.isdecimal() and 0 < int(chosen) <= len(names):
            found = [int(chosen) - 1]
        if not found and role == "case":
            break
        if len(found) != 1:
            problem = "several columns could be" if found else "no column is"
            listed = ", ".join(repr(name[:40]) for name in names[:10])
            raise InputError(f"{place}: {problem} the {role} among {listed}; set --{role}-column")
        positions.append(found[0])
    if positions[0] == positions[1]:
        raise InputError(f"{place}: the source and the target are the same column")
    return positions


def tokenize(text: str, side: str, path: Path, line: int, unit: str = "line") -> Sentence:
    tokens = tuple(map(sys.intern, text.split()))
    if not tokens:
        problem = "is empty"
    elif len(tokens) > MAX_SENTENCE_TOKENS:
        problem = f"has {len(tokens):,} tokens, above the limit of {MAX_SENTENCE_TOKENS:,}"
    elif not SPECIAL_TOKENS.isdisjoint(tokens):
        problem = f"holds {min(SPECIAL_TOKENS.intersection(tokens))}, which is special to fairseq"
    else:
        return tokens
    raise InputError(f"{path}, {unit} {line}: the {side} {problem}")
