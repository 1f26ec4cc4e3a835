"""Bytes into text, and text without the characters that print nothing."""

import json
import re
import unicodedata

from guidelines.documents.document import DocumentError

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff-\ufeff\ufffc\ufffe]"
)


def decode(data: bytes) -> str:
    """Unicode only: a guess at a code page can turn µg into something else."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DocumentError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    if "\x00" in text:
        raise DocumentError("this is a binary file, not text")
    if text.startswith("{\\rtf"):
        raise DocumentError("this is rich text (RTF); save it as plain text or as a PDF")
    return text


def tidy(text: str) -> str:
    """On one line, with single spaces."""
    return unicodedata.normalize("NFC", " ".join(_UNPRINTABLE.sub("", text).split()))
