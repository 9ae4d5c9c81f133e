"""All that can change a result, beyond a run's options and flags: code, and files' contents."""

import ast
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from data_prep.augmenters import AUGMENTERS, find_augmenters
from data_prep.base import source_code, storage
from data_prep.base.errors import InputError
from data_prep.base.plugins import LOADED, Plugin, Registry, is_ours
from data_prep.base.validation import Frozen
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import FILE_OPTIONS, PrepareOptions
from data_prep.sampling.negatives import NEGATIVES
from met_lab.experiment.flags import Flags, trains
from met_lab.prompting.text import DEFAULT_TEMPLATE
from met_lab.scoring.metrics import METRICS

_COMPONENT_FLAGS = "--arch --criterion --task --optimizer --lr-scheduler --bpe --tokenizer"
_OUTPUT_FLAGS = ("--log-file", "--tensorboard-logdir", "--aim-repo")
_REGISTERS = re.compile(
    r"\bregister_(criterion|model|task|optimizer|lr_scheduler|bpe|tokenizer)\w*$"
)
# Training imports these, but they only read its files, or check its flags.
_BESIDE_TRAINING = """data_prep/base data_prep/benchmarks data_prep/preparation data_prep/readers
    met_plugin/command_line met_plugin/prediction.py"""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def user_dir() -> Path:
    """Found without importing the plugin, which would load torch."""
    spec = find_spec("met_plugin")
    assert spec and spec.origin
    return Path(spec.origin).resolve().parent


class Identity(Frozen):
    """Digests. Each is empty where a result does not record it."""

    # Our code that prepares, with the contents of the data's files.
    data: str = ""
    # Our code that trains and decodes, with its architectures' defaults; and fairseq's version.
    code: str = ""
    # The plugins' code, by the flag that names it; under `data`, with what it is given or gives.
    plugins: dict[str, str] = {}
    # By the flag that names it.
    files: dict[str, str] = {}

    @property
    def of_preparing(self) -> list[Any]:
        return [self.data, self.plugins.get("data")]

    @property
    def of_training(self) -> list[Any]:
        return [self.code, {k: v for k, v in self.plugins.items() if k != "data"}, self.files]


class Plugins(Frozen):
    """The names of those that each stage loads."""

    prepare: list[str] = []
    train: list[str] = []
    score: list[str] = []


def _origins(registry: Registry, names: Iterable[str | None]) -> dict[str, Plugin]:
    origins = {name: registry.origins[name] for name in names if name in registry.origins}
    for name, plugin in origins.items():
        if plugin.path is None:
            raise InputError(
                f"the {registry.kind} {name!r} is defined in {plugin.name}, where a run's "
                "processes cannot find it; move it to a file, and give that as plugin="
            )
    return origins


def _data_plugins(options: PrepareOptions) -> dict[str, Plugin]:
    """By the name that each provides."""
    augmenters = find_augmenters(options.augment)
    return _origins(BENCHMARKS, [options.benchmark]) | _origins(AUGMENTERS, augmenters)


def _may_register(plugin: Plugin, name: str) -> bool:
    """Whether it gives fairseq this name, or a name that it computes."""
    for file in plugin.files():
        for node in ast.walk(source_code.parsed(file).tree):
            if isinstance(node, ast.Call) and _REGISTERS.search(ast.unparse(node.func)):
                names = [getattr(each, "value", name) for each in node.args[:2]]
                if name in names or not all(isinstance(each, str) for each in names):
                    return True
    return False


def _training_plugins(flags: Flags) -> dict[str, list[Plugin]]:
    """By the flag that needs them. Only these are loaded, so no other can change the run."""
    on_disk = [plugin for plugin in LOADED if plugin.path and plugin.path.exists()]
    found = {
        flag: [plugin for plugin in on_disk if _may_register(plugin, str(flags[flag]))]
        for flag in _COMPONENT_FLAGS.split()
        if flag in flags
    }
    found["--met-negatives"] = list(_origins(NEGATIVES, [flags.get("--met-negatives")]).values())
    chooser = "--best-checkpoint-metric"
    found[chooser] = list(_origins(METRICS, [flags.get(chooser)]).values())
    return {flag: plugins for flag, plugins in found.items() if plugins}


