"""Finds facilities and towns whose names are made of ordinary words, which `people` would let through."""

from collections.abc import Iterator

from clinical_agent.privacy.medicine import is_eponym
from clinical_agent.privacy.passage import Passage, Word
from clinical_agent.privacy.text import Span
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

_FACILITIES = ENGLISH["facilities"]
_PLACE_WORDS = ENGLISH["place words"]
_GENERIC = _FACILITIES | _PLACE_WORDS | ENGLISH["specialties"]
_ANCHORS = _FACILITIES | _PLACE_WORDS
_OPENS_A_NAME = (_PLACE_WORDS | {"general", "memorial", "regional", "university"}) - {"new"}
_ABBREVIATED = frozenset(("st", "mt", "ft", "med", "univ", "gen"))
_SAINTS = frozenset(("st", "saint", "mt", "mount", "fort", "ft"))
_INSTITUTIONS = frozenset(
    ("hospital", "hosp", "clinic", "center", "centre", "infirmary", "general", "memorial")
)
_PREPOSITIONS = frozenset(("at", "in", "from", "to", "near", "visited", "of"))
# With a preposition, these lead to a place: "seen at", "lives in".
_WHEREABOUTS = ENGLISH["whereabouts"]
_NAMED = frozenset((Sort.PROPER, Sort.UNKNOWN))
_AREAS = frozenset(("avenue", "boulevard", "county", "road", "street", "township"))
_LONGEST = 8


def find_places(passage: Passage) -> Iterator[Span]:
    done = -1
    previous = ""
    for index, word in enumerate(passage.words):
        may_start = word.key in _ANCHORS or word.sort in _NAMED or previous in _PREPOSITIONS
        if may_start and index > done and _is_part(passage, index):
            first, last = _extent(passage, index, floor=done + 1)
            if _is_place(passage, first, last):
                done = _with_state(passage, last)
                end = passage[done].end + (2 if passage[done].possessive else 0)
                yield Span(passage[first].start, end, "PLACE")
        if previous in _PREPOSITIONS and passage.cased:
            yield from _capitalised_facility(passage, index + (word.key == "the"))
        if word.key in _AREAS and word.follows_closely and _names_an_area(passage[index - 1]):
            yield Span(passage[index - 1].start, word.end, "PLACE")
        previous = word.key


def _capitalised_facility(passage: Passage, first: int) -> Iterator[Span]:
    """Capitals make a name of the plainest words: "Hospital for Joint Diseases", "First Care Clinic"."""
    words: list[Word] = []
    for index in range(first, first + _LONGEST):
        word = passage[index]
        links = words and word.key in ("of", "for") and passage[index + 1].capitalised
        if not (_adjoins(passage, index) and (word.capitalised or links)) or word.sort is Sort.DRUG:
            break
        words.append(word)
    if len(words) < 2 or not any(word.key in _INSTITUTIONS or word.key == "institute" for word in words):
        return
    # A "Heart Failure Clinic" or a "Dialysis Center" tells of the patient's illness, and of no place.
    of_an_illness = words[-1].key == "clinic" or words[0].key == "dialysis"
    if not of_an_illness or words[0].sort is not Sort.CLINICAL or words[0].key in _PLACE_WORDS | {"first"}:
        yield Span(words[0].start, words[-1].end, "PLACE")


def _names_an_area(word: Word) -> bool:
    if word.sort is Sort.CLINICAL:
        return word.capitalised or word.key in ("main", "high", "orange") or word.key in ENGLISH["names"]
    if word.sort is Sort.NUMBER:
        return word.key.endswith(("st", "nd", "rd", "th"))
    return word.sort not in (Sort.FUNCTION, Sort.DRUG)


def _is_part(passage: Passage, index: int) -> bool:
    word = passage[index]
    if word.sort in (Sort.FUNCTION, Sort.NUMBER, Sort.DRUG):
        return False
    if word.sort is not Sort.CLINICAL or word.key in _GENERIC or word.key in ENGLISH["names"]:
        return len(word.key) > 1
    following = passage.after(index)
    if (
        len(word.key) < 4
        and passage.before(index) == "at"
        and following
        and passage[index + 1].sort in _NAMED
    ):
        return True  # a university's initials
    if word.key in ("mass", "md", "la", "main") or (
        passage.cased and word.capitalised and not word.opens_sentence
    ):
        return following in _ANCHORS or (word.key == "md" and passage[index + 1].sort in _NAMED)
    return False


