"""The files that a user's code depends on, as opposed to those of Python and its libraries."""

import json
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from data_prep.base.storage import hash_file

# In a process of `met run`: the file that lists what plugins open, and the folders not to list.
VARIABLE = "MET_OPENED"
IGNORED_VARIABLE = "MET_OPENED_IGNORED"

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_SYSTEM = (sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")
_recordings: list[set[Path]] = []


@cache
def _fairseq_folders() -> list[str]:
    """Return the folders of fairseq's packages, which may lie in a clone of its repository."""
    specs = filter(None, map(find_spec, ("fairseq", "fairseq_cli")))
    return [folder for spec in specs for folder in spec.submodule_search_locations or ()]


def is_a_librarys(file: Path) -> bool:
    if not _LIBRARY_FOLDERS.isdisjoint(file.parts[:-1]):
        return True
    return any(map(file.is_relative_to, (*_SYSTEM, *_fairseq_folders())))


def _is_a_users_data(path: Path) -> bool:
    is_code = path.suffix in (".py", ".pyc") or path.parent.suffix == ".egg-info"
    return not is_code and not is_a_librarys(path) and path.is_file()


def _file_read(event: str, arguments: tuple[Any, ...]) -> Path | None:
    """Return the file that an audit event opens for reading, if it does."""
    if event != "open":
        return None
    path, _, flags = arguments
    if isinstance(path, int) or flags & os.O_ACCMODE != os.O_RDONLY:
        return None
    return Path(os.path.abspath(os.fsdecode(path)))


def _note_if_read(event: str, arguments: tuple[Any, ...]) -> None:
    if _recordings and (path := _file_read(event, arguments)):
        _recordings[-1].add(path)


@cache
def _listen() -> None:
    sys.addaudithook(_note_if_read)  # A hook cannot be removed, so there is one for all.


@contextmanager
def recording_reads() -> Iterator[list[Path]]:
    """Yield a list that, after the block, holds the user's files that it read, other than code."""
    _listen()
    found: list[Path] = []
    _recordings.append(set())
    try:
        yield found
    finally:
        found += filter(_is_a_users_data, sorted(_recordings.pop()))


def list_what_plugins_open(code_files: Iterable[Path]) -> None:
    """From now on, list each file that this code reads, if `met run` started this process."""
    listing = os.environ.get(VARIABLE)
    if not listing:
        return
    code = set(map(str, code_files))
    ignored = os.environ[IGNORED_VARIABLE].split(os.pathsep)
    listed = set()

    def list_if_read(event: str, arguments: tuple[Any, ...]) -> None:
        path = _file_read(event, arguments)
        if not path or path in listed or any(map(path.is_relative_to, ignored)):
            return
        callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if not code.isdisjoint(callers) and _is_a_users_data(path):
            listed.add(path)
            with open(listing, "a", encoding="utf-8") as file:
                print(json.dumps([str(path), hash_file(path)]), file=file)

    if code:
        sys.addaudithook(list_if_read)


def read_opened(listing: Path) -> list[tuple[str, str]]:
    """Return the path and hash of each file that `list_what_plugins_open` listed."""
    lines = listing.read_text(encoding="utf-8").split("\n")[:-1] if listing.exists() else []
    return sorted({tuple(json.loads(line)) for line in lines})


def has_changed(path: str, known_hash: str) -> bool:
    return not os.path.isfile(path) or hash_file(Path(path)) != known_hash
