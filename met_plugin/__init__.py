"""What `--user-dir` loads. Importing it registers everything; `__all__` is public."""

import os
import sys

from data_prep.base.plugins import load_plugins
from met_plugin import corrections, criterions, models, pretrained, scorer, tasks  # noqa: F401
from met_plugin.criterions.regularized import RegularizedCriterion
from met_plugin.models.own_network import network
from met_plugin.prediction import Predictor, load
from met_plugin.refusals import refusing_bad_input
from met_plugin.settings import option

__all__ = ["Predictor", "RegularizedCriterion", "load", "network", "option"]


class _AnySpelling(list):
    """fairseq calls the plugin "not globally unique" unless --user-dir is in this very list."""

    def __contains__(self, path: object) -> bool:
        return os.path.realpath(str(path)) in map(os.path.realpath, self)


__path__ = _AnySpelling(__path__)

# Through a link of another name, fairseq would import and register each module a second time.
for _name in [name for name in sys.modules if name.startswith("met_plugin.")]:
    sys.modules.setdefault(__name__ + _name.removeprefix("met_plugin"), sys.modules[_name])

with refusing_bad_input():
    load_plugins()
