"""The models and methods that a grid can name. Ours are registered as a plugin's are."""

import re

from data_prep.base.errors import choose
from data_prep.base.networks import NETWORK_FLAG
from data_prep.base.plugins import Registry
from met_lab.experiment.flags import Flags
from met_lab.experiment.spec import BASELINE, PROMPTED, Method, Model
from met_lab.prompting import settings as prompting

MODELS = Registry[Model]("model")
METHODS = Registry[Method]("method")

_OF_MET = ("--met-weight", "--met-loss", "--met-negatives", "--met-edits", "--met-skip-tolerance")
_OF_CRITERION = {
    "maml": ("--meta-lr", "--maml-neighbours"),
    "met": _OF_MET,
    "met_meta": (*_OF_MET, "--meta-lr"),
    "consistency": (
        "--consistency-weight",
        "--consistency-divergence",
        "--contrastive-weight",
        "--contrastive-temperature",
        "--contrastive-skip",
    ),
}
CRITERION_FLAGS = {flag for flags in _OF_CRITERION.values() for flag in flags}
_OF_FAIRSEQS_CRITERIONS = ("--sentence-avg", "--label-smoothing", "--ignore-prefix-size")
PRETRAINED_FLAGS = (
    "--pretrained",
    "--lora-rank",
    "--pretrained-source-lang",
    "--pretrained-target-lang",
)
PROMPTING_FLAGS = tuple(flag for flag in prompting.FLAGS if flag != "--cpu")
# The flags that give a network its shape.
_OF_ARCHITECTURES = re.compile(r"--(encoder|decoder|share)-.*|.*-(dim|layers|heads)|--lexicon-copy")


def new_method(name: str, flags: Flags) -> Method:
    """Return the method that sets these flags. Without a --criterion, it has the baseline's."""
    if "--criterion" not in flags:
        flags = METHODS[BASELINE].flags | flags
    own = {"--criterion", *_OF_CRITERION.get(str(flags["--criterion"]), ())}
    own |= flags.keys() & {*CRITERION_FLAGS, *_OF_FAIRSEQS_CRITERIONS}
    if flags["--criterion"] == "maml" and flags.get("--met-weight"):
        own.update(_OF_MET)
    return Method(name=name, flags=flags, own_flags=tuple(sorted(own)))


def new_model(name: str, flags: Flags, like: str | None) -> Model:
    """Return the model that sets these flags, after those of the model that it is like."""
    own = {"--arch", *filter(_OF_ARCHITECTURES.fullmatch, flags), *flags.keys() & {NETWORK_FLAG}}
    if like:
        parent = choose("model to be like", like, BUILT_IN_MODELS)
        flags = parent.flags | flags
        own.update(parent.own_flags)
    return Model(name=name, like=like, flags=flags, own_flags=tuple(sorted(own)))


def _built_in(name: str, flags: Flags, *own_flags: str) -> None:
    # Its --arch comes from the preset, since that depends on the size.
    model = Model(name=name, like=name, flags=flags, own_flags=("--arch", *flags, *own_flags))
    MODELS.add(name, model, __name__)


_built_in("transformer", {})
_built_in("transformer_copy", {"--lexicon-copy": True}, "--word-dropout")
_built_in("lstm", {})
_built_in("lstm_copy", {"--lexicon-copy": True}, "--word-dropout")
_built_in("embedding_attention", {})
_built_in("pretrained", {}, *PRETRAINED_FLAGS)
_built_in(PROMPTED, {}, *PROMPTING_FLAGS)
BUILT_IN_MODELS = dict(MODELS)

for _method in (
    new_method(BASELINE, {"--criterion": "cross_entropy", "--sentence-avg": True}),
    new_method("maml", {"--criterion": "maml"}),
    new_method("met", {"--criterion": "met"}),
    new_method("met_meta", {"--criterion": "met_meta"}),
    new_method("met_maml", {"--criterion": "maml", "--met-weight": 1}),
    new_method("consistency", {"--criterion": "consistency"}),
):
    METHODS.add(_method.name, _method, __name__)
BUILT_IN_METHODS = dict(METHODS)
