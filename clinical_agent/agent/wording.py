"""Looks up the answer's sentences, which are data in messages/."""

import tomllib
from functools import cache
from pathlib import Path

from guidelines.indications import korean_name
from guidelines.vocabulary import Language


class Wording:
    def __init__(self, language: Language) -> None:
        self.language = language
        path = Path(__file__).parent / "messages" / f"{language}.toml"
        self._messages: dict[str, dict[str, str]] = tomllib.loads(path.read_text(encoding="utf-8"))

    def say(self, group: str, key: str, /, **details: object) -> str:
        shown = {name: f"{value:g}" if isinstance(value, float) else value for name, value in details.items()}
        return self._messages[group][key].format_map(shown)

    def term(self, name: str) -> str:
        return self._messages["term"].get(name, name)

    def indication(self, name: str) -> str:
        return korean_name(name) if self.language == "ko" else name

    def either(self, english: str | None, korean: str | None) -> str:
        """A rule's own text. A site's rule may have no Korean."""
        return (korean if self.language == "ko" and korean else english) or ""


@cache
def wording(language: Language) -> Wording:
    return Wording(language)
