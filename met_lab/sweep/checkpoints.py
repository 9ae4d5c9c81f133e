"""A run's checkpoints after a kill, looked at without torch."""

import pickle
import shutil
import zipfile
from pathlib import Path
from typing import Any

_KEPT = ("checkpoint_best.pt", "checkpoint_last.pt")


class _Inert(dict):
    """Takes the place of every class and function in a checkpoint, so that none is run."""

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, _: Any) -> None:
        pass


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _Inert

    def persistent_load(self, storage_id: Any) -> None:
        return None


def saved_updates(checkpoint: Path) -> int | None:
    """How many updates the checkpoint has had; None if it is missing or cut short."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            with archive.open(name) as file:
                return _InertUnpickler(file).load()["optimizer_history"][-1]["num_updates"]
    except (FileNotFoundError, zipfile.BadZipFile):
        return None


def recover(folder: Path) -> int:
    """Make checkpoint_last.pt fit to resume from, and return its number of updates.

    fairseq writes one checkpoint atomically and then copies it to best and to last, in that
    order and in place. A kill can so spoil last only once best is up to date.
    """
    last = folder / "checkpoint_last.pt"
    if last.exists() and saved_updates(last) is None:
        whole = {path: n for path in folder.glob("checkpoint*.pt") if (n := saved_updates(path))}
        if whole:
            shutil.copyfile(max(whole, key=whole.__getitem__), last)
        else:
            last.unlink()
    return saved_updates(last) or 0


def keep_best_and_last(folder: Path) -> None:
    for path in folder.glob("checkpoint*"):
        if path.name not in _KEPT:
            path.unlink()
