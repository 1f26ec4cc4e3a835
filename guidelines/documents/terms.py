"""The terms by which text is indexed: stems of English words, numbers, and pairs of Korean syllables.

Pairs let a Korean word be found under any particle with no analyser of Korean. A passage's terms keep their
order, so a phrase is a substring of them. The markers mix digits with letters, which no term of a text does.
"""

import re
import unicodedata
from functools import lru_cache

import Stemmer  # type: ignore[import-not-found]

from guidelines.phrases import is_korean

SITE = "0site"
BODY = "0body"
IN_HEADING = "1"

WORD = re.compile(r"[a-z]+|[0-9]+|[가-힣]+")
_GRAMMAR = re.compile("an?|and|are|as|at|be|by|for|from|in|is|it|of|on|or|s|that|the|to|was|were|with")
_LONGEST_TERM = 40


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def terms_of(text: str) -> str:
    return " ".join(filter(None, map(_term, WORD.findall(fold(text)))))


@lru_cache(maxsize=100_000)
def _term(word: str) -> str:
    if is_korean(word):
        return " ".join(word[start : start + 2] for start in range(max(len(word) - 1, 1)))
    if _GRAMMAR.fullmatch(word):
        return ""
    # British spellings: haemodialysis, oedema.
    american = re.sub(r"ae|^oe|(?<=rrh)oe", "e", word) if len(word) > 5 else word
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(american[:_LONGEST_TERM]))
