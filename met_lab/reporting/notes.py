"""The notices of each row, and the notes that say them in full or in brief."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from data_prep.base.notices import Notice
from met_lab.experiment.changes import Change
from met_lab.experiment.flags import as_label
from met_lab.experiment.spec import BASELINE, EXTERNAL
from met_lab.reporting.differences import Difference
from met_lab.reporting.discovery import why_lacking
from met_lab.reporting.findings import Findings
from met_lab.reporting.published import departures
from met_lab.reporting.rows import Row
from met_lab.reporting.wording import listed

# A paper's reader does not know our flags. The settings that matter most come first.
_SETTINGS = {
    "--max-update": "training length",
    "--lr": "learning rate",
    "--batch-size": "batch size",
    "--hidden-dim": "hidden size",
    "--embed-dim": "embedding size",
    "--met-bf16": "numeric precision",
    "--met-weight": "MET's weight",
    "--met-negatives": "MET's negatives",
    "augment": "augmentation",
    "select": "choice of checkpoint",
    "code": "code version",
    "--warmup-steps": "learning rate schedule",
    "--hold-steps": "learning rate schedule",
    "--decay-steps": "learning rate schedule",
    "--warmup-updates": "learning rate schedule",
    "--save-interval-updates": "checkpoint interval",
}
# A brief note counts the names beyond these.
_MOST_NAMES, _MOST_SETTINGS = 4, 3


def leaks(row: Row) -> tuple[int | None, int | None]:
    """Return the test inputs in training, and those that the row's negatives can reach at most."""
    if row.is_unaudited:
        return None, None
    flags = row.spec.hyperparameters
    # The audit knows only our own edits.
    if not row.spec.draws_negatives or flags["--met-negatives"] not in ("evidence", "classes"):
        return row.audited("in_training"), None
    edits = "substitution" if flags.get("--met-edits", "substitute") == "substitute" else "any_edit"
    return row.audited("in_training"), row.audited(f"reachable_by_{edits}")


def percent_of_test(count: int, row: Row) -> float:
    return 100 * count / (row.audited("test_rows") or row.first.total)


def _of_the_data(row: Row) -> Iterator[str]:
    in_training, reachable = leaks(row)
    if in_training:
        yield f"{percent_of_test(in_training, row):.3g}% of the test inputs are in training"
    if reachable:
        share = f"{percent_of_test(reachable, row):.3g}%"
        yield f"MET's negatives can reach up to {share} of the test inputs, without their targets"
    if in_dev := row.audited("inputs_in_dev"):
        yield f"{percent_of_test(in_dev, row):.3g}% of the test inputs are in the dev set too"
    if row.is_unaudited:
        yield "its training data was not given, so its leaks are unknown"
    if row.spec.pretrained:
        yield "its pretraining data was not audited, and may hold the test set"
    if row.shares_one_draw:
        yield "all seeds share one draw of the data"
    yield from row.first.caveats


def _of_the_runs(row: Row) -> Iterator[str]:
    spec = row.spec
    if row.options:
        yield f"ran with {as_label(row.options)}"
    if row.first.commit:
        yield f"measured at commit {row.first.commit}"
    if spec.tuning and spec.tuned:
        trials = "1 trial" if spec.tuning.trials == 1 else f"{spec.tuning.trials} trials"
        yield f"tuned on dev in {trials}, which chose {as_label(spec.tuned)}"
    if spec.draws_negatives and spec.hyperparameters["--met-negatives"] == "classes":
        yield "MET drew its negatives by the paper's rule"
    if found := departures(row):
        yield "; ".join(found)
    for why, count in sorted(row.lacking.items()):
        verb = "failed" if why == "failed" else "are unfinished"
        yield f"{count} of {len(row.values) + row.lacking.total()} seeds {verb}"
    if row.repeated:
        yield f"seed {min(row.repeated)} ran again with another score, and its first run counts"
    if row.first.curves and any(run.last_exact_match is None for run in row.runs.values()):
        yield "the last update was not decoded, so its score is that on dev"


def _stored(row: Row) -> dict[str, list[tuple[int, Notice]]]:
    """Return the notices that the runs left, with their seeds, by kind."""
    by_kind = defaultdict(list)
    for seed, notices in row.notices.items():
        for notice in notices:
            by_kind[notice.kind].append((seed, notice))
    return by_kind


def _left_by_the_runs(row: Row) -> Iterator[str]:
    """Give each kind of notice in the words of the first seed that has it."""
    for found in _stored(row).values():
        first, *others = dict.fromkeys(seed for seed, _ in found)
        text = "; ".join(notice.text for seed, notice in found if seed == first)
        if len(found) >= len(row.runs) and all(notice.text in text for _, notice in found):
            yield text
        elif others:
            yield f"in seed {first}, {text} (and likewise in {listed(map(str, others))})"
        else:
            yield f"in seed {first}, {text}"


def _share_right(row: Row) -> np.ndarray | None:
    """Return the share of the row's seeds that have each example right, if that is known."""
    seeds = [run.correctness() for run in row.runs.values()]
    return np.mean([list(each) for each in seeds if each], axis=0) if all(seeds) else None


