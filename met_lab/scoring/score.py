"""A score, with all that is needed to trust it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_prep import __version__
from data_prep.benchmarks import BENCHMARKS
from data_prep.errors import InputError
from data_prep.folder import LEXICON, TARGET, PreparedFolder
from data_prep.matching import cut_short_warning, percent
from data_prep.pairs import Pair, hash_pairs
from data_prep.readers.word_tables import read_word_table
from met_lab.scoring import analysis
from met_lab.scoring.generate_output import GenerateOutput, read_generate_output
from met_lab.scoring.predictions import Prediction, from_folder, from_output_alone

_UNKNOWN = "unknown"


def score_output(
    path: Path, data: Path | None = None, subset: str | None = None, brief: bool = False
) -> tuple[dict[str, Any], list[Prediction]]:
    output = read_generate_output(path)
    if subset and output.subset not in (None, subset):
        raise InputError(f"{path} is the output for {output.subset}, not for {subset}")
    subset = subset or output.subset or "test"
    folder = None if data is None else PreparedFolder(data)
    predictions = from_folder(output, folder, subset) if folder else from_output_alone(output)
    score = analysis.tally(predictions) | {
        "subset": subset,
        "signature": _signature(output, folder, subset, predictions),
        "warnings": list(_warnings(output, folder, predictions)),
    }
    if not brief:
        benchmark = BENCHMARKS.get(folder.manifest["options"].get("benchmark")) if folder else None
        score |= analysis.text_similarity(predictions)
        score["by"] = analysis.breakdowns(predictions, benchmark.case_groups if benchmark else {})
        if folder:
            score |= _against_training(output, folder, subset, predictions)
    return score, predictions


def _warnings(
    output: GenerateOutput, folder: PreparedFolder | None, predictions: Sequence[Prediction]
) -> Iterator[str]:
    rows = [row for row in output.outputs if row in output.references]
    outputs = [output.outputs[row] for row in rows] or [row.output for row in predictions]
    references = [output.references[row] for row in rows] or [row.reference for row in predictions]
    if warning := cut_short_warning(outputs, references):
        yield warning
    if folder is None and not output.by_our_scorer and len(predictions) % 8 == 0:
        yield "without --data, rows that fairseq dropped from the end of the set cannot be noticed"


def _signature(
    output: GenerateOutput,
    folder: PreparedFolder | None,
    subset: str,
    predictions: Sequence[Prediction],
) -> str:
    """Two scores can be compared when their signatures are the same."""
    manifest = folder.manifest if folder else {}
    parts = {
        subset: hash_pairs(Pair.of(row.source, row.reference) for row in predictions)[:12],
        "unaugmented": manifest["hashes"]["train"][:12] if folder else _UNKNOWN,
        "select": manifest.get("selection", _UNKNOWN),
        "format": manifest.get("target_format", _UNKNOWN),
        "beam": output.beam or _UNKNOWN,
        "version": __version__,
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _against_training(
    output: GenerateOutput, folder: PreparedFolder, subset: str, predictions: Sequence[Prediction]
) -> dict[str, Any]:
    """Kinds of error and repeats of training targets, in percent of all rows; and the audit."""
    targets, seen = folder.lines(subset, TARGET), set(folder.lines("train", TARGET))
    primitives = set(read_word_table(folder.path / LEXICON).values())
    primitives.update(folder.manifest["fresh_target_tokens"])
    wrong = [(output.outputs[row.id], targets[row.id]) for row in predictions if not row.correct]
    primitive = sum(
        analysis.is_primitive_error(produced.split(), wanted.split(), primitives)
        for produced, wanted in wrong
    )
    total = len(predictions)
    facts: dict[str, Any] = {
        "errors": {
            "primitive": percent(primitive, total),
            "structural": percent(len(wrong) - primitive, total),
        },
        "repeats_training_target": {
            "outputs": percent(sum(text in seen for text in output.outputs.values()), total),
            "wrong_outputs": percent(sum(text in seen for text, _ in wrong), total),
            "references": percent(sum(text in seen for text in targets), total),
        },
    }
    return facts | ({"audit": folder.manifest["audit"]} if subset == "test" else {})


def describe(score: dict[str, Any]) -> Iterator[str]:
    """The score for a person to read. The last line is the exact match."""
    for grouping, groups in score.get("by", {}).items():
        yield f"by {grouping}"
        width = max(map(len, groups))
        for name, part in groups.items():
            counts = f"({part['correct']}/{part['total']})"
            yield f"  {name:{width}}  {part['exact_match']:6.2f}  {counts}"
    if errors := score.get("errors"):
        repeats = score["repeats_training_target"]
        yield f"errors: {errors['primitive']:.2f} primitive, {errors['structural']:.2f} structural"
        yield (
            f"repeat a training target: {repeats['outputs']:.2f} of outputs "
            f"({repeats['wrong_outputs']:.2f} wrongly), {repeats['references']:.2f} of references"
        )
    if audit := score.get("audit"):
        yield (
            f"leaks: {audit['in_training']} test inputs in training; a substituted word "
            f"reaches {audit['reachable_by_substitution']} more"
        )
    if "bleu" in score:
        yield f"BLEU {score['bleu']:.2f}, chrF {score['chrf']:.2f}"
    yield f"signature: {score['signature']}"
    yield headline(score)


def headline(score: dict[str, Any]) -> str:
    counts = f"{score['correct']}/{score['total']}"
    return f"exact match on {score['subset']} ({counts}): {score['exact_match']:.2f}%"
