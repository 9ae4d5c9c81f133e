"""Stage 4: from outputs to a result."""

from collections.abc import Iterator

from data_prep.base import users_files
from data_prep.base.errors import InputError
from data_prep.base.notices import Notice
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.manifest import Manifest
from met_lab.execution.stages import decode, folders
from met_lab.execution.stages.decode import Outputs
from met_lab.execution.stages.train import Training
from met_lab.experiment.choices import BUILT_IN_METHODS
from met_lab.experiment.flags import as_label
from met_lab.experiment.results import (
    AVERAGED,
    DEV_PREDICTIONS,
    RESULT,
    Declared,
    Record,
    Result,
    new_result,
    read_result,
    write_result,
)
from met_lab.experiment.run import Run
from met_lab.experiment.spec import BASELINE, RunSpec, digest
from met_lab.prompting.replies import ANSWERS
from met_lab.prompting.summary import read_summary
from met_lab.scoring.predictions import write_predictions
from met_lab.scoring.score import Score, score_output, score_plain

# With fewer dev examples right, one lucky output decides between checkpoints.
_FEWEST_RIGHT_ON_DEV = 5


def stored_result(run: Run) -> Result | None:
    try:
        return read_result(run.folder / RESULT)
    except (InputError, FileNotFoundError):
        return None  # A damaged result is made again.


def finished_result(run: Run) -> Result | None:
    """Return the run's result, if it was made from today's inputs by today's scorers."""
    result = stored_result(run)
    if not result or folders.is_outdated(run.folder, run.inputs):
        return None
    is_current = (
        result.spec == run.spec
        and result.inputs.made_by == run.inputs.made_by
        and result.declared == _declared(run, result)
        and result.scorers.items() >= run.scorers.items()
    )
    return result if is_current else None


def score(run: Run, data: PreparedFolder, outputs: Outputs) -> Result:
    """Score the outputs, and write result.json. An earlier result's other metrics are kept."""
    earlier = stored_result(run)
    training = outputs.training
    opened = sorted(hashed for _, hashed in users_files.read_opened(run.folder / folders.OPENED))
    record = Record(
        identity=run.identity,
        inputs=run.inputs.model_copy(update={"opened": digest(opened) if opened else ""}),
        declared=_declared(run, earlier),
        scorers=(earlier.scorers if earlier else {}) | run.scorers,
        notices=list(_notices(run, data.manifest, outputs)),
        prompting=None if training else read_summary(run.outputs_folder),
        versions=outputs.versions,
        hardware=outputs.hardware,
        time=outputs.time,
        private_outputs=run.private_outputs,
    )
    if training:
        found, last = _score_model(run, data, training)
        record = record.model_copy(update=_of_training(run, training, last))
    else:
        known = {"select": "none", "format": data.manifest.target_format, "beam": "1", "search": ""}
        found = score_plain(run.outputs_folder / ANSWERS, data, "test", known=known)
    if earlier:
        found = found.model_copy(update={"metrics": earlier.metrics | found.metrics})
    result = new_result(run.folder, run.spec, data, record, found)
    write_result(result)
    return result


def _score_model(run: Run, data: PreparedFolder, training: Training) -> tuple[Score, Score]:
    """Return the scores of the chosen checkpoint and of the last, and write dev's predictions."""
    folder = run.outputs_folder
    chosen = last = score_output(folder / decode.CHOSEN, data)
    if training.last_update != training.chosen_update:
        last = score_output(folder / decode.LAST, data, brief=True)
    metrics = dict(chosen.metrics)
    if chosen.metric != EXACT_MATCH:
        metrics[f"last_{chosen.metric}"] = last.score
    if run.spec.hyperparameters.get("--store-ema"):
        metrics[AVERAGED] = score_output(folder / decode.AVERAGE, data, brief=True).exact_match
    if run.prepare.has_dev_set:
        on_dev = score_output(folder / decode.DEV, data, "valid", brief=True)
        write_predictions(folder / DEV_PREDICTIONS, on_dev.predictions())
    # The scorer guesses whether outputs were cut, but the decoder has said so in a notice.
    return chosen.model_copy(update={"metrics": metrics, "warnings": []}), last


def _of_training(run: Run, training: Training, last: Score) -> dict[str, object]:
    on_dev = training.curves.get("dev_exact_match", {}) if run.prepare.has_dev_set else {}
    return {
        "chosen_update": training.chosen_update,
        "dev_exact_match": on_dev.get(training.chosen_update),
        "last_exact_match": last.exact_match,
        "curves": training.curves,
    }


def _declared(run: Run, earlier: Result | None) -> Declared:
    """Return what the result is to store. A comparison counts only if it came before the score."""
    if not earlier:
        return run.declared
    first_model = run.declared.first_model or earlier.declared.first_model
    return Declared(first_model=first_model, baseline=earlier.declared.baseline)


def _notices(run: Run, manifest: Manifest, outputs: Outputs) -> Iterator[Notice]:
    yield from manifest.notices
    yield from _of_tuning(run.spec, manifest)
    if _trains_as_the_baseline(run.spec):
        text = f"the method {run.spec.method.name} trains exactly as the baseline does"
        yield Notice("same_as_baseline", "changes the reading", text)
    if outputs.training:
        yield from outputs.training.notices
        dev = outputs.training.curves.get(f"dev_{run.spec.selection_metric}")
        if dev and run.prepare.has_dev_set:
            yield from _of_dev_score(max(dev.values()), manifest.counts["valid"])
    yield from outputs.notices


def _trains_as_the_baseline(spec: RunSpec) -> bool:
    if spec.method.name == BASELINE:
        return False
    if spec.hyperparameters.get("--criterion") in ("met", "met_meta"):
        return not spec.draws_negatives
    return spec.method.flags == BUILT_IN_METHODS[BASELINE].flags and not spec.by_rules


def _of_dev_score(best: float, examples: int) -> Iterator[Notice]:
    if best < 50 and best / 100 * examples < _FEWEST_RIGHT_ON_DEV - 0.5:
        text = f"the dev score never rose above {best:.3g}, too low to tell checkpoints apart"
        yield Notice("low_dev_score", "detail", text)


def _of_tuning(spec: RunSpec, manifest: Manifest) -> Iterator[Notice]:
    tuning = spec.tuning
    if not tuning:
        return
    if not spec.is_the_tuned_row:
        text = f"it was not tuned itself, and starts from the values chosen for {tuning.row}"
        yield Notice("tuned_elsewhere", "detail", text)
    elif replaced := {k: v for k, v in tuning.chosen.items() if k not in spec.tuned}:
        text = f"tuning chose {as_label(replaced)}, which this run does not use"
        yield Notice("tuned_elsewhere", "detail", text)
    takes_back_test = manifest.dev_fraction < tuning.share_of_test
    if takes_back_test or tuning.dev_hash == manifest.hashes["test"]:
        text = "it is scored on examples that chose its hyperparameters"
        yield Notice("tuned_on_test", "changes the reading", text)
