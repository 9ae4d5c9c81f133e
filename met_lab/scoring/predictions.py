"""Outputs joined with their references, and the file in which a run keeps them."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.matching import UNKNOWN, UNKNOWN_IN_REFERENCE, is_match, with_unknowns_copied
from data_prep.benchmarks import find_target_format
from data_prep.formats import TargetFormat
from data_prep.preparation.folder import SAMPLED, SOURCE, TARGET, PreparedFolder
from data_prep.readers.text import read_lines, read_text
from met_lab.scoring.generate_output import GenerateOutput

_KEYS = ("id", "case", "source", "reference", "output")


class Prediction(NamedTuple):
    id: int
    case: str
    source: str
    reference: str
    output: str
    # It differs from the reference, but the data's own metric gives it full marks.
    is_accepted: bool = False

    @property
    def correct(self) -> bool:
        return self.is_accepted or is_match(self.output, self.reference)


def from_output_alone(output: GenerateOutput) -> list[Prediction]:
    """Join outputs with the T- lines. Only the closing line shows that nothing was cut."""
    if output.subset is None:
        raise InputError(
            f"{output.path} is cut short: it lacks the closing `Generate ...` line; "
            "decode again, or give --data if you filtered it"
        )
    count = max(output.count or 0, *(row + 1 for row in (*output.outputs, *output.references)))
    output.check_ids(count)
    if missing := output.outputs.keys() - output.references.keys():
        raise InputError(f"{output.path} has no reference (T-) for id {min(missing)}; give --data")
    return [
        Prediction(
            row, "", output.sources.get(row, ""), output.references[row], output.outputs[row]
        )
        for row in range(count)
    ]


def _same_but_for_unknowns(printed: str, original: str) -> bool:
    seen, wanted = printed.split(), original.split()
    return len(seen) == len(wanted) and all(
        token in (word, UNKNOWN, UNKNOWN_IN_REFERENCE)
        for token, word in zip(seen, wanted, strict=True)
    )


def _is_rejoined(printed: str, originals: list[str]) -> bool:
    """Tell whether it is the first of these, but for spaces and the marks of subwords."""
    both = [re.sub(r"\s|@@|##|[_|\u2581]", "", text) for text in (printed, *originals[:1])]
    return both[:1] == both[1:]


def target_format_of(folder: PreparedFolder) -> TargetFormat:
    benchmark = folder.manifest.benchmark
    return find_target_format(folder.manifest.target_format, benchmark)


def from_folder(output: GenerateOutput, folder: PreparedFolder, subset: str) -> list[Prediction]:
    """Convert outputs from the target format, and join them with the folder's original text."""
    sources, targets = folder.lines(subset, SOURCE), folder.lines(subset, TARGET)
    for printed, originals in ((output.sources, sources), (output.references, targets)):
        for row, text in printed.items():
            if row >= len(originals) or not _same_but_for_unknowns(text, originals[row]):
                if (output.settings or {}).get("post_process") or _is_rejoined(
                    text, originals[row:]
                ):
                    raise InputError(
                        f"{output.path} was made with --post-process, which rewrites the text; "
                        "decode without it, or leave out --data"
                    )
                raise InputError(
                    f"{output.path}: id {row} is not example {row} of {folder.path}'s {subset} "
                    "set; it was decoded from other data"
                )
    output.check_ids(len(sources))
    decode, spelling = target_format_of(folder).decode, folder.manifest.spelling
    outputs = []
    for row, source in enumerate(tuple(text.split()) for text in sources):
        tokens = with_unknowns_copied(
            output.outputs[row].split(), spelling.copies(source), output.alignments.get(row)
        )
        outputs.append(" ".join(decode(tokens, source)))
    return _joined(outputs, folder, subset)


def is_generate_output(path: Path) -> bool:
    return bool(re.search(r"(?m)^H-\d+\t", read_text(path)))


def from_plain_file(path: Path, folder: PreparedFolder, subset: str) -> list[Prediction]:
    """Read one output from each line. An empty line is an empty output."""
    lines, count = read_lines(path), len(folder.lines(subset, SOURCE))
    if is_generate_output(path):
        raise InputError(f"{path} is fairseq-generate's output; leave out --plain")
    if not lines[-1]:
        lines.pop()
    sampled = folder.annotations(subset, SAMPLED)
    if sampled and len(lines) == folder.manifest.sampled_from:
        lines = [lines[int(row)] for row in sampled]
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    if len(lines) != count:
        is_whole = len(lines) == count + folder.manifest.counts["valid"]
        raise InputError(
            f"{path} has {len(lines):,} lines, and the {subset} set {count:,} examples; "
            + (
                "for the whole test set, give a benchmark and --dev-fraction 0"
                if is_whole
                else "`met inputs` prints them"
            )
        )
    respaced = target_format_of(folder).respaced
    return _joined([" ".join(respaced(tuple(line.split()))) for line in lines], folder, subset)


def _joined(outputs: list[str], folder: PreparedFolder, subset: str) -> list[Prediction]:
    sources = folder.lines(subset, SOURCE)
    cases = folder.cases(subset) or [""] * len(sources)
    rows = zip(cases, sources, folder.references(subset), outputs, strict=True)
    return [Prediction(row, *fields) for row, fields in enumerate(rows)]


def write_predictions(path: Path, predictions: Iterable[Prediction]) -> None:
    records = (
        dict(zip(_KEYS, row, strict=False)) | {"correct": row.correct} for row in predictions
    )
    storage.write_whole(path, "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records))


def read_predictions(path: Path) -> Iterator[Prediction]:
    try:
        with path.open("rb") as file:
            for record in map(json.loads, file):
                row = Prediction(*(record[name] for name in _KEYS))
                yield row._replace(is_accepted=bool(record.get("correct")) and not row.correct)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged") from error
