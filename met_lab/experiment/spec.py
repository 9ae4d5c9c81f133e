"""The spec of a run: all that was decided about it before it started."""

import hashlib
import json

from data_prep.base.validation import Frozen
from data_prep.benchmarks import BENCHMARKS
from data_prep.metrics import EXACT_MATCH
from met_lab.experiment.flags import Flags, canonical, comparable
from met_lab.prompting.settings import ONLY_CHECKS

BASELINE = "baseline"
PROMPTED = "prompted"
# The method of another system's outputs.
EXTERNAL = "external"
# No augmenter, or no decoder.
NONE = "none"


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


class DataSpec(Frozen):
    # What reports call it.
    name: str
    benchmark: str | None = None
    # None is the whole training set.
    train_size: int | None = None
    augment: str = NONE
    # The other options of `met prepare`, with each file as its name and hash.
    options: Flags = {}

    @property
    def augmenters(self) -> list[str]:
        return [] if self.augment == NONE else self.augment.split("+")

    @property
    def is_drawn(self) -> bool:
        """Whether the training set depends on a seed."""
        return bool(self.augmenters or self.train_size)

    @property
    def is_private(self) -> bool:
        """Whether the benchmark's authors keep its test set out of public text."""
        benchmark = BENCHMARKS.get(self.benchmark or "")
        return benchmark is not None and benchmark.has_a_private_test_set

    @property
    def key(self) -> str:
        return digest([self.benchmark, self.train_size, self.augment, canonical(self.options)])

    def without(self, *options: str) -> "DataSpec":
        kept = {name: value for name, value in self.options.items() if name not in options}
        return self.model_copy(update={"options": kept})


class Model(Frozen):
    name: str
    # The built-in model whose presets it takes, if any.
    like: str | None = None
    # What it sets.
    flags: Flags = {}
    # Those of its architecture, and never a general one such as --lr.
    own_flags: tuple[str, ...] = ()


class Method(Frozen):
    name: str
    # What it sets.
    flags: Flags = {}
    # Those of its criterion, and never a general one such as --batch-size.
    own_flags: tuple[str, ...] = ()


class Decoding(Frozen):
    decoder: str = NONE
    # For fairseq-generate.
    flags: Flags = {}


class Tuning(Frozen):
    """What `met tune` chose, for which row, and on which examples."""

    trials: int
    chosen: Flags = {}
    # As `tuning_row` names it.
    row: str
    # The hash of the dev examples, and the share of the test set that they were.
    dev_hash: str = ""
    share_of_test: float = 0


def tuning_row(benchmark: object, model: object, augment: object, method: object) -> str:
    """Return the name of a row that `met tune` searches for."""
    return " ".join(
        str(part) for part in (benchmark, model, augment, method) if part and part != NONE
    )


class RunSpec(Frozen):
    data: DataSpec
    model: Model
    method: Method
    size: str = ""
    preset: str | None = None
    # For fairseq-train, merged from the preset, the model, the method, rules and the command line.
    hyperparameters: Flags = {}
    decoding: Decoding = Decoding()
    seed: int
    tuning: Tuning | None = None
    # The options and flags that the user's command or recipe gave, and those that rules changed.
    given: Flags = {}
    by_rules: Flags = {}

    @property
    def is_prompted(self) -> bool:
        return self.model.like == PROMPTED

    @property
    def is_external(self) -> bool:
        return self.method.name == EXTERNAL

    @property
    def pretrained(self) -> str:
        return str(self.hyperparameters.get("--pretrained") or "")

    @property
    def model_id(self) -> str:
        """The model's name, with that of the pretrained model that it loads."""
        return f"{self.model.name} {self.pretrained}".strip()

    @property
    def updates(self) -> int:
        return int(self.hyperparameters.get("--max-update") or 0)

    @property
    def selection_metric(self) -> str:
        return str(self.hyperparameters.get("--best-checkpoint-metric", EXACT_MATCH))

    @property
    def draws_negatives(self) -> bool:
        weight = comparable(self.hyperparameters.get("--met-weight", 1))
        return "--met-negatives" in self.hyperparameters and bool(weight)

    @property
    def effective_hyperparameters(self) -> Flags:
        """The hyperparameters without the flags that only allow or refuse a run."""
        return {k: v for k, v in self.hyperparameters.items() if k not in ONLY_CHECKS}

    @property
    def is_the_tuned_row(self) -> bool:
        row = tuning_row(self.data.benchmark, self.model.name, self.data.augment, self.method.name)
        return self.tuning is not None and self.tuning.row == row

    @property
    def tuned(self) -> Flags:
        """The values that `met tune` chose for this very row, and that still hold."""
        if not (self.tuning and self.is_the_tuned_row):
            return {}
        values = self.hyperparameters | self.data.options | self.given | {"preset": self.preset}
        chosen = self.tuning.chosen.items()
        return {k: v for k, v in chosen if comparable(values.get(k)) == comparable(v)}

    @property
    def training_key(self) -> str:
        """A digest of what training reads from the spec, apart from the seed."""
        data = self.data.without("metric") if self.is_prompted else self.data
        return digest([data.key, canonical(self.effective_hyperparameters)])

    @property
    def key(self) -> str:
        """A digest of what all the stages read from the spec, apart from the seed."""
        return digest([self.training_key, self.decoding.decoder, canonical(self.decoding.flags)])
