"""A score, with all that is needed to trust it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field, PrivateAttr

from data_prep import __version__
from data_prep.base.errors import InputError
from data_prep.base.matching import UNKNOWN, cut_short_warning, percent
from data_prep.base.pairs import Pair, Sentence, hash_pairs
from data_prep.benchmarks import BENCHMARKS
from data_prep.benchmarks.base import Benchmark
from data_prep.formats import TARGET_FORMATS, TargetFormat
from data_prep.metrics import EXACT_MATCH, VALIDATORS
from data_prep.metrics.logical_forms import conjunction_metrics, with_marks_apart
from data_prep.preparation.folder import NOVELTY, TARGET, TEMPLATE, PreparedFolder
from data_prep.preparation.judge import Judge
from met_lab.scoring import analysis
from met_lab.scoring.analysis import Tally
from met_lab.scoring.forms import Forms
from met_lab.scoring.generate_output import GenerateOutput, read_generate_output
from met_lab.scoring.loose import LOOSE_MATCH, is_loose_match, loose_match, loose_warning
from met_lab.scoring.metrics import METRICS
from met_lab.scoring.predictions import (
    Prediction,
    from_folder,
    from_output_alone,
    from_plain_file,
    target_format_of,
)

_UNKNOWN = "unknown"


class Score(Tally):
    """Its fields are the keys of `met score --json`, which docs/reports.md explains."""

    subset: str = "test"
    # The data's own. It decides which examples are right in `by`, and in the predictions.
    metric: str = EXACT_MATCH
    signature: str
    # The parts of the signature.
    conditions: dict[str, str] = Field(repr=False)
    warnings: list[str] = []
    # Exact match that ignores spacing, letter case and special tokens.
    loose_match: float | None = None
    # The share of the outputs that could be a target at all.
    well_formed: float | None = None
    # The mean score of the templates, and the share of the examples that the largest one has.
    by_template: float | None = None
    largest_template: float | None = None
    bleu: float | None = None
    chrf: float | None = None
    # Those of plugins, and of logical forms.
    metrics: dict[str, float] = {}
    by: dict[str, dict[str, Tally]] = Field({}, repr=False)
    errors: dict[str, float] | None = None
    error_kinds: dict[str, float] | None = None
    repeats_training_target: dict[str, float] | None = None
    audit: dict[str, int] | None = None
    # The commonest ways in which an output differs from its reference.
    edits: list[analysis.Edit] = Field([], repr=False)
    # The number of each example's template, packed into one string.
    templates: str | None = Field(None, repr=False)
    # Whether training lacks most of them. Earlier releases kept `templates` only then.
    templates_held_out: bool = Field(True, repr=False)
    _predictions: list[Prediction] = PrivateAttr(default_factory=list)

    @property
    def score(self) -> float:
        """The score by the data's own metric."""
        return self.metrics.get(self.metric, self.exact_match)

    def with_(self, **fields: object) -> "Score":
        return self.model_copy(update=fields)

    def template_numbers(self) -> list[int] | None:
        return list(map(int, self.templates.split())) if self.templates else None

    def predictions(self) -> list[Prediction]:
        """Return each row's id, case, source, reference and output, and whether it is correct."""
        return self._predictions


def score_output(
    path: Path, folder: PreparedFolder | None = None, subset: str | None = None, brief: bool = False
) -> Score:
    """Score what fairseq-generate printed."""
    output = read_generate_output(path)
    if subset and output.subset not in (None, subset):
        raise InputError(f"{path} is the output for {output.subset}, not for {subset}")
    subset = subset or output.subset or "test"
    predictions = from_folder(output, folder, subset) if folder else from_output_alone(output)
    conditions = {
        "select": folder.manifest.selection if folder else _UNKNOWN,
        "format": folder.manifest.target_format if folder else _UNKNOWN,
        "beam": str(output.beam or _UNKNOWN),
        "search": output.search,
    }
    encoded = [output.outputs[row.id] for row in predictions]
    warnings = list(_warnings(output, folder, predictions))
    return _score(predictions, encoded, folder, subset, conditions, warnings, brief)


