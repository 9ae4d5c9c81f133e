"""Outputs joined with their references, and the file in which a run keeps them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from data_prep import storage
from data_prep.benchmarks import find_target_format
from data_prep.errors import InputError
from data_prep.folder import SOURCE, TARGET, PreparedFolder
from data_prep.matching import UNKNOWN, UNKNOWN_IN_REFERENCE, is_match
from met_lab.scoring.generate_output import GenerateOutput


class Prediction(NamedTuple):
    id: int
    case: str
    source: str
    reference: str
    output: str

    @property
    def correct(self) -> bool:
        return is_match(self.output, self.reference)


def from_output_alone(output: GenerateOutput) -> list[Prediction]:
    """The references are the T- lines, and only the closing line shows that nothing was cut."""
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


def from_folder(output: GenerateOutput, folder: PreparedFolder, subset: str) -> list[Prediction]:
    """The references are the folder's original text, and outputs leave their target format."""
    sources, targets = folder.lines(subset, SOURCE), folder.lines(subset, TARGET)
    for printed, originals in ((output.sources, sources), (output.references, targets)):
        for row, text in printed.items():
            if row >= len(originals) or not _same_but_for_unknowns(text, originals[row]):
                raise InputError(
                    f"{output.path}: id {row} is not row {row} of {folder.path}'s {subset} set; "
                    "it was decoded from other data"
                )
    output.check_ids(len(sources))
    benchmark = folder.manifest["options"].get("benchmark")
    decode = find_target_format(folder.manifest["target_format"], benchmark).decode
    outputs = [
        " ".join(decode(tuple(output.outputs[row].split()), tuple(source.split())))
        for row, source in enumerate(sources)
    ]
    cases = folder.cases(subset) or [""] * len(sources)
    rows = zip(cases, sources, folder.references(subset), outputs, strict=True)
    return [Prediction(row, *fields) for row, fields in enumerate(rows)]


def write_predictions(path: Path, predictions: Iterable[Prediction]) -> None:
    records = (prediction._asdict() | {"correct": prediction.correct} for prediction in predictions)
    storage.write_whole(path, "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records))


def read_predictions(path: Path) -> list[Prediction]:
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        return [Prediction(*(record[name] for name in Prediction._fields)) for record in records]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged") from error
