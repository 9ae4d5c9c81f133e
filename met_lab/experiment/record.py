"""The one record of a run. Its folder, its commands, its result and the report all read it."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_json

from data_prep.base.errors import InputError
from data_prep.base.plugins import VARIABLE
from data_prep.base.validation import Frozen
from data_prep.build.options import PrepareOptions, flag
from met_lab.experiment.flags import Flags, as_label, as_words
from met_lab.experiment.identity import Fingerprints, Identity, digest, user_dir
from met_lab.experiment.recipes import CONTROL_OF

# fairseq seeds each update with seed + update, so near seeds would share their random numbers.
SEED_SPACING = 1_000_000
AXES = ("model", "size", "augment", "method")


class Options(Frozen):
    """All that a setting came to."""

    prepare: dict[str, Any] = {}
    # Each augmenter's settings and facts, known once the data is prepared.
    augmentation: dict[str, dict[str, Any]] = {}
    train: Flags = {}
    generate: Flags = {}


class Record(BaseModel):
    """What a run is, wherever it ran."""

    model_config = ConfigDict(frozen=True)

    data: str
    # What was asked for, with each file as its name and hash, and the names of what really runs.
    setting: dict[str, Any]
    # What the user's rules changed.
    overrides: dict[str, Any] = {}
    # The flags that make its method, and by which it may differ from its baseline.
    method_flags: list[str] = []
    options: Options
    identity: Identity = Identity()
    seed: int


class Plugins(Frozen):
    """The names of those that each stage loads."""

    prepare: list[str] = []
    train: list[str] = []
    score: list[str] = []


def _slug(*parts: Any) -> str:
    return re.sub(r"[^\w+]+", "-", "-".join(map(str, parts))).strip("-")[:80]


class Run(Record):
    """A record, with its place on this machine."""

    out: Path
    prepare: PrepareOptions
    plugins: Plugins
    scorers: dict[str, str]
    # Digests of the data's options, and of those with the flags; and of the identity.
    data_key: str
    key: str
    identity_key: str
    # The file and line that gave an option or a flag.
    places: dict[str, str]

    @property
    def label(self) -> str:
        return f"{self.cell_label} seed {self.seed}"

    @property
    def cell_label(self) -> str:
        usual = [self.data, *(self.setting[axis] for axis in ("model", "augment", "method"))]
        given = self.overrides | self.setting
        named = "target_format", "variants", CONTROL_OF
        shown = [k for k in given if k in named or re.search(r"^--|\.", k)]
        extra = as_label({name: given[name] for name in shown})
        return " ".join(part for part in (*usual, extra) if part not in ("none", ""))

    @property
    def data_folder(self) -> Path:
        code = digest([self.identity.data, self.identity.plugins.get("data")])
        name = _slug(self.data[:40], self.prepare.augment, self.data_key)
        return self.out / "data" / f"{name}-{code[:6]}"

    @property
    def stem(self) -> str:
        """Runs with these options and flags have it in common, whatever code made them."""
        names = (self.setting[axis] for axis in ("model", "augment", "method"))
        return f"{_slug(self.data, *names)}-{self.key}"

    @property
    def folder(self) -> Path:
        """Named after all that could change the result, so a stale run is never found."""
        return self.out / "runs" / f"{self.stem}-{self.identity_key}" / f"seed{self.seed}"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def updates(self) -> int:
        return int(self.options.train["--max-update"])

    @property
    def on_cpu(self) -> bool:
        return bool(self.options.train.get("--cpu"))

    @property
    def has_dev_set(self) -> bool:
        """Without one, validation only watches some training rows."""
        return self.prepare.dev_fraction != 0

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
            "--best-checkpoint-metric": "exact_match",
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

    def generate_command(self, checkpoint: Path | None = None) -> list[str]:
        path = checkpoint or self.chosen_checkpoint
        own = {"--path": path, "--gen-subset": "test", "--scoring": "exact_match"}
        return self._fairseq("fairseq-generate", self.options.generate | own)
