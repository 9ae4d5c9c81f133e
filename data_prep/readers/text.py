"""A file's bytes as lines of text, however it was saved."""

import io
import json
import unicodedata
from pathlib import Path

from xopen import xopen

from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        packed = file.read(MAX_FILE_BYTES + 1)
    try:
        # Without the file's name, only its contents tell how it is packed.
        with xopen(io.BytesIO(packed), "rb", threads=0) as stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    except Exception as error:  # Each codec has errors of its own.
        raise InputError(f"{path} is a damaged compressed file: {error}") from error
    if max(len(packed), len(content)) > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes, the limit")
    return content


def read_text(path: Path, encoding: str | None = None, content: bytes | None = None) -> str:
    """Without `encoding`, the file is UTF-8, UTF-16 or UTF-32. `content` saves reading it."""
    content = read_bytes(path) if content is None else content
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a zip archive or a spreadsheet; save it as UTF-8 CSV")
    try:
        text = content.decode(encoding or json.detect_encoding(content))
    except LookupError:
        raise InputError(f"unknown --encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        text = error.object[: error.start].decode(error.encoding, errors="ignore") + "\0"
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        advice = "save the file as UTF-8; for pairs, --encoding names another"
        raise InputError(f"{path}, line {line}: unknown encoding; {advice}")
    return text


def read_lines(path: Path, encoding: str | None = None, content: bytes | None = None) -> list[str]:
    """Lines in NFC. Only a line feed ends one, unless the file has none and uses CR."""
    text = unicodedata.normalize("NFC", read_text(path, encoding, content))
    uses_line_feeds = "\n" in text.rstrip()
    lines = text.split("\n") if uses_line_feeds else text.replace("\r\n", "\r").split("\r")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: more than {MAX_LINE_CHARACTERS:,} characters, the limit"
            )
    return [line.lstrip("\ufeff").replace("\r", " ").replace("\n", " ") for line in lines]
