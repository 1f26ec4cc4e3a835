"""Finds people's names without a list of names, and without trusting capitals.

A word is a name when it is neither ordinary language nor medicine, or when it stands where only a name can.
The name then grows over the initials, particles and less certain words beside it.
"""

from collections.abc import Iterator

from clinical_agent.privacy.medicine import is_eponym, is_in_a_drugs_place
from clinical_agent.privacy.passage import Passage, Word
from clinical_agent.privacy.text import Span
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

_ALSO_NAMES = ENGLISH["names"]
_SURE_TITLES = ENGLISH["sure titles"]
_TITLES = _SURE_TITLES | ENGLISH["titles"]
_NAMING = frozenset(("name", "named", "surname", "nee", "alias", "initials"))
_CUES = _TITLES | _NAMING | ENGLISH["roles"]
_AUXILIARIES = ENGLISH["auxiliaries"]
_PATIENT_VERBS = ENGLISH["patient verbs"]
_LEADS = _CUES | _AUXILIARIES | {"is", "for", "give", "start"}
_STRANGE = frozenset((Sort.PROPER, Sort.UNKNOWN))
_UNSURE = frozenset((Sort.GENERAL, Sort.DOUBTFUL, Sort.EPONYM))
_PLAIN = frozenset((Sort.FUNCTION, Sort.NUMBER, Sort.DRUG, Sort.CLINICAL))
# Letters that follow these are part of a term: "vitamin D", "hepatitis B".
_LETTERED = ENGLISH["lettered"]
_LONGEST_GROWTH = 4


def find_people(passage: Passage) -> Iterator[Span]:
    done = -1
    previous = ""
    for index, word in enumerate(passage.words):
        worth_a_look = word.sort not in _PLAIN or previous in _LEADS or word.key in _ALSO_NAMES
        if worth_a_look and index > done and _is_name(passage, index):
            first, done = extent(passage, index, floor=done + 1)
            placed = passage.before(first) in ("at", "in", "from", "near")
            yield Span(passage[first].start, passage[done].end, "PLACE" if placed else "NAME")
        previous = word.key


def extent(passage: Passage, index: int, floor: int = 0) -> tuple[int, int]:
    """The first and the last word of the name that holds this word."""
    first = last = index
    while first > max(floor, index - _LONGEST_GROWTH) and _joins(passage, first - 1, first):
        first -= 1
    while last < index + _LONGEST_GROWTH and _joins(passage, last + 1, last):
        last += 1
    return first, last


def is_in_a_names_place(passage: Passage, index: int) -> bool:
    return _is_titled(passage, index) or _is_announced(passage, index) or _is_subject(passage, index)


def _is_name(passage: Passage, index: int) -> bool:
    word = passage[index]
    if word.sort is Sort.NUMBER or (word.key in _TITLES and word.key not in _ALSO_NAMES):
        return False
    if _is_titled(passage, index):
        return True
    if word.sort is Sort.DRUG:
        # Some brands are first names too, but a drug does not take anything.
        return (
            passage.before(index) in ("can", "should") and passage.after(index) == "take" and word.capitalised
        )
    if word.sort in _PLAIN and word.key not in _ALSO_NAMES:
        return _is_announced(passage, index) and word.capitalised
    if is_eponym(passage, index):
        return False
    if _is_announced(passage, index):
        return True
    if word.sort in _STRANGE:
        return not _has_another_reading(passage, index)
    return _is_subject(passage, index) or _looks_like_a_name(passage, index)


def _has_another_reading(passage: Passage, index: int) -> bool:
    word = passage[index]
    if word.sort is Sort.UNKNOWN and is_in_a_drugs_place(passage, index):
        return True
    acronym = (
        passage.cased and word.written.isupper() and len(word.key) <= (5 if word.sort is Sort.UNKNOWN else 3)
    )
    return acronym and not (
        word.possessive
        or passage.before(index) in ("at", "for", "patient", "pt")
        and len(word.key) > 3
        or _is_subject(passage, index)
    )


def _is_titled(passage: Passage, index: int) -> bool:
    title, word = passage[index - 1], passage[index]
    if title.key not in _TITLES or word.gap.strip(" ") not in ("", ".") or title.possessive:
        return False
    if word.sort is Sort.NUMBER or word.key in _TITLES:
        return False
    # "MS", "MR" and "DR" also stand for a disease and for kinds of tablet, and may end a sentence.
    abbreviation = (
        (passage.cased and title.written.isupper())
        or passage[index - 2].sort is Sort.DRUG
        and title.key in ("mr", "dr")
        and word.sort in _PLAIN
    )
    if word.sort not in _PLAIN:
        return word.sort in _STRANGE or not abbreviation
    if abbreviation:
        return False
    if title.capitalised and word.capitalised and title.key != "miss":
        return word.sort is not Sort.DRUG or title.key in _SURE_TITLES or "." in word.gap
    if passage.after(index) in _PATIENT_VERBS and passage[index - 2].key in _AUXILIARIES:
        return True
    if word.sort is Sort.FUNCTION:
        return title.key in _SURE_TITLES and (word.key in _ALSO_NAMES or len(word.key) == 1)
    return title.key in _SURE_TITLES or word.key in _ALSO_NAMES or (title.key == "mr" and len(word.key) < 3)


