"""Users' plugins, and the registries that they and we add to."""

import importlib
import inspect
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata, util
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, TypeVar

from data_prep.base.errors import InputError
from data_prep.base.source_code import with_imports
from data_prep.base.users_files import is_a_librarys, list_what_plugins_open, recording_reads

T = TypeVar("T")

# The plugins of a process that has no --plugin option, as a list like PATH.
VARIABLE = "MET_PLUGINS"
ENTRY_POINT_GROUP = "met_plugin.plugins"
OUR_PACKAGES = ("data_prep", "met_lab", "met_plugin", "met_torch")


def is_ours(file: Path, root: Path) -> bool:
    return any(file.is_relative_to(root / name) for name in OUR_PACKAGES)


class Plugin(NamedTuple):
    # What --plugin takes: a file's full path, or a module's name.
    name: str
    module: str
    # A file, or a package's folder. None in a notebook or a script.
    path: Path | None

    def files(self) -> list[Path]:
        """Return its files, with the user's other modules that it imports."""
        if not self.path:
            return []
        own = sorted(self.path.rglob("*.py")) if self.path.is_dir() else [self.path]
        folders = [self.path.parent, *(Path(entry).resolve() for entry in sys.path)]
        roots = [folder for folder in dict.fromkeys(folders) if not is_a_librarys(folder / "file")]

        def counts(file: Path) -> bool:
            is_foreign = is_a_librarys(file) or any(is_ours(file, root) for root in [*roots, _OURS])
            return file in own or (file.is_file() and not is_foreign)

        return with_imports([*own, *_imported.get(self, ())], roots, counts)

    def opened(self) -> list[Path]:
        """Return the other files that it read as it loaded."""
        return _opened.get(self, [])


_OURS = Path(__file__).resolve().parents[2]
_NOTEBOOK = Plugin("a notebook or script", "__main__", None)
# Each loaded plugin's source, to notice an edit.
LOADED: dict[Plugin, list[bytes]] = {}
_loading: list[Plugin] = []
# What each did as it loaded, which its source may not show.
_imported: dict[Plugin, list[Path]] = {}
_opened: dict[Plugin, list[Path]] = {}
REGISTRIES: list["Registry"] = []


class Registry(dict[str, T]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        # The plugin behind each name that is not ours.
        self.origins: dict[str, Plugin] = {}
        REGISTRIES.append(self)

    def add(self, name: str, entry: T, module: str) -> None:
        """Register an entry, which `module` defines."""
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w/-]*", name)) or name == "none":
            raise InputError(f"{name!r} cannot name a new {self.kind}; use letters, digits, _ - /")
        plugin = _origin(module)
        if name in self and (not plugin or self.origins.get(name) not in (plugin, _NOTEBOOK)):
            raise InputError(f"the {self.kind} {name!r} already exists; choose another name")
        self[name] = entry
        self.origins |= {name: plugin} if plugin else {}


def _origin(module: str) -> Plugin | None:
    if module.partition(".")[0] in OUR_PACKAGES:
        return None
    if _loading:
        return _loading[-1]
    if module == "__main__" or not getattr(sys.modules.get(module), "__file__", None):
        return _NOTEBOOK
    plugin = _find(module)  # The user has imported it.
    LOADED.setdefault(plugin, _source(plugin))
    return plugin


def _find(name: str) -> Plugin:
    path = Path(name).resolve()
    if not (path.is_file() or (path / "__init__.py").is_file()):
        is_a_name = not name.endswith(".py") and all(map(str.isidentifier, name.split(".")))
        spec = util.find_spec(name.partition(".")[0]) if is_a_name else None
        if not (spec and spec.origin):
            raise InputError(f"no plugin {name}; give a Python file, or an installed package")
        path = Path(spec.origin).resolve()
        if spec.submodule_search_locations:
            return Plugin(name, name, path.parent)
    if os.pathsep in str(path):
        raise InputError(f"{path}: a plugin's path may hold no {os.pathsep!r}")
    return Plugin(str(path), path.name if path.is_dir() else f"_plugin_{path.stem}", path)


def _source(plugin: Plugin) -> list[bytes]:
    return [path.read_bytes() for path in plugin.files() + plugin.opened() if path.exists()]


