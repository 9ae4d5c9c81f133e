"""Writing a prepared folder."""

from functools import partial
from pathlib import Path
from typing import TypedDict

from pydantic_core import to_jsonable_python

from data_prep import __version__
from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import RECOMBINING, STRICT
from data_prep.base import storage
from data_prep.base.pairs import Progress, hash_pairs, no_progress, target_words
from data_prep.benchmarks import find_target_format
from data_prep.preparation import folder
from data_prep.preparation.audit import audit_leaks
from data_prep.preparation.binarize import binarize
from data_prep.preparation.checks import notices, suggestions
from data_prep.preparation.manifest import Manifest
from data_prep.preparation.novelty import Novelty, template_numbers
from data_prep.preparation.options import PrepareOptions, metric_of
from data_prep.preparation.pipeline import Dataset, build_dataset


def prepare(
    options: PrepareOptions, out: Path, force: bool = False, progress: Progress = no_progress
) -> Dataset:
    """Write the folder, whole or not at all, and return its contents."""
    out = out.resolve()
    check = partial(folder.check_writable, force=force)
    check(out)
    dataset = build_dataset(options, progress)
    with storage.whole_folder(out, check) as partial_folder:
        progress("writing the text")
        _write_text(partial_folder, dataset)
        progress("binarizing")
        binarize(partial_folder, dataset.subsets)
        progress("auditing leaks")
        folder.write_manifest(partial_folder, _manifest(options, dataset))
    return dataset


def prepare_text(options: PrepareOptions, out: Path) -> folder.PreparedFolder:
    """Fill an empty folder with all that scoring needs, without fairseq's own files."""
    dataset = build_dataset(options)
    _write_text(out, dataset)
    folder.write_manifest(out, _manifest(options, dataset))
    return folder.PreparedFolder(out)


class Standing(TypedDict):
    track: str
    caveats: list[str]


def standing(augment: str, target_format: str, benchmark: str | None) -> Standing:
    """Return the track that the augmenters declare, and what a report must say beside a score."""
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
    training = dataset.training
    if training.augmentation:
        folder.write_subset(path, folder.UNAUGMENTED, [p._replace(case="") for p in training.given])
    _write_annotations(path, dataset)
    for name, lines in training.files.items():
        folder.write_lines(path, name, lines)
    folder.write_lines(path, folder.LEXICON, map("\t".join, training.analysis.lexicon.items()))
    if training.fresh_lexicon:
        entries = map("\t".join, training.fresh_lexicon.items())
        folder.write_lines(path, folder.FRESH_LEXICON, entries)
    by_class = sorted(training.classes.items(), key=lambda entry: entry[::-1])
    folder.write_lines(path, folder.CLASSES, map("\t".join, by_class))


def _write_annotations(path: Path, dataset: Dataset) -> None:
    novelty = Novelty(dataset.structure, dataset.originals["train"])
    for subset in filter(dataset.originals.__contains__, ("valid", "test")):
        lines = (",".join(novelty.of(pair)) for pair in dataset.originals[subset])
        folder.write_lines(path, folder.text_name(subset, folder.NOVELTY), lines)
    numbers = template_numbers(dataset.structure, dataset.test)
    # One template for all, or one for each, says nothing.
    if 1 < len(set(numbers)) < len(numbers):
        folder.write_lines(path, folder.text_name("test", folder.TEMPLATE), map(str, numbers))
    if dataset.sample:
        name = folder.text_name("test", folder.SAMPLED)
        folder.write_lines(path, name, map(str, dataset.sample.rows))


def _manifest(options: PrepareOptions, dataset: Dataset) -> Manifest:
    training, analysis = dataset.training, dataset.training.analysis
    # A file is recorded by its name alone, so that the same input gives the same bytes anywhere.
    given = options.given() | {"split_punctuation": options.split_punctuation}
    recorded = {name: v.name if isinstance(v, Path) else v for name, v in given.items()}
    leaks = audit_leaks(dataset.unaugmented, training.pairs, dataset.test, training.classes)
    sizes = {subset: len(pairs) for subset, pairs in dataset.subsets.items()}
    return Manifest(
        version=__version__,
        options=to_jsonable_python(recorded),
        **standing(options.augment, dataset.target_format, options.benchmark),
        augmentation=training.augmentation,
        opened={str(path): storage.hash_file(path) for path in training.opened},
        target_format=dataset.target_format,
        syntax=analysis.syntax,
        arities=analysis.grammar.arities if analysis.syntax.makes_trees else {},
        spelling=analysis.spelling,
        lexicon_rule=analysis.lexicon_rule,
        fresh_target_tokens=sorted(target_words(training.pairs) - target_words(training.given)),
        no_primitives=sorted({*analysis.lexicon.values()} - {*analysis.primitives.values()}),
        selection=dataset.selection.name,
        dev_fraction=dataset.selection.dev_fraction,
        metric=metric_of(options.given()),
        sampled_from=dataset.sample.total if dataset.sample else None,
        counts={"unaugmented_train": len(training.given), **sizes},
        hashes={subset: hash_pairs(pairs) for subset, pairs in dataset.originals.items()},
        whole_train=hash_pairs(dataset.whole_train),
        audit=dataset.overlap | leaks | {"unwritable": len(dataset.unwritable)},
        notes=[*dataset.notes, *suggestions(options, dataset)],
        notices=list(notices(options, dataset)),
    )
