"""Which plugins a run needs, and what their code gives to fairseq, found without running it."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache

from data_prep.augmenters import AUGMENTERS, find_augmenters
from data_prep.base import source_code
from data_prep.base.decoders import DECODERS
from data_prep.base.errors import InputError
from data_prep.base.networks import NETWORK_FLAG, NETWORKS
from data_prep.base.plugins import LOADED, Plugin, Registry
from data_prep.base.validation import Frozen
from data_prep.benchmarks import BENCHMARKS
from data_prep.metrics import VALIDATORS
from data_prep.preparation.options import PrepareOptions
from data_prep.sampling.negatives import NEGATIVES
from met_lab.experiment.flags import Flags
from met_lab.experiment.spec import RunSpec
from met_lab.scoring.metrics import METRICS

_COMPONENT_FLAGS = "--arch --criterion --task --optimizer --lr-scheduler --bpe --tokenizer"
_REGISTERS = re.compile(
    r"\bregister_(criterion|model|task|optimizer|lr_scheduler|bpe|tokenizer)\w*$"
)
_NAMED_BY: dict[str, Registry] = {
    "--met-negatives": NEGATIVES,
    "--best-checkpoint-metric": METRICS,
    NETWORK_FLAG: NETWORKS,
}


class Plugins(Frozen):
    """The names of those that each stage loads. No other can change what the stage makes."""

    prepare: list[str] = []
    train: list[str] = []
    decode: list[str] = []
    score: list[str] = []

    @property
    def all(self) -> list[str]:
        return sorted({*self.prepare, *self.train, *self.decode, *self.score})


def origins(registry: Registry, names: Iterable[object]) -> list[Plugin]:
    """Return the plugins that define these names. Our own names have none."""
    found = []
    for name in map(str, names):
        plugin = registry.origins.get(name)
        if plugin and not plugin.path:
            raise InputError(
                f"the {registry.kind} {name!r} is defined in {plugin.name}, where a run's "
                "processes cannot find it; move it to a file, and give that as plugin="
            )
        if plugin:
            found.append(plugin)
    return found


def on_disk() -> list[Plugin]:
    return [plugin for plugin in LOADED if plugin.path and plugin.path.exists()]


def _nodes(plugin: Plugin) -> Iterator[ast.AST]:
    for file in plugin.files():
        yield from ast.walk(source_code.parsed(file).tree)


def _may_register(plugin: Plugin, name: str) -> bool:
    """Return whether it gives fairseq this name, or a name that it computes."""
    for node in _nodes(plugin):
        if isinstance(node, ast.Call) and _REGISTERS.search(ast.unparse(node.func)):
            names = [getattr(each, "value", name) for each in node.args[:2]]
            if name in names or not all(isinstance(each, str) for each in names):
                return True
    return False


@cache
def _declared_by(plugin: Plugin, _source: tuple[bytes, ...]) -> set[str]:
    flags: set[str] = set()
    for node in _nodes(plugin):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_argument"):
            flags.update(str(each.value) for each in node.args if isinstance(each, ast.Constant))
        elif isinstance(node, ast.ClassDef) and node.bases:
            for line in node.body:
                # A field with the value II("...") only reads a flag of fairseq's.
                if isinstance(line, ast.AnnAssign) and "II(" not in ast.unparse(line):
                    flags.add("--" + ast.unparse(line.target).replace("_", "-"))
    return flags


def declared_flags() -> set[str]:
    """Return the flags that the loaded plugins add to fairseq."""
    return {flag for plugin in on_disk() for flag in _declared_by(plugin, tuple(LOADED[plugin]))}


def of_preparing(options: PrepareOptions) -> list[Plugin]:
    return [
        *origins(BENCHMARKS, [options.benchmark]),
        *origins(AUGMENTERS, find_augmenters(options.augment)),
        *origins(VALIDATORS, [options.validator]),
    ]


def of_training(flags: Flags) -> dict[str, list[Plugin]]:
    """Return the plugins that training needs, by the flag that needs them."""
    found = {flag: origins(registry, [flags.get(flag)]) for flag, registry in _NAMED_BY.items()}
    for flag in flags.keys() & _COMPONENT_FLAGS.split():
        found[flag] = [plugin for plugin in on_disk() if _may_register(plugin, str(flags[flag]))]
    return {flag: plugins for flag, plugins in found.items() if plugins}


def of_decoding(spec: RunSpec) -> list[Plugin]:
    components = [each for found in of_training(spec.decoding.flags).values() for each in found]
    return [*components, *origins(DECODERS, [spec.decoding.decoder])]


def plugins_to_load(spec: RunSpec, options: PrepareOptions) -> Plugins:
    def names(plugins: Iterable[Plugin]) -> list[str]:
        return sorted({plugin.name for plugin in plugins})

    of_metric = origins(METRICS, [options.metric])
    training = [each for found in of_training(spec.hyperparameters).values() for each in found]
    return Plugins(
        prepare=names([*of_metric, *of_preparing(options)]),
        train=names([*of_metric, *training]),
        decode=names([*of_metric, *training, *of_decoding(spec)]),
        score=names([*origins(METRICS, METRICS), *origins(VALIDATORS, [options.validator])]),
    )