def _adjoins(passage: Passage, index: int) -> bool:
    word = passage[index]
    return (
        word.follows_closely
        or word.gap in (" & ", "' ")
        or (word.gap in (".", ". ") and passage[index - 1].key in _ABBREVIATED)
    )


def _extent(passage: Passage, index: int, floor: int) -> tuple[int, int]:
    first = last = index
    while first > max(floor, index - _LONGEST) and _adjoins(passage, first) and _is_part(passage, first - 1):
        first -= 1
    while last < index + _LONGEST and _adjoins(passage, last + 1):
        if _is_part(passage, last + 1):
            last += 1
        elif _links(passage, last + 1):
            last += 2
        else:
            break
    while last > first and passage[last].key in ENGLISH["specialties"] and not passage[last].capitalised:
        last -= 1
    return first, last


def _links(passage: Passage, index: int) -> bool:
    """The small word in "University of Leeds" or "Harlow and Women's Hospital"."""
    link, following = passage[index].key, passage[index + 1]
    if link == "of":
        return passage[index - 1].key in _FACILITIES and (
            following.sort in _NAMED or following.key in ENGLISH["regions"]
        )
    return link == "and" and following.key in ("women", "womens", "children", "childrens")


def _is_place(passage: Passage, first: int, last: int) -> bool:
    words = passage.words[first : last + 1]
    if is_eponym(passage, last) and words[-1].key not in _FACILITIES:
        return False
    if first == last:
        return _is_one_word_place(passage, first)
    if words[0].key in _SAINTS and (words[1].sort is not Sort.CLINICAL or words[1].possessive):
        return True
    keys, before = {word.key for word in words}, passage.before(first)
    located = _is_located(passage, first)
    if any(word.sort in _NAMED for word in words):
        return located or not keys.isdisjoint(_ANCHORS) or _with_state(passage, last) > last
    capitalised = passage.cased and all(word.written[0].isupper() for word in words)
    institution = not keys.isdisjoint(_INSTITUTIONS) or words[-1].key == "home"
    if any(map(_is_distinctive, words)):
        if institution:
            return capitalised or before not in ("a", "an")
        return located or (before in _PREPOSITIONS and (capitalised or words[-1].key in _ANCHORS))
    # "the dialysis center" and "a university hospital" are kinds of place; "at City Hospital" is one place.
    if keys <= _PLACE_WORDS:
        return before in _PREPOSITIONS and (capitalised or located or "city" in keys)
    if words[0].key not in _OPENS_A_NAME or keys.isdisjoint(_FACILITIES):
        return False
    return capitalised or (before in _PREPOSITIONS and institution) or located


def _is_one_word_place(passage: Passage, index: int) -> bool:
    word, before = passage[index], passage.before(index)
    short_name = word.key in ("memorial", "general") or (
        word.key in ENGLISH["names"] and word.sort is Sort.GENERAL
    )
    if short_name and before == "at" and _is_located(passage, index):
        return True
    if not _is_distinctive(word) or word.key in ENGLISH["regions"]:
        return False
    if word.sort in _NAMED:
        return _is_located(passage, index) or _with_state(passage, index) > index
    if passage.is_marked(index) and before in ("at", "from"):
        return True
    acronym = word.sort is Sort.DOUBTFUL and len(word.key) < 4
    is_home = passage[index - 2].key.startswith(("liv", "resid")) and not word.inflected
    return _is_located(passage, index) and (acronym or is_home or word.capitalised)


def _is_located(passage: Passage, index: int) -> bool:
    if passage.before(index) == "the" and passage[index].key in _OPENS_A_NAME:
        index -= 1
    before = passage.before(index)
    return before == "visited" or (
        before in _PREPOSITIONS and before != "of" and passage[index - 2].key in _WHEREABOUTS
    )


def _is_distinctive(word: Word) -> bool:
    return word.key not in _GENERIC and (
        word.sort is not Sort.CLINICAL or word.key in ("mass", "la", "green")
    )


def _with_state(passage: Passage, last: int) -> int:
    """A state alone identifies nobody, but after a town it is part of the address."""
    state, following = passage[last + 1], passage[last + 2]
    if state.gap != ", ":
        return last
    if (state.key, following.gap, following.key) == ("d", ".", "c"):
        return last + 2
    if state.key in ENGLISH["regions"]:
        return last + 1
    # "in", "or" and "ok" are states too.
    coded = state.key in ENGLISH["state codes"] and (
        state.written.isupper() or state.sort is not Sort.FUNCTION
    )
    ends = (
        not following.follows_closely
        or following.sort is Sort.FUNCTION
        or (len(following.key) == 5 and following.key.isdecimal())
    )
    return last + 1 if coded and ends else last
