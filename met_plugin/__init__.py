"""What `--user-dir` loads. Importing it registers everything; its modules are private."""

import os
import sys

from met_plugin import corrections, criterions, models, scorer, tasks  # noqa: F401

__all__: list[str] = []


class _AnySpelling(list):
    """fairseq calls the plugin "not globally unique" unless --user-dir is in this very list."""

    def __contains__(self, path: object) -> bool:
        return os.path.realpath(str(path)) in map(os.path.realpath, self)


__path__ = _AnySpelling(__path__)

# Through a link of another name, fairseq would import and register each module a second time.
for _name in [name for name in sys.modules if name.startswith("met_plugin.")]:
    sys.modules.setdefault(__name__ + _name.removeprefix("met_plugin"), sys.modules[_name])
