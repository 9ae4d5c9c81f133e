"""The one record of a run. Its folder, commands, its result and the report all read it."""

import re
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from data_prep.base.errors import InputError
from data_prep.base.plugins import VARIABLE
from data_prep.base.validation import Frozen
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.options import PrepareOptions, flag
from met_lab.experiment.flags import Flags, as_label, as_words, trains
from met_lab.experiment.identity import Fingerprints, Identity, Plugins, digest, user_dir

# fairseq seeds each update with seed + update, so near seeds would share their random numbers.
SEED_SPACING = 1_000_000
TRAINING_LOG, PROMPT_LOG = "train.log", "prompt.log"
AXES = ("model", "size", "augment", "method")


class Options(Frozen):
    """All that a setting came to."""

    prepare: dict[str, Any] = {}
    # Each augmenter's settings and facts, known once the data is prepared.
    augmentation: dict[str, dict[str, Any]] = {}
    train: Flags = {}
    generate: Flags = {}


class Inputs(Frozen):
    """Digests of what a run reads, which are known once its data is prepared."""

    # The prepared files; and all that made them, which every seed's draw has in common.
    data: str = ""
    made_by: str = ""
    # Of a model from the Hugging Face hub.
    revision: str = ""


class RunSpec(BaseModel):
    """What a run is, wherever it ran. Planning settles it, and its result holds it."""

    model_config = ConfigDict(frozen=True)

    data: str
    # What was asked for, with each file as its name and hash, and the names of what really runs.
    setting: dict[str, Any]
    preset: str | None = None
    # What the user's rules changed.
    overrides: dict[str, Any] = {}
    # The flags that make its method, and by which it may differ from its baseline.
    method_flags: list[str] = []
    options: Options
    # A digest of its options, and that of the run which lacks its method, or else its augmenter.
    key: str | None = None
    baseline: str | None = None
    identity: Identity = Identity()
    inputs: Inputs = Inputs()
    seed: int


def _slug(*parts: Any) -> str:
    return re.sub(r"[^\w+]+", "-", "-".join(map(str, parts))).strip("-")[:80]


class Run(RunSpec):
    """A spec, with its place on this machine."""

    out: Path
    # The benchmark or the training file, which names its folders whatever the data is called.
    source: str
    prepare: PrepareOptions
    plugins: Plugins
    scorers: dict[str, str]
    # Where each option and flag came from; and its file and line, if the user wrote it in one.
    origins: dict[str, str]
    places: dict[str, str]
    # A trial of `met tune` stops if its dev score is below this at half of its updates.
    floor_at_halfway: float = 0.0

    @property
    def is_a_trial(self) -> bool:
        return self.prepare.for_tuning is not None

    @property
    def label(self) -> str:
        return f"{self.cell_label} seed {self.seed}"

    @property
    def cell_label(self) -> str:
        usual = [self.data, *(self.setting[axis] for axis in ("model", "augment", "method"))]
        given = self.overrides | self.setting
        named = "target_format", "variants", "preset"
        shown = [k for k in given if k in named or re.search(r"^--|\.", k)]
        extra = as_label({name: given[name] for name in shown})
        return " ".join(part for part in (*usual, extra) if part not in ("none", ""))

    @property
    def data_folder(self) -> Path:
        options = digest(self.options.prepare | {"seed": self.prepare.seed})
        name = _slug(self.source[:40], self.prepare.augment, options)
        return self.out / "data" / f"{name}-{digest(self.identity.of_preparing)[:6]}"

    @property
    def stem(self) -> str:
        """Runs with these options and flags have it in common, whatever code made them."""
        names = (self.setting[axis] for axis in ("model", "augment", "method"))
        return f"{_slug(self.source, *names)}-{self.key}"

    @property
    def folder(self) -> Path:
        """Named after its options and the code that trains. Its inputs are checked inside."""
        code = digest(self.identity.of_training)[:6]
        return self.out / "runs" / f"{self.stem}-{code}" / f"seed{self.seed}"

    @property
    def log(self) -> Path:
        return self.folder / (PROMPT_LOG if self.is_prompted else TRAINING_LOG)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def updates(self) -> int:
        return int(self.options.train.get("--max-update", 0))

    @property
    def is_prompted(self) -> bool:
        return not trains(self.options.train)

    @property
    def selection_metric(self) -> str:
        return self.options.train.get("--best-checkpoint-metric", EXACT_MATCH)

    @property
    def on_cpu(self) -> bool:
        return bool(self.options.train.get("--cpu") or self.options.train.get("--endpoint"))

    @property
    def has_dev_set(self) -> bool:
        """Without one, validation only watches some training rows."""
        return self.prepare.has_dev_set

    @property
    def chosen_checkpoint(self) -> Path:
        return self.checkpoints / f"checkpoint_{'best' if self.has_dev_set else 'last'}.pt"

    def check_unchanged(self) -> None:
        """A queued run must not use new code or contents under the old ones' name."""
        now = Fingerprints().identity(self.prepare, self.options.train, self.options.generate)
        if now != self.identity:
            raise InputError(
                "code or an input file changed while the sweep ran; start the command again, "
                "after undoing the change if this run is to go on"
            )

    def environment(self, stage: str) -> dict[str, str]:
        return {VARIABLE: ":".join(getattr(self.plugins, stage))}

    def prepare_command(self) -> list[str]:
        given = self.prepare.given()
        words = ["met", "prepare", *filter(None, [given.pop("benchmark", None)])]
        for name, value in given.items():
            if "." in name:
                text = value if isinstance(value, str | Path) else to_json(value).decode()
                words += ["--set", f"{name}={text}"]
            else:
                words += as_words({flag(name): value})
        return [*words, "--out", str(self.data_folder)]

    def _fairseq(self, program: str, flags: Flags) -> list[str]:
        return [program, str(self.data_folder), *as_words({"--user-dir": user_dir()} | flags)]

    def train_command(self) -> list[str]:
        own = {
            "--seed": self.seed * SEED_SPACING,
            "--save-dir": self.checkpoints,
            "--best-checkpoint-metric": self.selection_metric,
            "--maximize-best-checkpoint-metric": True,
            "--no-epoch-checkpoints": True,
            "--keep-interval-updates": 1,
            "--distributed-world-size": 1,
            "--log-format": "json",
        }
        flags = self.options.train
        # Else fairseq would not validate a checkpoint that falls on the end of an epoch.
        interval = {"--validate-interval-updates": flags.get("--save-interval-updates")}
        return self._fairseq("fairseq-train", interval | flags | own)

    def prompt_command(self, threads: int) -> list[str]:
        places = map(str, (self.data_folder, self.folder, self.seed, threads))
        flags = (f"{k}={v}" for k, v in self.options.train.items() if v is not None)
        return [sys.executable, "-m", "met_lab.prompting", *places, *flags]

    def generate_command(self, checkpoint: Path | None = None, subset: str = "test") -> list[str]:
        path = checkpoint or self.chosen_checkpoint
        own = {"--path": path, "--gen-subset": subset, "--scoring": "exact_match"}
        return self._fairseq("fairseq-generate", self.options.generate | own)
