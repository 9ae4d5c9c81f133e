"""All that can change a result beyond its spec: code, and the contents of files."""

import os
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from data_prep.augmenters import AUGMENTERS, find_augmenters
from data_prep.base import source_code, storage
from data_prep.base.plugins import Plugin, is_ours
from data_prep.base.validation import Frozen
from data_prep.benchmarks import BENCHMARKS
from data_prep.preparation.options import FILE_OPTIONS, PrepareOptions
from met_lab.experiment import plugin_code
from met_lab.experiment.flags import Flags, as_value
from met_lab.experiment.spec import NONE, RunSpec, digest
from met_lab.prompting.text import DEFAULT_TEMPLATE
from met_lab.scoring.metrics import METRICS

_OUTPUT_FLAGS = ("--log-file", "--tensorboard-logdir", "--aim-repo")
_FOLDER_FLAGS = ("--user-dir", "--pretrained")
# Training and decoding import these, but they only read its files, or check its flags.
_BESIDE_THE_MODEL = (
    "data_prep/base",
    "data_prep/benchmarks",
    "data_prep/preparation",
    "data_prep/readers",
    "met_plugin/command_line",
    "met_plugin/prediction.py",
)
# Among those, these do decide a checkpoint or an output.
_DECIDING = (
    "data_prep/base/matching.py",
    "data_prep/preparation/judge.py",
    "met_plugin/command_line/__init__.py",
)


def user_dir() -> Path:
    """Return the folder of met_plugin without importing it, which would load torch."""
    spec = find_spec("met_plugin")
    assert spec and spec.origin
    return Path(spec.origin).resolve().parent


class Identity(Frozen):
    """Digests of the code and files behind a run. Each is empty where a result lacks it."""

    # Our code that prepares, with the contents of the data's files.
    data: str = ""
    # Our code that trains, with its architectures' defaults; and fairseq's version.
    code: str = ""
    # The plugins' code, by the flag that names it. Under `data` are those that prepare.
    plugins: dict[str, str] = {}
    # By the flag of training that names it.
    files: dict[str, str] = {}
    # The code and files that only decoding reads.
    decoding: str = ""

    @property
    def of_preparing(self) -> str:
        return digest([self.data, self.plugins.get("data")])

    @property
    def of_training(self) -> str:
        plugins = {flag: code for flag, code in self.plugins.items() if flag != "data"}
        return digest([self.code, plugins, self.files])


class Inputs(Frozen):
    """Digests of what a run reads, which are known only once its data is prepared."""

    # The prepared files.
    data: str = ""
    # All that made them, which every seed's draw has in common.
    made_by: str = ""
    # Of a model from the Hugging Face hub.
    revision: str = ""
    # The files that its plugins opened as it trained and decoded.
    opened: str = ""


class Fingerprints:
    """Reads each file once, so it stands for one moment."""

    def __init__(self) -> None:
        self._contents = cache(_digest_of_contents)
        self._ours = cache(_digest_of_our_code)
        self._code_of = cache(self._digest_of_plugin)
        self._pairs = cache(lambda benchmark: digest(vars(BENCHMARKS[benchmark].load())))

    def _digest_of_plugin(self, plugin: Plugin) -> str:
        opened = [self._contents(path) for path in plugin.opened() if path.exists()]
        return digest([sorted(source_code.plain_text(plugin.files())), opened])

    def described(self, options: Mapping[str, object]) -> Flags:
        """Return the options with each file as its name and hash."""
        return {
            name: f"{v.name} #{self._contents(v)}" if isinstance(v, Path) else as_value(v)
            for name, v in options.items()
        }

    def _named_files(self, values: Mapping[str, object]) -> dict[str, str]:
        found = {}
        for name, value in values.items():
            if isinstance(value, str | Path) and value and name not in _OUTPUT_FLAGS:
                # A folder `scan` is not what `--task scan` means.
                may_be_a_folder = name in _FOLDER_FLAGS or "/" in str(value)
                if os.path.isfile(value) or (may_be_a_folder and os.path.isdir(value)):
                    found[name] = self._contents(Path(value))
        return found

    def _of_data_plugins(self, options: PrepareOptions) -> dict[str, str]:
        plugins = plugin_code.of_preparing(options)
        if not plugins:
            return {}
        pairs = self._pairs(options.benchmark) if options.benchmark in BENCHMARKS.origins else None
        settings = {
            f"{name}.{option}": value
            for name in find_augmenters(options.augment).keys() & AUGMENTERS.origins.keys()
            for option, value in AUGMENTERS[name].options(**options.for_augmenter(name))
        }
        return {"data": digest([*map(self._code_of, plugins), pairs, self._named_files(settings)])}

    def identity(self, spec: RunSpec, options: PrepareOptions) -> Identity:
        flags = spec.hyperparameters
        if spec.is_prompted:
            template = self._contents(Path(str(flags.get("--prompt") or DEFAULT_TEMPLATE)))
            code = [self._ours("met_lab/prompting/__main__.py", _BESIDE_THE_MODEL), template]
        else:
            code = [self._ours("met_plugin/__init__.py", _BESIDE_THE_MODEL), *_fairseq_versions()]
        plugins = {
            flag: digest(sorted(map(self._code_of, found)))
            for flag, found in plugin_code.of_training(flags).items()
        }
        data_files = self._named_files({name: getattr(options, name) for name in FILE_OPTIONS})
        decoding = [self._code_of(plugin) for plugin in plugin_code.of_decoding(spec)]
        decoding += self._named_files(spec.decoding.flags).values()
        if spec.decoding.decoder != NONE:
            decoding.append(self._ours("data_prep/base/decoders.py"))
        return Identity(
            data=digest([self._ours("data_prep/preparation/prepare.py"), data_files]),
            code=digest(code),
            plugins=self._of_data_plugins(options) | plugins,
            files=self._named_files(flags),
            decoding=digest(decoding) if decoding else "",
        )

    def scorers(self) -> dict[str, str]:
        """Return the code behind each plugin's metric, and under `exact_match` all of ours."""
        return {"exact_match": self._ours("met_lab/scoring/score.py")} | self.plugins_scorers()

    def plugins_scorers(self) -> dict[str, str]:
        on_disk = plugin_code.on_disk()
        return {
            name: self._code_of(each) for name, each in METRICS.origins.items() if each in on_disk
        }


def _digest_of_contents(path: Path) -> str:
    if not path.is_dir():
        return storage.hash_file(path)[:12]
    files = [file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc"]
    return digest({str(file.relative_to(path)): storage.hash_file(file) for file in files})


def _digest_of_our_code(module: str, apart_from: tuple[str, ...] = ()) -> str:
    """Return a digest of one of our modules, with all of ours that it imports."""
    root = user_dir().parent
    left_out = [root / name for name in ("met_lab/__init__.py", *apart_from)]

    def counts(file: Path) -> bool:
        if file in [root / name for name in _DECIDING]:
            return True
        # Once we are installed, `root` holds every other package too.
        return is_ours(file, root) and not any(map(file.is_relative_to, left_out))

    files = source_code.with_imports([root / module], [root], counts)
    return digest(source_code.plain_text(files))


@cache
def _fairseq_versions() -> list[str]:
    builds = (metadata.distributions(name=name) for name in ("fairseq", "fairseq-fixed"))
    return sorted({each.version for found in builds for each in found})
