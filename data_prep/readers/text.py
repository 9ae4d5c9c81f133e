"""A file's bytes as lines of text, however it was saved."""

import codecs
import gzip
import io
import unicodedata
import zlib
from pathlib import Path

from data_prep.errors import InputError
from data_prep.limits import MAX_FILE_BYTES, MAX_LINE_CHARACTERS

# UTF-32 first: its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        stream: io.BufferedIOBase = file
        if file.peek(2).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        content = bytearray()
        try:
            while chunk := stream.read(2**24):
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise InputError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes, the limit")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}") from error
    return bytes(content)


def read_text(path: Path) -> str:
    content = _read_bytes(path)
    if content.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a zip archive or a spreadsheet; save it as UTF-8 CSV")
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark))
    encoding = next(marked, "utf-8")
    try:
        text = content.decode(encoding)
        valid = text.partition("\0")[0]
    except UnicodeDecodeError as error:
        text, valid = None, content[: error.start].decode(encoding, errors="ignore")
    if text is None or len(valid) < len(text):
        line = valid.count("\n") + 1
        raise InputError(f"{path}, line {line}: unknown encoding; save the file as UTF-8")
    return text


def read_lines(path: Path) -> list[str]:
    """Lines in NFC. Only a line feed ends one, unless the file has none and uses CR."""
    text = unicodedata.normalize("NFC", read_text(path))
    uses_line_feeds = "\n" in text.rstrip()
    lines = text.split("\n") if uses_line_feeds else text.replace("\r\n", "\r").split("\r")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path}, line {number}: more than {MAX_LINE_CHARACTERS:,} characters, the limit"
            )
    return [line.lstrip("\ufeff").replace("\r", " ").replace("\n", " ") for line in lines]
