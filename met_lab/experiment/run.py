"""A run: a spec with its place on this machine, and the command for each of its stages."""

import re
import sys
from pathlib import Path

from data_prep.base import hub
from data_prep.base.decoders import DECODER_FLAG
from data_prep.base.errors import InputError
from data_prep.base.validation import Frozen
from data_prep.preparation.options import PrepareOptions, flag
from data_prep.sampling.negatives import SEED_SPACING
from met_lab.experiment.flags import Flags, as_value, as_words
from met_lab.experiment.identity import Fingerprints, Identity, Inputs, user_dir
from met_lab.experiment.plugin_code import Plugins
from met_lab.experiment.results import Declared, private_folder
from met_lab.experiment.spec import NONE, RunSpec, digest

TRAINING_LOG = "train.log"


def _slug(*parts: str) -> str:
    return re.sub(r"[^\w+]+", "-", "-".join(parts)).strip("-")[:80]


class Run(Frozen):
    spec: RunSpec
    # The options of `met prepare`, with the real paths of their files.
    prepare: PrepareOptions
    identity: Identity
    scorers: dict[str, str]
    plugins: Plugins
    # Where each option and flag came from.
    origins: dict[str, str]
    # The file and line of those that the user wrote in a file.
    places: dict[str, str]
    # The sweep's folder.
    out: Path
    # Its row's name, and what the sweep compares that row with.
    name: str = ""
    declared: Declared = Declared()
    # Known once its data is prepared.
    inputs: Inputs = Inputs()
    # A trial of `met tune` stops if its dev score is below this at half of its updates.
    floor_at_halfway: float = 0.0

    @property
    def label(self) -> str:
        return f"{self.name}, seed {self.spec.seed}"

    @property
    def is_a_trial(self) -> bool:
        return self.prepare.for_tuning is not None

    @property
    def ends_with_training(self) -> bool:
        """Whether it is a trial whose training gives its dev score."""
        return self.is_a_trial and not self.spec.is_prompted

    @property
    def on_cpu(self) -> bool:
        flags = self.spec.hyperparameters
        return bool(flags.get("--cpu") or flags.get("--endpoint"))

    def check_unchanged(self) -> None:
        """Refuse to use new code or contents under the name of the old."""
        if Fingerprints().identity(self.spec, self.prepare) != self.identity:
            raise InputError(
                "code or an input file changed while the sweep ran; start the command again, "
                "after undoing the change if this run is to go on"
            )

    # Each stage's folder is named after what the stage reads, and after nothing later.

    @property
    def _source(self) -> str:
        return (self.prepare.benchmark or Path(self.prepare.train or "").name)[:40]

    @property
    def data_folder(self) -> Path:
        options = digest([self.spec.data.key, self.prepare.seed])
        code = self.identity.of_preparing[:6]
        name = f"{_slug(self._source, self.prepare.augment)}-{options}-{code}"
        return (
            private_folder(f"data/{name}")
            if self.spec.data.is_private
            else self.out / "data" / name
        )

    def _seeds_folder(self, stage: str, key: str, code: str, *more_names: str) -> Path:
        spec = self.spec
        names = _slug(
            self._source, spec.model.name, spec.data.augment, spec.method.name, *more_names
        )
        return self.out / stage / f"{names}-{key}-{code[:6]}" / f"seed{spec.seed}"

    @property
    def training_folder(self) -> Path:
        return self._seeds_folder("models", self.spec.training_key, self.identity.of_training)

    @property
    def folder(self) -> Path:
        """The folder of its decoding and its result."""
        code = digest([self.identity.of_training, self.identity.decoding])
        decoder = self.spec.decoding.decoder
        return self._seeds_folder("runs", self.spec.key, code, "" if decoder == NONE else decoder)

    @property
    def private_outputs(self) -> str | None:
        return (
            f"outputs/{digest([self.folder, dict(self.inputs)])}"
            if self.spec.data.is_private
            else None
        )

    @property
    def outputs_folder(self) -> Path:
        return private_folder(self.private_outputs) if self.private_outputs else self.folder

    @property
    def checkpoints(self) -> Path:
        return self.training_folder / "checkpoints"

    @property
    def last_checkpoint(self) -> Path:
        return self.checkpoints / "checkpoint_last.pt"

    @property
    def chosen_checkpoint(self) -> Path:
        best = self.checkpoints / "checkpoint_best.pt"
        return best if self.prepare.has_dev_set else self.last_checkpoint

    # The commands.

    def prepare_command(self) -> list[str]:
        given = self.prepare.given()
        words = ["met", "prepare", *filter(None, [given.pop("benchmark", None)])]
        for name, value in given.items():
            if "." in name:
                words += ["--set", f"{name}={as_value(value)}"]
            else:
                words += as_words({flag(name): value})
        return [*map(str, words), "--out", str(self.data_folder)]

    def _pinned_hyperparameters(self) -> Flags:
        if not self.inputs.revision:
            return self.spec.hyperparameters
        pinned = hub.pinned(self.spec.pretrained, self.inputs.revision)
        return self.spec.hyperparameters | {"--pretrained": pinned}

    def _fairseq(self, program: str, flags: Flags) -> list[str]:
        return [program, str(self.data_folder), *as_words({"--user-dir": user_dir(), **flags})]

    def train_command(self) -> list[str]:
        ours: Flags = {
            "--seed": self.spec.seed * SEED_SPACING,
            "--save-dir": str(self.checkpoints),
            "--best-checkpoint-metric": self.spec.selection_metric,
            "--maximize-best-checkpoint-metric": True,
            "--no-epoch-checkpoints": True,
            "--keep-interval-updates": 1,
            "--distributed-world-size": 1,
            "--log-format": "json",
        }
        flags = self._pinned_hyperparameters()
        # Else fairseq would not validate a checkpoint that falls on the end of an epoch.
        interval = {"--validate-interval-updates": flags.get("--save-interval-updates")}
        return self._fairseq("fairseq-train", interval | flags | ours)

    def generate_command(self, checkpoint: Path | None = None, subset: str = "test") -> list[str]:
        ours: Flags = {
            "--path": str(checkpoint or self.chosen_checkpoint),
            "--gen-subset": subset,
            "--scoring": "exact_match",
        }
        if self.spec.decoding.decoder != NONE:
            ours[DECODER_FLAG] = self.spec.decoding.decoder
        return self._fairseq("fairseq-generate", self.spec.decoding.flags | ours)

    def prompt_command(self, threads: int) -> list[str]:
        places = map(str, (self.data_folder, self.outputs_folder, self.spec.seed, threads))
        flags = (f"{k}={v}" for k, v in self._pinned_hyperparameters().items() if v is not None)
        return [sys.executable, "-m", "met_lab.prompting", *places, *flags]