def place_of(code: Callable[..., object]) -> tuple[str, int | None]:
    """Return the file and the first line of a user's function or class."""
    try:
        code = inspect.unwrap(code)
        return inspect.getfile(code), inspect.getsourcelines(code)[1]
    except (OSError, TypeError):
        return "the plugin", None


def blame(error: BaseException, file: str | Path, line: int | None = None) -> str:
    """Return an exception as one line, with its last place in `file`, or else with `line`."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(file, line)] if line else []
    places += [(f.filename, f.lineno or 0) for f in frames if f.filename.startswith(str(file))]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 0))
    place = "{}, line {}".format(*places[-1]) if places else file
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return f"{place}: {kind}{' '.join(str(error).split())}"


@contextmanager
def blaming(file: str | Path, line: int | None = None) -> Iterator[None]:
    """Turn an exception in a user's code into an InputError that names its place."""
    try:
        yield
    except Exception as error:
        raise InputError(blame(error, file, line)) from error


@contextmanager
def _fairseq_registering_nothing() -> Iterator[None]:
    """Keep fairseq from refusing an edited file's classes as duplicates. Runs load it anew."""
    from unittest import mock

    for name, module in list(sys.modules.items()):
        if name.startswith("fairseq."):
            for function in [each for each in vars(module) if each.startswith("register_")]:
                mock.patch.object(module, function, lambda *_, **__: lambda kind: kind).start()
    try:
        yield
    finally:
        mock.patch.stopall()


def _execute(plugin: Plugin) -> None:
    assert plugin.path
    if str(plugin.path.parent) not in sys.path:
        sys.path.append(str(plugin.path.parent))  # For the modules beside it.
    if plugin.path.is_dir():
        importlib.import_module(plugin.module)
        return
    # Not imported, since Python's cache can miss an edit within one second.
    module = sys.modules[plugin.module] = ModuleType(plugin.module)
    module.__file__ = str(plugin.path)
    exec(compile(plugin.path.read_bytes(), plugin.path, "exec", dont_inherit=True), vars(module))


def _load(plugin: Plugin) -> None:
    with blaming(plugin.path.parent if plugin.path else plugin.name):
        source, is_new = _source(plugin), plugin not in LOADED
    if LOADED.get(plugin) == source:
        return
    files = set() if is_new else set(map(str, plugin.files()))
    for name, module in list(sys.modules.items()) if files else ():
        if getattr(module, "__dict__", {}).get("__file__") in files:
            del sys.modules[name]
    for registry in REGISTRIES:
        for name in [name for name, origin in registry.origins.items() if origin == plugin]:
            del registry[name], registry.origins[name]
    LOADED[plugin] = source
    _loading.append(plugin)
    try:
        before = set(sys.modules)
        with blaming(str(plugin.path)), recording_reads() as _opened[plugin]:
            if is_new:
                _execute(plugin)
            else:
                with _fairseq_registering_nothing():
                    _execute(plugin)
        new = (
            getattr(module, "__dict__", {})
            for name, module in list(sys.modules.items())
            if name not in before
        )
        names = [str(each.get("__file__")) for each in new]
        _imported[plugin] = [Path(name).resolve() for name in names if name.endswith(".py")]
        LOADED[plugin] = _source(plugin)
    except InputError:
        LOADED[plugin] = []
        raise
    finally:
        _loading.pop()


PluginNames = str | os.PathLike | Iterable[str | os.PathLike] | None


def load_plugins(names: PluginNames = None) -> None:
    """Load the installed plugins, those of MET_PLUGINS, and these. An edited file loads again."""
    given = [names] if isinstance(names, str | os.PathLike) else names or []
    installed = [point.module for point in metadata.entry_points(group=ENTRY_POINT_GROUP)]
    listed = filter(None, os.environ.get(VARIABLE, "").split(os.pathsep))
    # fairseq logs advice about speech as it is imported, which a plugin may do.
    logging.getLogger("fairseq.tasks.text_to_speech").setLevel(logging.WARNING)
    for plugin in [_find(os.fspath(name)) for name in (*installed, *listed, *given)]:
        _load(plugin)
    for plugin in list(LOADED):
        if plugin.path and plugin.path.exists() and LOADED[plugin]:
            _load(plugin)
    list_what_plugins_open(file for plugin in LOADED for file in plugin.files())
