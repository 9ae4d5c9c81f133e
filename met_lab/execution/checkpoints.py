"""A run's checkpoints after a kill, looked at without torch."""

import pickle
import shutil
import zipfile
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Saved:
    updates: int
    # Of all the attempts that led to it. fairseq's log cannot tell: its clock stops on resuming.
    training_seconds: float
    # Its own validation score, and the best up to then.
    score: float | None
    best_score: float | None


def read(checkpoint: Path) -> Saved | None:
    """Return what a checkpoint says of itself, or None if it is missing, cut short or damaged."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            if archive.testzip():
                return None
            name = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            with archive.open(name) as file:
                state = _InertUnpickler(file).load()
    except PermissionError:
        raise
    except Exception:  # A flipped byte can make zipfile raise nearly anything.
        return None
    updates, extra = state["optimizer_history"][-1]["num_updates"], state["extra_state"]
    return Saved(updates, extra["previous_training_time"], extra["val_loss"], extra.get("best"))


def recover(folder: Path, needs_best: bool = True) -> int:
    """Go back to the newest state from which training ends as if unbroken; return its updates.

    fairseq copies to best and to last in place, so a kill or a full disk can spoil either. It
    never writes a lost best again, so the state must be the best so far, or still have it.
    """
    best, last = (folder / name for name in _KEPT)
    whole = {path: saved for path in folder.glob("checkpoint*.pt") if (saved := read(path))}
    at_hand = (None, whole[best].score if best in whole else None)
    fit = [p for p, s in whole.items() if not needs_best or s.best_score in (s.score, *at_hand)]
    source = max(fit, key=lambda path: whole[path].updates, default=None)
    updates = whole[source].updates if source else 0
    for path in folder.glob("checkpoint*"):
        if path not in whole or whole[path].updates > updates:
            path.unlink()
    if source:
        saved = whole[source]
        is_best = saved.score is not None and saved.score == saved.best_score
        for path in (best, last) if is_best else (last,):
            if whole.get(path) != saved:
                shutil.copyfile(source, path)
    return updates


def keep_best_and_last(folder: Path) -> None:
    for path in folder.glob("checkpoint*"):
        if path.name not in _KEPT:
            path.unlink()