def score_plain(
    path: Path,
    folder: PreparedFolder,
    subset: str,
    brief: bool = False,
    known: Mapping[str, str] = {},
) -> Score:
    """Score any system's outputs, one a line, in the format of the data as it was given."""
    predictions = from_plain_file(path, folder, subset)
    conditions = dict.fromkeys(("select", "format", "beam", "search"), _UNKNOWN) | dict(known)
    encode = target_format_of(folder).encoded

    def encoded(output: str, source: str) -> str:
        try:
            return " ".join(encode(tuple(output.split()), tuple(source.split())))
        except (InputError, IndexError, ValueError, KeyError, RecursionError):
            return output  # It is no target of this format.

    outputs = [encoded(row.output, row.source) for row in predictions]
    rows = zip(predictions, folder.lines(subset, TARGET), strict=True)
    unconverted = sum(row.output == target and not row.correct for row, target in rows)
    warnings = []
    if unconverted:
        warnings.append(
            f"{unconverted:,} outputs are in the folder's target format, and count as wrong; "
            "--plain takes them as the data gives them"
        )
    return _score(predictions, outputs, folder, subset, conditions, warnings, brief)


def _score(
    predictions: list[Prediction],
    encoded: Sequence[str],
    folder: PreparedFolder | None,
    subset: str,
    conditions: dict[str, str],
    warnings: list[str],
    brief: bool,
) -> Score:
    """Score the rows. `encoded` are their outputs in the folder's target format."""
    sampled_from = folder.manifest.sampled_from if folder and subset == "test" else None
    conditions = {
        subset: hash_pairs(Pair.of(row.source, row.reference) for row in predictions)[:12],
        **({"sample": f"{len(predictions)}-of-{sampled_from}"} if sampled_from else {}),
        "unaugmented": folder.manifest.hashes["train"][:12] if folder else _UNKNOWN,
        **{name: value for name, value in conditions.items() if value},
        "version": __version__,
    }
    score = Score(
        **dict(analysis.tally(predictions)),
        subset=subset,
        signature=signature_of(conditions),
        conditions=conditions,
        warnings=warnings,
        loose_match=loose_match(predictions),
        templates_held_out=False,
    )
    if folder and folder.metric != EXACT_MATCH:
        predictions, mean = _judged(predictions, folder)
        score = score.with_(metric=folder.metric, metrics={folder.metric: mean})
    score._predictions = predictions
    if warning := loose_warning(predictions):
        score = score.with_(warnings=[*warnings, warning])
    if folder and (templates := folder.annotations(subset, TEMPLATE)):
        is_held_out = folder.manifest.audit["templates_in_training"] < len(predictions) / 2
        score = score.with_(templates=" ".join(templates), templates_held_out=is_held_out)
        score = score.with_(**analysis.over_templates(predictions, templates))
    if not brief:
        score = _with_breakdowns(score, folder)
    return _with_forms(score, folder, encoded) if folder and not brief else score


def _with_breakdowns(score: Score, folder: PreparedFolder | None) -> Score:
    rows = score.predictions()
    benchmark = BENCHMARKS.get(folder.manifest.benchmark or "") if folder else None
    outputs, references = in_units(rows, folder.manifest.target_format if folder else "")
    measured = {name: metric(outputs, references) for name, metric in METRICS.items()}
    measured |= _of_meaning(rows, benchmark, outputs, references)
    groups = benchmark.case_groups if benchmark else {}
    by = analysis.breakdowns(rows, list(map(len, references)), groups)
    if folder and (novelty := folder.annotations(score.subset, NOVELTY)):
        by["new"] = analysis.by_novelty(rows, novelty)
    wrong = [row.id for row in rows if not row.correct]
    edits = analysis.commonest_edits([outputs[n] for n in wrong], [references[n] for n in wrong])
    bleu, chrf = measured.pop("bleu"), measured.pop("chrf")
    return score.with_(bleu=bleu, chrf=chrf, metrics=measured | score.metrics, by=by, edits=edits)


