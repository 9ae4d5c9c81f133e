"""Writing a prepared folder."""

from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from data_prep import __version__
from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import RECOMBINING, STRICT
from data_prep.base import storage
from data_prep.base.pairs import hash_pairs
from data_prep.benchmarks import find_target_format
from data_prep.preparation import folder
from data_prep.preparation.audit import audit_leaks
from data_prep.preparation.binarize import binarize
from data_prep.preparation.doubts import suggestions, warnings
from data_prep.preparation.novelty import Novelty, template_numbers
from data_prep.preparation.options import PrepareOptions, metric_of
from data_prep.preparation.pipeline import Dataset, Progress, build_dataset


def prepare(
    options: PrepareOptions, out: Path, force: bool = False, progress: Progress = lambda step: None
) -> tuple[Dataset, dict[str, Any]]:
    """Write the folder, whole or not at all. Returns its contents and its manifest."""
    out = out.resolve()
    check = partial(folder.check_writable, force=force)
    check(out)
    dataset = build_dataset(options, progress)
    with storage.whole_folder(out, check) as partial_folder:
        progress("writing the text")
        _write_text(partial_folder, dataset)
        progress("auditing leaks")
        facts = _facts(options, dataset)
        progress("binarizing")
        binarize(partial_folder, dataset.subsets)
        manifest = folder.write_manifest(partial_folder, facts)
    return dataset, manifest


def prepare_text(options: PrepareOptions, out: Path) -> folder.PreparedFolder:
    """Fill an empty folder with all that scoring needs, without fairseq's own files."""
    dataset = build_dataset(options)
    _write_text(out, dataset)
    folder.write_manifest(out, _facts(options, dataset))
    return folder.PreparedFolder(out)


def standing(augment: str, target_format: str, benchmark: str | None) -> dict[str, Any]:
    """The track that the augmenters declare, and what a report must say beside a score."""
    augmenters = find_augmenters(augment).values()
    caveats = [each.caveat for each in augmenters]
    caveats.append(find_target_format(target_format, benchmark).caveat)
    track = RECOMBINING if any(each.track == RECOMBINING for each in augmenters) else STRICT
    return {"track": track, "caveats": list(filter(None, caveats))}


def _write_text(path: Path, dataset: Dataset) -> None:
    for subset, pairs in dataset.subsets.items():
        folder.write_subset(path, subset, pairs)
        if dataset.target_format != "plain" and subset != "train":
            references = (" ".join(pair.target) for pair in dataset.originals[subset])
            folder.write_lines(path, folder.text_name(subset, "ref"), references)
    if dataset.augmentation:
        folder.write_subset(path, folder.UNAUGMENTED, [p._replace(case="") for p in dataset.given])
    _write_annotations(path, dataset)
    if dataset.sample:
        name = folder.text_name("test", folder.SAMPLED)
        folder.write_lines(path, name, map(str, dataset.sample.rows))
    for name, lines in dataset.files.items():
        folder.write_lines(path, name, lines)
    by_class = sorted(dataset.classes.items(), key=lambda entry: entry[::-1])
    folder.write_lines(path, folder.LEXICON, map("\t".join, dataset.lexicon.items()))
    if dataset.fresh_lexicon:
        entries = map("\t".join, dataset.fresh_lexicon.items())
        folder.write_lines(path, folder.FRESH_LEXICON, entries)
    folder.write_lines(path, folder.CLASSES, map("\t".join, by_class))


def _write_annotations(path: Path, dataset: Dataset) -> None:
    novelty = Novelty(dataset.structure, dataset.originals["train"])
    for subset in ("valid", "test"):
        lines = (",".join(novelty.of(pair)) for pair in dataset.originals[subset])
        folder.write_lines(path, folder.text_name(subset, folder.NOVELTY), lines)
    # Where a split holds out templates, the examples of one are right or wrong together.
    test = dataset.originals["test"]
    numbers = template_numbers(dataset.structure, test)
    if (
        dataset.overlap["templates_in_training"] < len(test) / 2
        and 0 < max(numbers) < len(test) - 1
    ):
        folder.write_lines(path, folder.text_name("test", folder.TEMPLATE), map(str, numbers))


def _facts(options: PrepareOptions, dataset: Dataset) -> dict[str, Any]:
    # A file is recorded by its name alone, so that the same input gives the same bytes anywhere.
    given = options.given() | {"split_punctuation": options.split_punctuation}
    recorded = {name: v.name if isinstance(v, Path) else v for name, v in given.items()}
    # The overlap is that of the data as given, and the leaks are those after augmentation.
    train, test = dataset.subsets["train"], dataset.originals["test"]
    audit = dataset.overlap | audit_leaks(dataset.unaugmented, train, test, dataset.classes)
    return {
        "version": __version__,
        "options": to_jsonable_python(recorded),
        **standing(options.augment, dataset.target_format, options.benchmark),
        "augmentation": dataset.augmentation,
        "fresh_target_tokens": sorted(dataset.fresh_target_tokens),
        "no_primitives": sorted({*dataset.lexicon.values()} - {*dataset.primitives.values()}),
        "lexicon_rule": dataset.lexicon_rule,
        "opened": {str(path): storage.hash_file(path) for path in dataset.opened},
        "selection": dataset.selection.name,
        "metric": metric_of(options.given()),
        "sampled_from": dataset.sample and dataset.sample.total,
        "target_format": dataset.target_format,
        "counts": {
            "unaugmented_train": len(dataset.originals["train"]),
            **{subset: len(pairs) for subset, pairs in dataset.subsets.items()},
        },
        "hashes": {subset: hash_pairs(pairs) for subset, pairs in dataset.originals.items()},
        "notes": [*dataset.notes, *suggestions(options, dataset)],
        "warnings": list(warnings(dataset, audit)),
        "audit": audit,
    }
