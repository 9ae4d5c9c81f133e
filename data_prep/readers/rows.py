"""What every format is read into, and the checks that make a row a pair."""

import sys
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_TOKENS, MAX_TRAINING_ROWS
from data_prep.base.pairs import SPECIAL_TOKENS, Pair, Sentence

# Where it stands beside `input`, as in Alpaca, the two make the source.
INSTRUCTION = "instruction"
SOURCE_NAMES = ("source", "src", "input", INSTRUCTION)
TARGET_NAMES = ("target", "tgt", "output")
# A first row of nothing but these is a header, though they do not say which side is which.
_NAMES_OF_COLUMNS = """action actions answer class code command completion form funql id index
    instruction label lf logical meaning mr nl parse program prompt query question response
    sentence source src sql tag target text tgt token tokens translation utterance word input
    output de en es fr ru zh english german french spanish chinese lemma inflected inflection
    features tags reference"""


class RawPair(NamedTuple):
    line: int
    # With a tab between its columns, if it has several.
    source: str
    target: str
    case: str = ""


class Columns(NamedTuple):
    """The user's choice of columns, each a name or a number from 1. A source may be `A,B`."""

    source: str | None = None
    target: str | None = None
    case: str | None = None


class Positions(NamedTuple):
    """Where a row has its columns, from 0."""

    sources: list[int]
    target: int
    case: int | None = None

    @property
    def sides(self) -> list[int]:
        return [*self.sources, self.target]

    @property
    def used(self) -> list[int]:
        return self.sides if self.case is None else [*self.sides, self.case]

    def row(self, line: int, texts: Mapping[int, str]) -> RawPair:
        source = "\t".join(texts.get(at, "").replace("\t", " ") for at in self.sources)
        case = "" if self.case is None else texts.get(self.case, "")
        return RawPair(line, source, texts.get(self.target, ""), case)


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

    def add(self, note: str) -> None:
        if note not in self:
            self.append(note)


def check_rows(path: Path, rows: int) -> None:
    if rows > MAX_TRAINING_ROWS + 1:  # One may be a header.
        raise InputError(f"{path} has {rows:,} pairs, above the limit of {MAX_TRAINING_ROWS:,}")


def are_names_of_columns(cells: Sequence[str]) -> bool:
    words = [_folded(cell).replace("_", " ").split() for cell in cells]
    known = _NAMES_OF_COLUMNS.split()
    return len(set(map(_folded, cells))) > 1 and all(
        0 < len(w) < 3 and set(w) <= set(known) for w in words
    )


def find_name(names: Sequence[str], chosen: str | None, usual: Sequence[str]) -> list[int]:
    """Return the place in `names` of the chosen name, or else of a usual one, in any case."""
    wanted = {_folded(name) for name in ([chosen] if chosen else usual)}
    found = [at for at, name in enumerate(names) if _folded(name) in wanted]
    # A nested field, such as translation.en, also answers to its last part.
    return found or [at for at, n in enumerate(names) if isinstance(n, Nested) and n.last in wanted]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def source_choices(names: Sequence[str], chosen: str | None) -> list[str | None]:
    """Return the name or number of each column of the source, or None for a usual name."""
    if chosen:
        is_one_name = find_name(names, chosen, ())
        return [chosen] if is_one_name else [name.strip() or chosen for name in chosen.split(",")]
    folded = set(map(_folded, names))
    if INSTRUCTION in folded and folded.isdisjoint(("source", "src")):
        return [name for name in (INSTRUCTION, "input") if name in folded]
    return [None]


def named_columns(names: Sequence[str], columns: Columns, place: str) -> Positions:
    def found(chosen: str | None, usual: Sequence[str]) -> list[int]:
        named = find_name(names, chosen, usual)
        if not named and chosen and chosen.isdecimal() and 0 < int(chosen) <= len(names):
            return [int(chosen) - 1]
        return named

    def only(role: str, candidates: list[int]) -> int:
        if len(candidates) != 1:
            problem = "several columns could be" if candidates else "no column is"
            listed = ", ".join(repr(name[:40]) for name in names[:10])
            raise InputError(f"{place}: {problem} the {role} among {listed}; set --{role}-column")
        return candidates[0]

    sources = [
        only("source", found(c, SOURCE_NAMES)) for c in source_choices(names, columns.source)
    ]
    target = only("target", found(columns.target, TARGET_NAMES))
    if target in sources:
        raise InputError(f"{place}: the source and the target are the same column")
    cases = found(columns.case, ("case",))
    if not columns.case:
        cases = [at for at in cases if not isinstance(names[at], Nested)]
    return Positions(sources, target, only("case", cases) if cases else None)


def note_several_sources(path: Path, names: Sequence[str], at: Positions, notes: Notes) -> None:
    if len(at.sources) > 1:
        joined = " and ".join(repr(names[column]) for column in at.sources)
        notes.add(f"{path.name}: a source is its {joined}")


def joined_tokens(place: str, name: str, items: Sequence[str]) -> str:
    """Join a list of tokens into a sentence, and refuse a list of several sentences."""
    is_named_so = _folded(name).endswith(("answers", "references", "refs", "translations"))
    if len(items) > 1 and (is_named_so or any(len(item.split()) > 1 for item in items)):
        raise InputError(
            f"{place}: {name!r} lists {len(items)} texts, which may be several references; "
            "a pair has one, so keep one, or join them if they are one sentence"
        )
    return " ".join(items)


def tokenize(text: str, side: str, path: Path, line: int, unit: str = "line") -> Sentence:
    tokens = tuple(map(sys.intern, text.split()))
    if not tokens:
        problem = "is empty"
    elif len(text) > MAX_LINE_CHARACTERS:
        problem = f"has more than {MAX_LINE_CHARACTERS:,} characters, the limit"
    elif len(tokens) > MAX_SENTENCE_TOKENS:
        problem = f"has {len(tokens):,} tokens, above the limit of {MAX_SENTENCE_TOKENS:,}"
    elif not SPECIAL_TOKENS.isdisjoint(tokens):
        problem = f"holds {min(SPECIAL_TOKENS.intersection(tokens))}, which is special to fairseq"
    else:
        return tokens
    raise InputError(f"{path}, {unit} {line}: the {side} {problem}")


def pairs_of(rows: object, owner: str) -> list[Pair]:
    """Read pairs from Python. A side is a sentence or its tokens, and a third item is the case."""
    if not isinstance(rows, Iterable):
        raise InputError(f"{owner} must give pairs, not {rows!r}")
    pairs = []
    for number, row in enumerate(rows, 1):
        is_a_pair = isinstance(row, tuple | list) and len(row) in (2, 3)
        if not (is_a_pair and all(map(_is_text, row[:2]))):
            raise InputError(f"{owner} gave {row!r:.60} as pair {number}, not (source, target)")
        if number > MAX_TRAINING_ROWS:
            raise InputError(f"{owner} gave more than {MAX_TRAINING_ROWS:,} pairs, the limit")
        sides = []
        for name, side in zip(("source", "target"), row, strict=False):
            text = unicodedata.normalize("NFC", side if isinstance(side, str) else " ".join(side))
            sides.append(tokenize(text, name, Path(owner), number, "pair"))
        pairs.append(Pair(sides[0], sides[1], " ".join(str(row[2]).split()) if row[2:] else ""))
    return pairs


def _is_text(side: object) -> bool:
    return isinstance(side, Collection) and all(isinstance(token, str) for token in side)
