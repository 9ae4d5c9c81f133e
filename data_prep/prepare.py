"""Writing a prepared folder."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from data_prep import __version__, folder, storage
from data_prep.audit import audit_leaks
from data_prep.binarize import binarize
from data_prep.options import FILE_OPTIONS, PrepareOptions
from data_prep.pairs import hash_pairs
from data_prep.pipeline import Dataset, Progress, build_dataset
from data_prep.summary import warnings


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
        progress("running fairseq-preprocess")
        binarize(
            partial_folder, [s for s in dataset.subsets if s not in ("train", "valid", "test")]
        )
        manifest = folder.write_manifest(partial_folder, facts)
    return dataset, manifest


def _write_text(path: Path, dataset: Dataset) -> None:
    for subset, pairs in dataset.subsets.items():
        folder.write_subset(path, subset, pairs)
        if dataset.target_format != "plain" and subset != "train":
            references = (" ".join(pair.target) for pair in dataset.originals[subset])
            folder.write_lines(path, folder.text_name(subset, "ref"), references)
    for name, lines in dataset.files.items():
        folder.write_lines(path, name, lines)
    by_class = sorted(dataset.classes.items(), key=lambda entry: entry[::-1])
    folder.write_lines(path, folder.LEXICON, map("\t".join, dataset.lexicon.items()))
    folder.write_lines(path, folder.CLASSES, map("\t".join, by_class))


def _facts(options: PrepareOptions, dataset: Dataset) -> dict[str, Any]:
    # A file is recorded by its name alone, so that the same input gives the same bytes anywhere.
    recorded = {
        name: value.name if name in FILE_OPTIONS else value
        for name, value in asdict(options).items()
        if value is not None
    }
    train, test = dataset.subsets["train"], dataset.subsets["test"]
    return {
        "version": __version__,
        "options": recorded,
        "augmentation": dataset.augmentation,
        "fresh_target_tokens": sorted(dataset.fresh_target_tokens),
        "selection": dataset.selection,
        "target_format": dataset.target_format,
        "counts": {
            "unaugmented_train": len(dataset.originals["train"]),
            **{subset: len(pairs) for subset, pairs in dataset.subsets.items()},
        },
        "hashes": {subset: hash_pairs(pairs) for subset, pairs in dataset.originals.items()},
        "notes": dataset.notes,
        "warnings": list(warnings(dataset)),
        "audit": audit_leaks(dataset.originals["train"], train, test, dataset.classes),
    }
