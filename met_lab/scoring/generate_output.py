"""Reading what fairseq-generate printed, and refusing it unless it is complete."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from data_prep.errors import InputError
from data_prep.readers.text import read_text

_ROW = re.compile(r"([STHD])-(\d{1,9})\t(.*)")
_LAST_LINE = re.compile(r"Generate (\S+) with beam=(\d{1,9}): (.*)")
_COUNTS = (
    re.compile(r"exact_match = [\d.]+ \(\d+/(\d{1,9})\)$"),
    re.compile(r"Translated (\d[\d,]{0,11}) sentences \("),
)


@dataclass
class GenerateOutput:
    """Text by row id. `subset`, `beam` and `count` are None where no line gives them."""

    path: Path
    sources: dict[int, str]
    references: dict[int, str]
    outputs: dict[int, str]
    subset: str | None = None
    beam: int | None = None
    count: int | None = None
    # Our scorer shows that the plugin was loaded, and with it fairseq drops no row.
    by_our_scorer: bool = False

    def check_ids(self, count: int) -> None:
        """There must be one output for each of the ids 0 to count - 1."""
        if max(self.outputs) >= count:
            raise InputError(
                f"{self.path} has an output with id {max(self.outputs)}, but there are "
                f"{count:,} rows; is it the output of other data?"
            )
        if missing := count - len(self.outputs):
            first = next(row for row in range(count) if row not in self.outputs)
            cause = "it is cut short, or rows were skipped"
            if self.subset and missing < 8:
                cause = "fairseq dropped its last batch; decode with --user-dir met_plugin"
            raise InputError(
                f"{self.path} lacks {missing:,} of {count:,} ids (first: {first}): {cause}"
            )


def _output_text(fields: str, place: str) -> str:
    score, _, text = fields.partition("\t")
    try:
        float(score)
    except ValueError:
        raise InputError(f"{place}: an output line without its score") from None
    return text


def read_generate_output(path: Path) -> GenerateOutput:
    *lines, unfinished = unicodedata.normalize("NFC", read_text(path)).split("\n")
    if _LAST_LINE.match(unfinished):
        lines.append(unfinished)
    elif re.match(r"[STHD]-", unfinished):
        raise InputError(f"{path} is cut short: its last line is unfinished")

    by_kind: dict[str, dict[int, str]] = {kind: {} for kind in "STHD"}
    output = GenerateOutput(path, by_kind["S"], by_kind["T"], by_kind["H"])
    latest = None
    for number, line in enumerate(lines, 1):
        line, place = line.rstrip("\r"), f"{path}, line {number}"
        if match := _ROW.fullmatch(line):
            kind, row, text = match[1], int(match[2]), match[3]
            # --nbest prints a row's outputs together, best first.
            if row in by_kind[kind] and (kind in "ST" or row != latest):
                raise InputError(f"{place}: id {row} comes again; are two runs in one file?")
            by_kind[kind].setdefault(row, text if kind in "ST" else _output_text(text, place))
            latest = row
            continue
        if match := _LAST_LINE.match(line):
            output.subset, output.beam = match[1], int(match[2])
            output.by_our_scorer = match[3].startswith("exact_match =")
        for pattern in _COUNTS:
            if match := pattern.search(line):
                output.count = int(match[1].replace(",", ""))
    # D- lines are the H- lines after any detokenizer, as the T- lines are.
    if _covers(by_kind["D"], by_kind["H"]):
        output.outputs = by_kind["D"]
    if not output.outputs:
        raise InputError(f"{path} has no H- lines; is it fairseq-generate's output, not --quiet?")
    return output


def _covers(rows: Collection[int], others: Collection[int]) -> bool:
    return all(row in rows for row in others)
