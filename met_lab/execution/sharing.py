"""What a colleague needs: the way to repeat a sweep, and a trained model that works alone."""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.plugins import LOADED
from data_prep.preparation.folder import (
    FRESH_LEXICON,
    LEXICON,
    MANIFEST,
    PreparedFolder,
    write_manifest,
)
from met_lab.execution import checkpoints
from met_lab.experiment.recipes import Recipe, write_recipe
from met_lab.experiment.results import RESULT, Result, private_folder, read_result
from met_lab.experiment.run import Run
from met_lab.experiment.spec import digest

_SCRIPT = """#!/usr/bin/env bash
# Repeats this sweep: run.sh --out NEW_FOLDER. If the data has moved, add --train FILE --test FILE.
# It was made by: {command}
here=$(dirname "$0")
exec met run --recipe "$here/recipe.yaml" {options} "$@"
"""


def _copy_plugins(names: Iterable[str], folder: Path) -> Iterator[str]:
    """Copy plugins with the files that they use. Yields what --plugin then takes."""
    for number, plugin in enumerate((each for each in LOADED if each.name in names), 1):
        assert plugin.path
        if plugin.name != str(plugin.path):  # It is installed.
            yield shlex.quote(plugin.name)
            continue
        roots = [plugin.path.parent, *(Path(entry).resolve() for entry in sys.path)]
        for file in [*plugin.files(), *plugin.opened()]:
            root = next((root for root in roots if file.is_relative_to(root)), file.parent)
            copy = folder / f"plugin{number}" / file.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        yield f'"$here"/plugin{number}/{shlex.quote(plugin.path.name)}'


def keep_how_to_repeat(
    recipe: Recipe, rules: str | os.PathLike | None, runs: Sequence[Run]
) -> None:
    """Write a script that repeats the sweep. Each distinct command gets a folder in `repeat`."""
    parent = runs[0].out / "repeat"
    parent.mkdir(parents=True, exist_ok=True)
    names = {name for run in runs for name in run.plugins.all}
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        folder = Path(scratch)
        write_recipe(recipe, folder / "recipe.yaml")
        options = [f"--plugin {name}" for name in _copy_plugins(names, folder)]
        if rules:
            shutil.copyfile(rules, folder / "rules.yaml")
            options.append('--hyperparameters "$here/rules.yaml"')
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        name = digest(list(map(storage.hash_file, files)))[:6]
        command = " ".join(shlex.join([Path(sys.argv[0]).name, *sys.argv[1:]]).split())
        script = _SCRIPT.format(command=command, options=" ".join(options))
        (folder / "run.sh").write_text(script, encoding="utf-8")
        (folder / "run.sh").chmod(0o755)
        if not (parent / name).exists():
            shutil.copytree(folder, parent / name, dirs_exist_ok=True)
            (parent / name).chmod(parent.stat().st_mode)


def _data_of(result: Result) -> PreparedFolder:
    beside = result.folder.resolve().parents[2] / "data"
    for manifest in (*beside.glob(f"*/{MANIFEST}"), *private_folder("data").glob(f"*/{MANIFEST}")):
        folder = PreparedFolder(manifest.parent)
        if digest(folder.manifest.files) == result.data_hashes.get("prepared_files"):
            return folder
    raise InputError(f"the data that {result.folder} was trained on is not in {beside}")


def _check_new(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder; choose another --out")


def export(run: Path, out: Path) -> None:
    """Copy the checkpoint that was scored, with its dictionaries and lexicon but no pairs."""
    if not (run / RESULT).is_file():
        raise InputError(f"{run} has no {RESULT}; give a finished run's folder, as .../seed1")
    result = read_result(run / RESULT)
    if result.chosen_update is None:
        raise InputError(f"{run} trained no model")
    checkpoint = f"checkpoints/checkpoint_{'last' if result.dev_exact_match is None else 'best'}.pt"
    if not checkpoints.read(run / checkpoint):
        raise InputError(f"{run / checkpoint} is missing or damaged")
    data = _data_of(result)
    _check_new(out)
    with storage.whole_folder(out.resolve(), _check_new) as folder:
        kept = [n for n in data.manifest.files if n.startswith(("dict.", LEXICON, FRESH_LEXICON))]
        copies = {run / name: name for name in (RESULT, checkpoint)}
        copies |= {data.path / name: f"data/{name}" for name in kept}
        for original, name in copies.items():
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(original, folder / name)
        # Notes may quote training pairs.
        emptied = {"notes": [], "notices": [], "opened": {}, "syntax": data.syntax}
        write_manifest(folder / "data", data.manifest.model_copy(update=emptied))
        if os.path.isdir(result.spec.pretrained):
            shutil.copytree(result.spec.pretrained, folder / "pretrained")
