"""Files and folders that appear whole or not at all."""

import errno
import fcntl
import glob
import hashlib
import json
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from data_prep.base.errors import InputError


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("MET_CACHE_DIR") or platformdirs.user_cache_dir("met-plugin"))


def hash_file(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
    return digest.hexdigest()


def is_whole_zip(path: Path) -> bool:
    """Tell whether each file in it has its checksum. torch reads a checkpoint without asking."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # torch would leave the weights of an entry that is marked as a folder unread.
                folders = [each for each in archive.infolist() if each.external_attr & 0x10]
                return not folders and archive.testzip() is None
        except Exception:  # A damaged directory gives errors of many kinds.
            return False


def _hidden_sibling(path: Path, kind: str) -> Path:
    return path.with_name(f".{path.name}.{kind}-{secrets.token_hex(4)}")


def write_whole(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _hidden_sibling(path, "partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def parse_versioned_json(text: bytes, path: Path, kind: str, newest: int) -> dict[str, Any]:
    """Read one of our JSON files, refusing other kinds and formats newer than we know."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: it is not JSON") from error
    if not isinstance(value, dict) or value.get("format") != kind:
        raise InputError(f"{path} is not a file of the format {kind!r}")
    version = value.get("format_version")
    if not isinstance(version, int):
        raise InputError(f"{path} is damaged: it has no format_version")
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this met-plugin reads up to {newest}; "
            "upgrade met-plugin"
        )
    return value


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[int]:
    """Hold a lock that ends with its holders, however they die. Yields its file descriptor.

    `path` is a folder, or a file that is made if need be. Without `wait`, a lock that is
    held elsewhere raises BlockingIOError.
    """
    flags = os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT
    descriptor = os.open(path, flags, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError as error:
            # NFS cannot lock a folder; the caller then works without.
            if not (error.errno == errno.EBADF and path.is_dir() and wait):
                raise
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def whole_folder(path: Path, check_replaceable: Callable[[Path], None]) -> Iterator[Path]:
    """Yield a hidden folder that takes the place of `path` when the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in path.parent.glob(f".{glob.escape(path.name)}.partial-*"):
        with suppress(OSError), locked(abandoned, wait=False):
            shutil.rmtree(abandoned)
    partial = _hidden_sibling(path, "partial")
    partial.mkdir()
    try:
        with locked(partial):
            yield partial
            check_replaceable(path)
            replaced = _hidden_sibling(path, "replaced")
            if path.exists():
                path.rename(replaced)
            partial.rename(path)
            shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
