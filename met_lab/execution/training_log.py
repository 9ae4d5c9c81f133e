"""Progress, learning curves and devices from fairseq-train's JSON log."""

import json
import math
import re

from met_lab.experiment.run import TRAINING_LOG, Run

# A number by update.
Curve = dict[int, float]

# Under hydra's logging the line reads `[tag][INFO] - {...}`.
_STATS = re.compile(r"\b(train_inner|valid)(?: \||\]\[INFO\] -) (\{.*\})")
# fairseq names its GPU, if it has one, and then says that training begins.
_DEVICE = re.compile(r"total memory = .* name = (.*\S)|training on \d+ dev")
_FAIRSEQS_OWN = set(
    """epoch update num_updates nll_loss ppl wps ups wpb bsz lr gnorm clip loss_scale train_wall
    gb_free wall""".split()  # noqa: SIM905
)


class TrainingLog:
    """Follows a growing log. What a resumed run repeats replaces the earlier values."""

    def __init__(self, run: Run) -> None:
        self.path = run.training_folder / TRAINING_LOG
        self._metric = run.spec.selection_metric
        self._offset = 0
        self._named_gpu: str | None = None
        # The score that picks the checkpoint.
        self.dev: Curve = {}
        # By name, the dev scores and each number that the criterion logs.
        self.curves = {f"dev_{self._metric}": self.dev}
        self.updates = 0
        self.updates_per_second = 0.0
        # The GPU of each attempt, or None for the CPU.
        self.devices: list[str | None] = []

    @property
    def gpu(self) -> str | None:
        return self.devices[-1] if self.devices else None

    def read_on(self) -> "TrainingLog":
        if not self.path.exists():
            return self
        with self.path.open("rb") as file:
            file.seek(self._offset)
            finished, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(finished) + len(newline)
        lines = finished.decode(errors="replace")
        for gpu in _DEVICE.findall(lines):
            if not gpu:
                self.devices.append(self._named_gpu)
            self._named_gpu = gpu or None
        for tag, text in _STATS.findall(lines):
            try:
                self._note(tag, json.loads(text))
            except (ValueError, KeyError, TypeError):
                continue  # A kill cut this line.
        return self

    def _note(self, tag: str, stats: dict[str, str]) -> None:
        if tag == "valid":
            self.updates = int(stats["valid_num_updates"])
            names = (self._metric, "exact_match", "loss")
            values = {f"dev_{name}": stats.get(f"valid_{name}", "nan") for name in names}
        else:
            self.updates = int(stats["num_updates"])
            self.updates_per_second = float(stats["ups"])
            values = {name: value for name, value in stats.items() if name not in _FAIRSEQS_OWN}
        for name, value in values.items():
            if math.isfinite(float(value)):  # JSON has no other numbers.
                self.curves.setdefault(name, {})[self.updates] = float(value)
