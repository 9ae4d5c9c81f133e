"""Progress, learning curves and devices from fairseq-train's JSON log."""

import json
import re
from pathlib import Path

# Under hydra's logging the line reads `[tag][INFO] - {...}`.
_STATS = re.compile(r"\b(train_inner|valid)(?: \||\]\[INFO\] -) (\{.*\})")
# Our own line, with which each attempt begins.
GIVEN_DEVICE = "# device: "
_DEVICES = re.compile(rf"{GIVEN_DEVICE}(.*)|total memory = .* name = (.*\S)|training on \d+ dev")


class TrainingLog:
    """Follows a growing log. What a resumed run repeats replaces the earlier values."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self.loss: dict[int, float] = {}
        self.dev: dict[int, float] = {}
        self.updates, self.updates_per_second = 0, 0.0
        # What each attempt was given, and the GPU on which fairseq says that it last trained.
        self.given_devices: list[str] = []
        self.gpu: str | None = None
        self.attempt_trains_on_cpu = False
        self._attempt_gpu: str | None = None

    def read_on(self) -> "TrainingLog":
        if not self._path.exists():
            return self
        with self._path.open("rb") as file:
            file.seek(self._offset)
            finished, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(finished) + len(newline)
        lines = finished.decode(errors="replace")
        for given, gpu in _DEVICES.findall(lines):
            self._note_device(given, gpu)
        for tag, text in _STATS.findall(lines):
            try:
                self._note(tag, json.loads(text))
            except (ValueError, KeyError):
                continue  # A kill cut this line.
        return self

    def _note_device(self, given: str, gpu: str) -> None:
        if given:
            self.given_devices.append(given)
            self._attempt_gpu, self.attempt_trains_on_cpu = None, False
        elif gpu:
            self._attempt_gpu = gpu
        else:  # Training begins. By now fairseq has named its GPU, if it has one.
            self.gpu, self.attempt_trains_on_cpu = self._attempt_gpu, not self._attempt_gpu

    def _note(self, tag: str, stats: dict[str, str]) -> None:
        if tag == "valid":
            self.updates = int(stats["valid_num_updates"])
            self.dev[self.updates] = float(stats["valid_exact_match"])
        else:
            self.updates = int(stats["num_updates"])
            self.loss[self.updates] = float(stats["loss"])
            self.updates_per_second = float(stats["ups"])