def _with_forms(score: Score, folder: PreparedFolder, encoded: Sequence[str]) -> Score:
    forms = Forms(folder, score.subset, score.predictions(), encoded)
    score = score.with_(
        errors=forms.errors(),
        repeats_training_target=forms.repeats_of_training(),
        audit=folder.manifest.audit if score.subset == "test" else None,
    )
    validator = folder.manifest.validator
    if validator and validator not in VALIDATORS:
        warning = f"well_formed is left out; give --plugin with the validator {validator}"
        return score.with_(warnings=[*score.warnings, warning])
    return score.with_(well_formed=forms.well_formed(), error_kinds=forms.error_kinds())


def _judged(rows: list[Prediction], folder: PreparedFolder) -> tuple[list[Prediction], float]:
    judge, judged, marks = Judge(folder), [], []
    for row in rows:
        sides = (tuple(text.split()) for text in (row.output, row.reference, row.source))
        marks.append(judge.score(*sides))
        judged.append(row._replace(is_accepted=marks[-1] == 1 and not row.correct))
    return judged, percent(sum(marks), len(marks))


def rejudged(score: Score, metric: str) -> Score:
    """Score again by exact or loose match, whatever the data's own metric is."""
    rows = [
        row._replace(is_accepted=metric == LOOSE_MATCH and is_loose_match(row))
        for row in score.predictions()
    ]
    kept = score.model_dump(include={"signature", "conditions", "templates", "templates_held_out"})
    found = Score(**dict(analysis.tally(rows)), **kept)
    found._predictions = rows
    return found


def _of_meaning(
    rows: Sequence[Prediction], benchmark: Benchmark | None, *sides: list[Sentence]
) -> dict[str, float]:
    if benchmark and benchmark.logical_form:
        sources = [tuple(row.source.split()) for row in rows]
        spaced = (map(with_marks_apart, side) for side in sides)
        sides = tuple(list(map(benchmark.logical_form, side, sources)) for side in spaced)
    return conjunction_metrics(*sides)


def signature_of(conditions: dict[str, str]) -> str:
    """Join the conditions. Two scores were made alike if this is the same."""
    return "|".join(f"{name}:{value}" for name, value in conditions.items())


def in_units(
    rows: Sequence[Prediction], target_format: str
) -> tuple[list[Sentence], list[Sentence]]:
    """Return the outputs and the references, as metrics get them."""
    units = TARGET_FORMATS.get(target_format, TargetFormat()).units

    def tokens(text: str) -> Sentence:
        return units(tuple(map(sys.intern, text.split())))

    return [tokens(row.output) for row in rows], [tokens(row.reference) for row in rows]


def _warnings(
    output: GenerateOutput, folder: PreparedFolder | None, predictions: Sequence[Prediction]
) -> Iterator[str]:
    rows = [row for row in output.outputs if row in output.references]
    outputs = [output.outputs[row] for row in rows] or [row.output for row in predictions]
    references = [output.references[row] for row in rows] or [row.reference for row in predictions]
    if warning := cut_short_warning(outputs, references):
        yield warning
    unknown = sum(UNKNOWN in text.split() for text in output.outputs.values())
    if unknown and not (folder and output.alignments):
        yield (
            f"{unknown:,} outputs hold {UNKNOWN}; to have it stand for the word that the model "
            "copies, decode with --print-alignment and no --nbest, and give --data"
        )
    if folder is None and not output.by_the_plugin and len(predictions) % 8 == 0:
        yield "without --data, we cannot tell if fairseq dropped examples from the end of the set"
