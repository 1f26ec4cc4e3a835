"""Rebuilds `words/labels.txt` from US drug labels, which are in the public domain.

python -m clinical_agent.privacy.derive_words OPENFDA.json.gz > clinical_agent/privacy/words/labels.txt
"""

import gzip
import json
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path

from clinical_agent.privacy.dictionary import Dictionary

_ADDRESS = re.compile(r"\S*(?:www\.|://|@|\.com|\.gov|\.org)\S*")
_LOWER_CASE = re.compile(r"(?<![\w'’])[a-z]{3,}(?!\w)")
# These sections name authors, makers and towns.
_SKIPPED = re.compile("references|package_label|openfda|_table$")
_FREQUENT = 12  # labels


def derive(labels_path: Path) -> str:
    """Only words that labels write in lower case count, which leaves out people and places."""
    with gzip.open(labels_path, "rt", encoding="utf-8") as file:
        labels = json.load(file)["results"]
    counts: Counter[str] = Counter()
    products: set[str] = set()
    for label in labels:
        sections = (
            part for key, part in label.items() if isinstance(part, list) and not _SKIPPED.search(key)
        )
        text = " ".join(word for section in sections for word in {*" ".join(section).split()})
        counts.update({*_LOWER_CASE.findall(_ADDRESS.sub(" ", text))})
        for field in ("brand_name", "generic_name"):
            products.update(_LOWER_CASE.findall(" ".join(label.get("openfda", {}).get(field, ())).lower()))
    dictionary = Dictionary()
    known = {word for word in {*counts, *products} if dictionary.has_common(word)}
    names = {word for word in {*counts, *products} - known if dictionary.has_proper(word)}
    products = {word for word in products - known - names if len(word) > 4}
    # Short strings that no dictionary knows are mostly pieces of broken words, and often someone's name.
    usable = {word for word in counts.keys() - names - products if word in known or len(word) > 4}
    lists = {
        "products": products,
        "frequent": {word for word in usable if counts[word] >= _FREQUENT},
        "seen": {word for word in usable if _FREQUENT > counts[word] >= (1 if len(word) > 7 else 2)},
    }
    heading = f"# Derived by derive_words.py from {len(labels):,} openFDA drug labels (public domain).\n"
    return heading + "".join(
        f"\n[{name}]\n{textwrap.fill(' '.join(sorted(words)), 120)}\n" for name, words in lists.items()
    )


if __name__ == "__main__":
    sys.stdout.write(derive(Path(sys.argv[1])))
