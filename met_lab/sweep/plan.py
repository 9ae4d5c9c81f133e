"""A setting and a seed as one run: its folders and its commands."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from data_prep import __version__, augmenters, storage
from data_prep.corpus import LAST_CHECKPOINT
from data_prep.errors import InputError, choose
from data_prep.options import FILE_OPTIONS, OPTION_NAMES, PrepareOptions, flag, given_options
from met_lab.sweep import hyperparameters
from met_lab.sweep.hyperparameters import Flags, Rule, as_words, canonical
from met_lab.sweep.recipes import RUN_AXES, Setting

# fairseq seeds each update with seed + update, so near seeds would share their random numbers.
SEED_SPACING = 1_000_000
MAX_SEEDS = 1_000
_GENERATE_FLAGS = ("--beam", "--max-len-a", "--max-len-b", "--max-output-length", "--lenpen")
_FLAGS_FOR_BOTH = ("--cpu", "--task")
_FLAGS_FOREIGN_TO = {
    "baseline": ("--met-", "--meta-", "--maml-"),
    "met": ("--meta-", "--maml-"),
    "met_meta": ("--maml-",),
    # With a weight it would be met_maml under the wrong name.
    "maml": ("--met-",),
}
# `met run` relies on its own values of these.
_RESERVED_FLAGS = """--seed --save-dir --user-dir --criterion --log-format --restore-file --no-save
    --no-last-checkpoints --no-save-optimizer-state --reset-optimizer --reset-dataloader
    --reset-meters --reset-lr-scheduler --disable-validation --train-subset --valid-subset
    --best-checkpoint-metric --checkpoint-suffix --distributed-world-size --max-epoch --patience
    --stop-time-hours"""


def user_dir() -> Path:
    """Found without importing the plugin, which would load torch."""
    spec = find_spec("met_plugin")
    assert spec and spec.origin
    return Path(spec.origin).parent


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _slug(*parts: Any) -> str:
    return re.sub(r"[^\w+]+", "-", "-".join(map(str, parts))).strip("-")[:80]


@dataclass(frozen=True)
class Run:
    out: Path
    # What was asked for, with each file as its name and hash.
    setting: Setting
    prepare: PrepareOptions
    # Stands for the data's options and the contents of its files.
    data_key: str
    train_flags: Flags
    generate_flags: Flags
    seed: int

    @property
    def data_name(self) -> str:
        return self.prepare.benchmark or self.setting["train"].partition(" #")[0]

    @property
    def label(self) -> str:
        usual = [self.data_name, *(self.setting[axis] for axis in ("model", "augment", "method"))]
        usual = [part for part in usual if part != "none"]
        shown = (
            "target_format",
            "variants",
            *(name for name in self.setting if name.startswith("--")),
        )
        extra = as_words({name: self.setting.get(name) for name in shown})
        return " ".join([*usual, *extra, f"seed {self.seed}"])

    @property
    def data(self) -> Path:
        return self.out / "data" / _slug(self.data_name[:40], self.prepare.augment, self.data_key)

    @property
    def folder(self) -> Path:
        """Named after all that could change the result, so a stale run is never found."""
        key = digest([self.data_key, canonical(self.train_flags), canonical(self.generate_flags)])
        names = (self.setting[axis] for axis in ("model", "augment", "method"))
        return self.out / "runs" / f"{_slug(self.data_name, *names)}-{key}" / f"seed{self.seed}"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def updates(self) -> int:
        return int(self.train_flags["--max-update"])

    @property
    def on_cpu(self) -> bool:
        return bool(self.train_flags.get("--cpu"))

    @property
    def has_dev_set(self) -> bool:
        """Without one, validation only watches some training rows."""
        return self.prepare.dev_fraction != 0

    @property
    def chosen_checkpoint(self) -> Path:
        which = "best" if self.has_dev_set else LAST_CHECKPOINT
        return self.checkpoints / f"checkpoint_{which}.pt"

    def check_files_unchanged(self) -> None:
        """A queued run must not prepare new contents under the old contents' name."""
        if _data_key(self.prepare) != self.data_key:
            raise InputError("an input file changed while the sweep ran; start the command again")

    def prepare_command(self) -> list[str]:
        options = asdict(self.prepare)
        benchmark = [options.pop("benchmark")] if self.prepare.benchmark else []
        flags = {flag(name): value for name, value in options.items()}
        return ["met", "prepare", *benchmark, *as_words(flags), "--out", str(self.data)]

    def _fairseq(self, program: str, flags: Flags) -> list[str]:
        return [program, str(self.data), "--user-dir", str(user_dir()), *as_words(flags)]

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
        # Else fairseq would not validate a checkpoint that falls on the end of an epoch.
        interval = {"--validate-interval-updates": self.train_flags.get("--save-interval-updates")}
        return self._fairseq("fairseq-train", interval | self.train_flags | own)

    def generate_command(self, subset: str = "test") -> list[str]:
        own = {"--path": self.chosen_checkpoint, "--gen-subset": subset, "--scoring": "exact_match"}
        return self._fairseq("fairseq-generate", self.generate_flags | own)


