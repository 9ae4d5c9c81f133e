"""Progress and learning curves from fairseq-train's JSON log."""

import json
import re
from pathlib import Path

# Under hydra's logging the line reads `[tag][INFO] - {...}`.
_STATS = re.compile(r"\b(train_inner|valid)(?: \||\]\[INFO\] -) (\{.*\})")


class TrainingLog:
    """Follows a growing log. What a resumed run repeats replaces the earlier values."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self.loss: dict[int, float] = {}
        self.dev: dict[int, float] = {}
        self.updates, self.updates_per_second, self.seconds = 0, 0.0, 0.0

    def read_on(self) -> "TrainingLog":
        if not self._path.exists():
            return self
        with self._path.open("rb") as file:
            file.seek(self._offset)
            finished, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(finished) + len(newline)
        for tag, text in _STATS.findall(finished.decode(errors="replace")):
            try:
                self._note(tag, json.loads(text))
            except (ValueError, KeyError):
                continue  # A kill cut this line.
        return self

    def _note(self, tag: str, stats: dict[str, str]) -> None:
        if tag == "valid":
            self.updates = int(stats["valid_num_updates"])
            self.dev[self.updates] = float(stats["valid_exact_match"])
        else:
            self.updates = int(stats["num_updates"])
            self.loss[self.updates] = float(stats["loss"])
            self.updates_per_second, self.seconds = float(stats["ups"]), float(stats["wall"])