def _is_announced(passage: Passage, index: int) -> bool:
    """After "named", "name:" or a role such as "patient" or "daughter"."""
    word, cue = passage[index], passage[index - 1]
    if cue.key == "is" and passage[index - 2].key == "name":
        cue = passage[index - 2]
    if word.gap.strip(" ") not in ("", ":", ",", "=") or word.sort is Sort.NUMBER:
        return False
    if cue.key in _NAMING:
        of_a_drug = any(passage[index - back].key in ("brand", "generic", "drug", "trade") for back in (2, 3))
        return not of_a_drug and (word.sort is not Sort.FUNCTION or word.capitalised or word.key == "will")
    if cue.key not in ENGLISH["roles"] or cue.possessive or word.sort is Sort.FUNCTION:
        return False
    if word.sort in _STRANGE:
        return "," not in word.gap and not (passage.cased and word.written.isupper() and len(word.key) < 5)
    return (
        passage.cased
        and word.capitalised
        and (word.sort in _UNSURE or word.key in _ALSO_NAMES)
        and word.sort is not Sort.EPONYM
    )


def _is_subject(passage: Passage, index: int) -> bool:
    """In "can … take", where the words between are nobody's description."""
    word = passage[index]
    if passage.before(index) not in _AUXILIARIES:
        return False
    if word.sort is Sort.FUNCTION and word.key not in ("will", "may"):
        return False
    if (
        word.sort is Sort.GENERAL
        and word.key.endswith(("s", "ed", "ing", "ly"))
        and word.key not in _ALSO_NAMES
    ):
        return False
    if word.key in ("child", "man", "son", "guy"):
        return False
    last = index
    while last < index + 3 and passage.after(last) and passage.after(last) not in _PATIENT_VERBS:
        last += 1
        if not (_could_be_a_name(passage[last]) or passage[last].key in ENGLISH["particles"]):
            return passage[last].key in ("safely", "still", "also") and passage.after(last) in _PATIENT_VERBS
    return passage.after(last) in _PATIENT_VERBS


def _could_be_a_name(word: Word) -> bool:
    return word.sort not in _PLAIN or word.key in _ALSO_NAMES


def _looks_like_a_name(passage: Passage, index: int) -> bool:
    """For a word that is usually something else: whether its spelling or its neighbour says that it is a name."""
    word, following = passage[index], passage[index + 1]
    if len(word.key) == 1:
        return _opens_initials(passage, index)
    if word.sort is Sort.FUNCTION:
        return word.key in ("will", "may") and word.capitalised and not word.opens_sentence and passage.cased
    listed = word.key in _ALSO_NAMES
    marked = passage.cased and word.capitalised and not word.opens_sentence
    if word.sort is Sort.DOUBTFUL and (marked or word.possessive) and len(word.key) > 2:
        return not is_in_a_drugs_place(passage, index) and (
            word.possessive or following.sort is not Sort.NUMBER
        )
    if listed and word.possessive and word.key not in ("child", "man", "day", "son", "guy", "ward"):
        return True
    alone = not following.follows_closely or following.sort is Sort.FUNCTION
    if (
        alone
        and passage.before(index) == "for"
        and (word.sort is Sort.DOUBTFUL and len(word.key) > 4 or listed and word.sort is Sort.GENERAL)
    ):
        return True
    if (
        alone
        and listed
        and marked
        and word.sort is not Sort.CLINICAL
        or (alone and listed and marked and passage.before(index) == "for")
    ):
        return True
    if not following.follows_closely or word.possessive or not _could_be_a_name(word):
        return False
    if _is_initial(passage, index + 1):
        dotted = passage.view.startswith((".", ","), following.end)
        return dotted and (listed or marked or word.sort is Sort.DOUBTFUL and len(word.key) > 2)
    if (
        following.sort is Sort.FUNCTION
        or not _could_be_a_name(following)
        or following.gap == "-"
        and not marked
    ):
        return False
    if passage.cased and word.capitalised and following.capitalised and (marked or listed):
        return not is_eponym(passage, index + 1)
    both = (word, following)
    if all(each.key in _ALSO_NAMES for each in both):
        return (
            any(each.sort is not Sort.CLINICAL for each in both)
            or passage.before(index) in ENGLISH["roles"]
            or "," in word.gap
        )
    slips = [each.sort is Sort.DOUBTFUL and len(each.key) > 2 for each in both]
    return all(slips) or any(
        slip and other.key in _ALSO_NAMES and other.sort is Sort.GENERAL
        for slip, other in zip(slips, both[::-1], strict=True)
    )


