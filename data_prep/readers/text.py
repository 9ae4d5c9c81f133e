"""A file's bytes as lines of text, however it was saved."""

import codecs
import io
import json
import re
import unicodedata
from pathlib import Path
from typing import IO

from xopen import xopen

from data_prep.base.errors import InputError
from data_prep.base.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS


def check_bytes(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes, the limit")


def _read_up_to_the_limit(stream: IO[bytes]) -> bytes:
    """Read in pieces, since one large read would reserve memory for all that it asks for."""
    found = io.BytesIO()
    while found.tell() <= MAX_FILE_BYTES and (piece := stream.read(2**20)):
        found.write(piece)
    return found.getvalue()


def read_bytes(path: Path) -> bytes:
    check_bytes(path, path.stat().st_size)
    with path.open("rb") as file:
        packed = _read_up_to_the_limit(file)
    check_bytes(path, len(packed))
    try:
        # Without the file's name, only its contents tell how it is packed.
        with xopen(io.BytesIO(packed), "rb", threads=0) as stream:
            content = _read_up_to_the_limit(stream)
    except Exception as error:  # Each codec has errors of its own.
        raise InputError(f"{path} is a damaged compressed file: {error}") from error
    check_bytes(path, len(content))
    return content


def _is_unicode(content: bytes) -> bool:
    """Tell whether it has a byte-order mark, or is valid UTF-8 with more than ASCII."""
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    return not content.isascii() and content.decode(errors="ignore").encode() == content


def read_text(path: Path, encoding: str | None = None, content: bytes | None = None) -> str:
    """Decode a file, or its `content`. `encoding` is for one that is not UTF-8, -16 or -32."""
    content = read_bytes(path) if content is None else content
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a zip archive or a spreadsheet; save it as UTF-8 CSV")
    try:
        if not encoding or (codecs.lookup(encoding) and _is_unicode(content)):
            encoding = json.detect_encoding(content)
        text = content.decode(encoding)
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
    """Return the lines in NFC. Only a line feed ends one, unless the file has none and uses CR."""
    text = unicodedata.normalize("NFC", read_text(path, encoding, content))
    uses_line_feeds = "\n" in text.rstrip() or not re.search("\r(?!\n)", text)
    lines = text.split("\n") if uses_line_feeds else text.replace("\r\n", "\r").split("\r")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: more than {MAX_LINE_CHARACTERS:,} characters, the limit"
            )
    return [line.lstrip("\ufeff").replace("\r", " ").replace("\n", " ") for line in lines]