def _fingerprints(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: f"{Path(value).name} #{storage.hash_file(Path(value))[:12]}"
        if name in FILE_OPTIONS and value is not None
        else value
        for name, value in options.items()
    }


def _data_key(options: PrepareOptions) -> str:
    return digest([_fingerprints(given_options(asdict(options))), __version__])


def _unmet_need(name: str, setting: Setting) -> str | None:
    """What the setting would need for the option `name` to mean anything."""
    if name.startswith(_FLAGS_FOREIGN_TO.get(setting["method"], ())):
        return f"--method other than {setting['method']}"
    return augmenters.unmet_need(name, setting["augment"])


def _completed(settings: Iterable[Setting]) -> list[Setting]:
    """With defaults, and without the options that are meant for other cells of the grid."""
    whole = [{"method": "baseline", "augment": "none", "size": "small", **s} for s in settings]
    kept = [{k: v for k, v in s.items() if not _unmet_need(k, s)} for s in whole]
    used = {name for setting in kept for name in setting}
    for setting in whole:
        for name in setting.keys() - used:
            shown = name if name.startswith("--") else flag(name)
            raise InputError(f"{shown} needs {_unmet_need(name, setting)}")
    return kept


def _runs_of(setting: Setting, rules: Sequence[Rule], seeds: int, out: Path) -> list[Run]:
    if "model" not in setting:
        raise InputError(f"give --model: {', '.join(hyperparameters.known_values(rules, 'model'))}")
    for axis in RUN_AXES:
        choose(axis, setting[axis], hyperparameters.known_values(rules, axis))

    stages = hyperparameters.resolve(rules, setting)
    for name, value in setting.items():
        if name in _RESERVED_FLAGS.split():
            raise InputError(f"`met run` manages {name} itself; --dry-run prints a script to edit")
        if name in OPTION_NAMES:
            stages["prepare"][name] = value
        if name in _GENERATE_FLAGS + _FLAGS_FOR_BOTH:
            stages["generate"][name] = value
        if name.startswith("--") and name not in _GENERATE_FLAGS:
            stages["train"][name] = value

    given = given_options(stages["prepare"])
    options = PrepareOptions(
        **{k: v.resolve() if k in FILE_OPTIONS else v for k, v in given.items()}
    )
    described, data_key = _fingerprints(setting), _data_key(options)
    train = hyperparameters.with_shares_resolved(stages["train"])
    return [
        Run(out, described, options, data_key, train, stages["generate"], seed)
        for seed in range(1, seeds + 1)
    ]


def plan_runs(
    settings: Iterable[Setting], rules: Sequence[Rule], seeds: int, out: Path
) -> list[Run]:
    """Each distinct run once. All first seeds come first, so a table fills evenly."""
    if not (isinstance(seeds, int) and 1 <= seeds <= MAX_SEEDS):
        raise InputError(f"the number of seeds must be from 1 to {MAX_SEEDS:,}, not {seeds!r}")
    out = out.resolve()
    if ":" in str(out):
        raise InputError(f"{out}: fairseq reads a colon in a data path as a list; rename it")
    runs = {run.folder: run for s in _completed(settings) for run in _runs_of(s, rules, seeds, out)}
    return sorted(runs.values(), key=lambda run: run.seed)