def one_template(row: Row, difference: Difference) -> str | None:
    """Say so if one template gives over half of a row's gain, which is smaller by template."""
    templates = row.first.template_numbers()
    if not templates or row.metric != row.first.metric or round(difference.mean, 1) <= 0:
        return None
    ours, theirs = _share_right(row), _share_right(difference.baseline)
    if ours is None or theirs is None:
        return None
    gains, sizes = np.bincount(templates, ours - theirs), np.bincount(templates)
    top = gains.argmax()
    if sizes[top] == 1 or not 0 < gains.sum() < 2 * gains[top]:
        return None
    by_template = 100 * fmean(gains[sizes > 0] / sizes[sizes > 0])
    if by_template >= difference.mean:
        return None
    return (
        f"most of the gain comes from one template, which has {sizes[top]:,} of the "
        f"{len(templates):,} test examples; by template, the gain is {by_template:+.1f}"
    )


def _of_the_comparison(row: Row, difference: Difference | None) -> Iterator[str]:
    if not difference:
        if row.spec.method.name not in (BASELINE, EXTERNAL):
            yield "no baseline ran with the same data and model"
        return
    if difference.others:
        yield f"it also differs from its baseline in {'; '.join(map(str, difference.others))}"
    if not difference.test:
        yield "no test, which needs several seeds on both sides, or the outputs of one on each"
    if text := one_template(row, difference):
        yield text


def _grouped(found: Iterable[tuple[str, str]], everyone: int) -> Iterator[str]:
    """Give each distinct text once, after the names of all that it is about."""
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for subject, text in found:
        subjects[text][subject] = None
    for text, about in subjects.items():
        who = "All rows" if 1 < len(about) == everyone else ", ".join(about)
        yield f"{who}: {text}."


def full_notes(findings: Findings, names: Mapping[Row, str]) -> list[str]:
    """Return all that there is to say about these rows."""
    said = []
    for row, name in names.items():
        said += [(name, text) for text in _of_the_comparison(row, findings.differences.get(row))]
    for texts in (_of_the_data, _of_the_runs, _left_by_the_runs):
        said += [(name, text) for row, name in names.items() for text in texts(row)]
    unplaced = [
        (folder.parent.name, f"{why_lacking(folder)}, with no seed finished")
        for folder in findings.unplaced
    ]
    return [*_grouped(said, len(names)), *_grouped(unplaced, 0)]


def _some_of(names: Iterable[str], most: int, noun: str) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > most:
        distinct[most - 1 :] = [f"{len(distinct) - most + 1} other {noun}"]
    return listed(distinct)


def _in_words(changes: Sequence[Change]) -> str:
    """Name the settings that differ. A lone number is given too."""
    # A model's own flags are no further differences.
    changed = [change.name if change.part == "other" else change.part for change in changes]
    words = [word for name, word in _SETTINGS.items() if name in changed]
    for name in changed:
        if name not in _SETTINGS:
            words.append(name.replace("--", "").replace("-", " ").replace("_", " "))
    _, ours, theirs, _ = changes[0]
    if len(set(changes)) == 1 and f"{ours}{theirs}".replace(".", "").isdecimal():
        return f"{words[0]} ({ours} against {theirs})"
    return _some_of(words, _MOST_SETTINGS, "settings")


def brief_notes(findings: Findings, names: Mapping[Row, str]) -> Iterator[str]:
    """Yield one short sentence for each kind of notice that changes how a score is read."""

    def who(rows: Iterable[Row]) -> str:
        concerned = list(rows)
        if 1 < len(concerned) == len(names):
            return "every row"
        # A system that is concerned on all its data sets needs no list of them.
        spared = {findings.name(row) for row in names if row not in concerned}
        each = [
            names[row] if findings.name(row) in spared else findings.name(row) for row in concerned
        ]
        return _some_of(each, _MOST_NAMES, "rows")

    shares = {row: percent_of_test(count, row) for row in names if (count := leaks(row)[0])}
    if shares:
        worst = max(shares, key=shares.__getitem__)
        text = f"Training holds {shares.pop(worst):.3g}% of the test inputs for {names[worst]}"
        if shares:
            text += f", and up to {max(shares.values()):.3g}% for {who(shares)}"
        yield f"{text}."
    if unaudited := [row for row in names if row.is_unaudited]:
        yield f"The training data of {who(unaudited)} is unknown."
    if lacking := [row for row in names if row.lacking]:
        count = sum(row.lacking.total() for row in lacking)
        runs = "One run" if count == 1 else f"{count} runs"
        yield f"{runs} of {who(lacking)} failed or did not finish."
    if count := len({folder.parent for folder in findings.unplaced}):
        rows = "One row is" if count == 1 else f"{count} rows are"
        yield f"{rows} left out, since no run finished."
    differences = {row: each for row in names if (each := findings.differences.get(row))}
    if unfair := [row for row, each in differences.items() if each.others]:
        changes = [change for row in unfair for change in differences[row].others]
        yield f"For {who(unfair)}, the baseline also differs in {_in_words(changes)}."
    weighty: dict[str, dict[Row, str]] = defaultdict(dict)
    for row in names:
        for kind, ((_, notice), *_) in _stored(row).items():
            if notice.weight == "changes the reading":
                weighty[kind][row] = notice.text
    for texts in weighty.values():
        first = next(iter(texts.values()))
        finding, _, _advice = first.partition("; ")
        same = [row for row, text in texts.items() if text == first]
        others = [row for row in texts if row not in same]
        likewise = f", and likewise for {who(others)}" if others else ""
        yield f"For {who(same)}, {finding}{likewise}."
