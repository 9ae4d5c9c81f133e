"""Reading what fairseq-generate printed, and refusing it unless it is one whole, honest run."""

import ast
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_prep.base.errors import InputError
from data_prep.base.matching import SETTINGS_LINE, UNKNOWN, UNKNOWN_IN_REFERENCE
from data_prep.readers.text import read_text

_ROW = re.compile(r"([STHD])-(\d{1,9})\t(.*)")
_ALIGNMENT = re.compile(r"A-(\d{1,9})\t((?:\d{1,9}-\d{1,9}(?: |$))*)")
_LAST_LINE = re.compile(r"Generate (\S+) with beam=(\d{1,9}): (.*)")
_COUNTS = (
    re.compile(r"exact_match = [\d.]+ \(\d+/(\d{1,9})\)$"),
    re.compile(r"Translated (\d[\d,]{0,11}) sentences \("),
)
# The plugin's line, or fairseq's own log of its whole configuration.
_SETTINGS = re.compile(rf"(?:^{SETTINGS_LINE}|fairseq_cli\.generate\W+?)(\{{.{{,50000}}\}})$")
_GIVEN_THE_ANSWER = {"score_reference": "--score-reference", "prefix_size": "--prefix-size"}
_MARKS = {"sampling": "sampled", "retain_dropout": "dropout", "lm_weight": "lm"}


@dataclass
class GenerateOutput:
    """Text by row id. Each of the other facts is None where no line gives it."""

    path: Path
    sources: dict[int, str] = field(default_factory=dict)
    references: dict[int, str] = field(default_factory=dict)
    outputs: dict[int, str] = field(default_factory=dict)
    # With --print-alignment: for each place of the best output, a place in the source.
    alignments: dict[int, dict[int, int]] = field(default_factory=dict)
    subset: str | None = None
    beam: int | None = None
    count: int | None = None
    # fairseq's settings for decoding, by their names in its configuration.
    settings: dict[str, Any] | None = None
    # With the plugin loaded, fairseq drops no row.
    by_the_plugin: bool = False

    @property
    def search(self) -> str:
        """Return what made the outputs, beside the beam. It is empty for plain search."""
        if self.settings is None:
            return "unknown"
        marks = [mark for name, mark in _MARKS.items() if self.settings.get(name)]
        return "+".join(filter(None, [*marks, self.settings.get("decoder")]))

    def check_ids(self, count: int) -> None:
        """Refuse the outputs unless there is one for each of the ids 0 to count - 1."""
        if max(self.outputs) >= count:
            raise InputError(
                f"{self.path} has an output with id {max(self.outputs)}, but there are "
                f"{count:,} examples; is it the output of other data?"
            )
        if missing := count - len(self.outputs):
            first = next(row for row in range(count) if row not in self.outputs)
            cause = "it is cut short, or examples were skipped"
            if self.subset and missing < 8 and not self.by_the_plugin:
                cause = "fairseq dropped its last batch; decode with --user-dir met_plugin"
            raise InputError(
                f"{self.path} lacks {missing:,} of {count:,} ids (first: {first}): {cause}"
            )


Hypotheses = dict[int, list[tuple[float, str]]]


def _scored(fields: str, place: str) -> tuple[float, str]:
    score, _, text = fields.partition("\t")
    try:
        return float(score), text
    except ValueError:
        raise InputError(f"{place}: an output line without its score") from None


def _note(output: GenerateOutput, line: str, place: str) -> None:
    if match := _LAST_LINE.match(line):
        if output.subset:
            raise InputError(f"{place}: a second closing line; are two runs in one file?")
        output.subset, output.beam = match[1], int(match[2])
        output.by_the_plugin |= match[3].startswith("exact_match =")
    elif match := _SETTINGS.search(line):
        with suppress(ValueError, SyntaxError, TypeError, AttributeError, RecursionError):
            found = ast.literal_eval(match[1])
            output.settings = found.get("generation", found) | found.get("common_eval", {})
            output.by_the_plugin |= line.startswith(SETTINGS_LINE)
    for pattern in _COUNTS:
        if match := pattern.search(line):
            output.count = int(match[1].replace(",", ""))


def _check_one_run(output: GenerateOutput, hypotheses: Hypotheses) -> None:
    """Refuse several outputs for one id, unless the file shows that they are an n-best list."""
    row, most = max(hypotheses.items(), key=lambda entry: len(entry[1]))
    allowed = (output.settings or {}).get("nbest") or output.beam or 1
    repeats = output.settings is None and any(len(set(h)) < len(h) for h in hypotheses.values())
    if len(most) > allowed or repeats:
        raise InputError(
            f"{output.path}: id {row} comes again, and no line shows that --nbest asked for it; "
            "are two runs in one file?"
        )


def _check_honest(output: GenerateOutput) -> None:
    given = [flag for name, flag in _GIVEN_THE_ANSWER.items() if (output.settings or {}).get(name)]
    references = output.references
    # No model knows where a reference has a word that training lacks, and all else besides.
    if output.settings is None and any(
        UNKNOWN_IN_REFERENCE in text for text in references.values()
    ):
        copies = {row: t.replace(UNKNOWN_IN_REFERENCE, UNKNOWN) for row, t in references.items()}
        if copies == output.outputs:
            given.append("--score-reference, by all signs")
    if given:
        raise InputError(
            f"{output.path} was made with {given[0]}, which shows the model the answer; "
            "decode without it"
        )


def read_generate_output(path: Path) -> GenerateOutput:
    *lines, unfinished = unicodedata.normalize("NFC", read_text(path)).split("\n")
    if _LAST_LINE.match(unfinished):
        lines.append(unfinished)
    elif re.match(r"[STHD]-", unfinished):
        raise InputError(f"{path} is cut short: its last line is unfinished")

    output = GenerateOutput(path)
    texts = {"S": output.sources, "T": output.references}
    hypotheses: dict[str, Hypotheses] = {"H": {}, "D": {}}
    alignments: dict[int, list[dict[int, int]]] = {}
    for number, line in enumerate(lines, 1):
        line, place = line.rstrip("\r"), f"{path}, line {number}"
        if match := _ROW.fullmatch(line):
            kind, row = match[1], int(match[2])
            if kind in hypotheses:
                hypotheses[kind].setdefault(row, []).append(_scored(match[3], place))
            elif row in texts[kind]:
                raise InputError(f"{place}: id {row} comes again; are two runs in one file?")
            else:
                texts[kind][row] = match[3]
        elif match := _ALIGNMENT.fullmatch(line):
            links = (map(int, link.split("-")[::-1]) for link in match[2].split())
            alignments.setdefault(int(match[1]), []).append(dict(map(tuple, links)))  # type: ignore[arg-type]
        elif not line.startswith("P-"):
            _note(output, line, place)
    # D- lines are the H- lines after any detokenizer, as the T- lines are.
    chosen = hypotheses["D" if hypotheses["H"].keys() <= hypotheses["D"].keys() else "H"]
    if not chosen:
        raise InputError(
            f"{path} has no H- lines; is it fairseq-generate's output, not --quiet? "
            "For one output a line, give --plain"
        )
    _check_one_run(output, chosen)
    # By its score, since the lines may have been sorted.
    output.outputs = {row: max(each, key=lambda h: h[0])[1] for row, each in chosen.items()}
    # Of an n-best list that may have been sorted, no line says whose each is.
    output.alignments = {row: each[0] for row, each in alignments.items() if len(each) == 1}
    _check_honest(output)
    return output