def plugins_to_load(options: PrepareOptions, flags: Flags) -> Plugins:
    of_metric = {plugin.name for plugin in _origins(METRICS, [options.metric]).values()}
    of_training = {each.name for found in _training_plugins(flags).values() for each in found}
    return Plugins(
        prepare=sorted(of_metric | {plugin.name for plugin in _data_plugins(options).values()}),
        train=sorted(of_metric | of_training),
        score=sorted({plugin.name for plugin in _origins(METRICS, METRICS).values()}),
    )


class Fingerprints:
    """Reads each file once, so it stands for one moment."""

    def __init__(self) -> None:
        self._contents, self._ours = cache(self._read_contents), cache(self._read_ours)
        self._code_of = cache(self._read_plugin)
        self._pairs = cache(lambda benchmark: digest(vars(BENCHMARKS[benchmark].load())))

    @staticmethod
    def _read_contents(path: Path) -> str:
        if not path.is_dir():
            return storage.hash_file(path)[:12]
        files = (p for p in sorted(path.rglob("*")) if p.is_file() and p.suffix != ".pyc")
        return digest([storage.hash_file(file) for file in files])

    @staticmethod
    def _read_ours(module: str, apart: str = "") -> str:
        root = user_dir().parent
        left_out = [root / name for name in ("met_lab/__init__.py", *apart.split())]

        def counts(file: Path) -> bool:
            # Once we are installed, `root` holds every other package too.
            return is_ours(file, root) and not any(map(file.is_relative_to, left_out))

        files = source_code.with_imports([root / module], [root], counts)
        return digest(source_code.plain_text(files))

    def _read_plugin(self, plugin: Plugin) -> str:
        opened = [self._contents(path) for path in plugin.opened() if path.exists()]
        return digest([sorted(source_code.plain_text(plugin.files())), opened])

    def described(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """With each file as its name and hash."""
        return {
            name: f"{value.name} #{self._contents(value)}" if isinstance(value, Path) else value
            for name, value in options.items()
        }

    def _named_files(self, values: Mapping[str, Any]) -> dict[str, str]:
        found = {}
        for name, value in values.items():
            if isinstance(value, str | Path) and value and name not in _OUTPUT_FLAGS:
                path = Path(value)
                # A folder `scan` is not what `--task scan` means.
                may_be_a_folder = name in ("--user-dir", "--pretrained") or "/" in str(value)
                if os.path.isfile(path) or (may_be_a_folder and os.path.isdir(path)):
                    found[name] = self._contents(path)
        return found

    def _of_data_plugins(self, options: PrepareOptions) -> dict[str, str]:
        plugins = _data_plugins(options)
        code = list(map(self._code_of, plugins.values()))
        pairs = self._pairs(options.benchmark) if options.benchmark in plugins else None
        settings = {
            f"{name}.{option}": value
            for name in plugins.keys() & AUGMENTERS.keys()
            for option, value in AUGMENTERS[name].options(**options.for_augmenter(name))
        }
        return {"data": digest([code, pairs, self._named_files(settings)])} if plugins else {}

    def identity(self, options: PrepareOptions, train: Flags, generate: Flags) -> Identity:
        files = {name: getattr(options, name) for name in FILE_OPTIONS}
        components = {
            flag: digest(sorted(map(self._code_of, plugins)))
            for flag, plugins in _training_plugins(generate | train).items()
        }
        if trains(train):
            code = [self._ours("met_plugin/__init__.py", _BESIDE_TRAINING), _fairseq_version()]
        else:
            template = self._contents(Path(train.get("--prompt") or DEFAULT_TEMPLATE))
            code = [self._ours("met_lab/prompting/__main__.py", _BESIDE_TRAINING), template]
        return Identity(
            data=digest([self._ours("data_prep/preparation/prepare.py"), self._named_files(files)]),
            code=digest(code),
            plugins=self._of_data_plugins(options) | components,
            files=self._named_files(train) | self._named_files(generate),
        )

    def scorers(self) -> dict[str, str]:
        """The code behind each plugin's metric, and under `exact_match` all of ours."""
        on_disk = {name: plugin for name, plugin in METRICS.origins.items() if plugin.path}
        return {"exact_match": self._ours("met_lab/scoring/score.py")} | {
            name: self._code_of(plugin) for name, plugin in on_disk.items()
        }


@cache
def _fairseq_version() -> list[str]:
    builds = (metadata.distributions(name=name) for name in ("fairseq", "fairseq-fixed"))
    return sorted({each.version for found in builds for each in found})
