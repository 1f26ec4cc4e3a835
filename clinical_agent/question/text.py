"""The one form in which the readers see a question."""

import re
import unicodedata

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff"
_PLAIN = str.maketrans(
    {**dict.fromkeys("‘’′`", "'"), **dict.fromkeys("“”″", '"'), **dict.fromkeys("‐‑–—−", "-")}
    | {"≤": "<=", "≥": ">=", "→": "->", "⇒": "->", "×": "x", "μ": "u", "。": ".", "İ": "i"}
    | dict.fromkeys(_INVISIBLE, "")
)
_BLANKS = re.compile(r"\s{2,}|[^\S ]")

NUMBER_WORDS = {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}


def plain(text: str) -> str:
    """Lower case with ASCII punctuation, and one space or one line break between words."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return _BLANKS.sub(lambda blank: "\n" if "\n" in blank[0] else " ", text).lower().strip()


def ends_with(pattern: re.Pattern[str], text: str, end: int, reach: int = 48) -> re.Match[str] | None:
    """Looks for a `$`-anchored pattern just before `end`. The fixed reach keeps reading linear."""
    return pattern.search(text, max(end - reach, 0), end)