def _opens_initials(passage: Passage, index: int) -> bool:
    """ "J.S." is someone; "p.o." and "b.i.d." are not."""
    letters = passage[index].key
    while (
        len(letters) < 4
        and passage[index + len(letters)].gap == "."
        and len(passage[index + len(letters)].key) == 1
    ):
        letters += passage[index + len(letters)].key
    inside = passage[index].gap == "." and len(passage[index - 1].key) == 1
    known = letters in ENGLISH["clinical"] or letters in ENGLISH["function"]
    return len(letters) > 1 and letters.isalpha() and not inside and not known


def _is_initial(passage: Passage, index: int) -> bool:
    word, following = passage[index], passage[index + 1]
    if len(word.key) != 1 or not word.key.isalpha() or passage[index - 1].key in _LETTERED:
        return False
    if passage.view.startswith("/", word.end) or word.gap == "/" or following.gap == "-":
        return False  # "w/", "s/p", "x-ray"
    if passage[index - 1].sort is Sort.NUMBER and word.key in "mfgl":
        return False
    if following.sort is Sort.NUMBER and following.follows_closely:
        return False  # "K 5.2", "F 72"
    if word.key in "aiw":
        return passage.view.startswith((".", ","), word.end) or (
            word.key != "i" and word.written.isupper() and not word.opens_sentence and passage.cased
        )
    return True


def _joins(passage: Passage, index: int, beside: int) -> bool:
    """Whether the word at `index` belongs to the name that its neighbour is part of."""
    word, left, right = passage[index], passage[min(index, beside)], passage[max(index, beside)]
    after_initial = len(left.key) == 1 and right.gap in (".", ". ")
    if left.possessive or not (right.follows_closely or after_initial):
        return False
    if len(word.key) == 1:
        return _is_initial(passage, index)
    if word.sort in (Sort.NUMBER, Sort.DRUG) or word.key in _CUES and word.key not in _ALSO_NAMES:
        return False
    if after_initial and index > beside and word.sort in _PLAIN:
        # The dot may have ended the sentence: "… John S. What dose?"
        return (
            word.key in _ALSO_NAMES and word.sort is not Sort.FUNCTION and passage[beside - 1].sort in _PLAIN
        )
    if word.key in ENGLISH["particles"] and word.key not in ("af", "ten"):
        return True
    if word.sort in _STRANGE:
        return not (
            word.sort is Sort.UNKNOWN
            and index > beside
            and passage.before(beside) == "give"
            and not passage.names_a_drug
        )
    if word.sort is Sort.FUNCTION:
        return _function_word_joins(passage, index, beside)
    if (
        index > beside
        and passage[index + 1].sort is Sort.NUMBER
        and passage[index + 1].follows_closely
        and word.sort is Sort.CLINICAL
    ):
        return False  # "Okonkwo Cr 2.1"
    if word.key in _ALSO_NAMES:
        # "Okonkwo low potassium"
        describes = (
            word.sort is Sort.CLINICAL
            and index > beside
            and passage.after(index)
            and passage[index + 1].sort in (Sort.CLINICAL, Sort.DRUG)
        )
        return word.capitalised or not describes or passage.after(index) in _PATIENT_VERBS
    if right.gap == "-" or (
        passage.cased and word.capitalised and passage[beside].capitalised and not word.opens_sentence
    ):
        return word.sort is not Sort.CLINICAL or len(word.key) < 5 or right.gap != "-"
    if word.sort is Sort.GENERAL:
        inflected = word.key.endswith(("ed", "ing", "ly", "s"))
        return not inflected and (word.capitalised or not passage[beside].capitalised)
    return word.sort in _UNSURE


def _function_word_joins(passage: Passage, index: int, beside: int) -> bool:
    """ "Will", "May", "Do" and "He" are names too."""
    word = passage[index]
    if word.key not in _ALSO_NAMES and word.key != "an":
        return False
    if passage[max(index, beside)].gap == "-" or (
        passage.cased and word.capitalised and not word.opens_sentence
    ):
        return True
    if index < beside:
        return passage.before(index) in _AUXILIARIES | _CUES | {"for"} and word.key in (
            "will",
            "may",
            "so",
            "do",
        )
    return passage.after(index) in _PATIENT_VERBS and any(
        passage[index - back].key in _AUXILIARIES for back in (2, 3, 4)
    )
