"""Finds people's names without a list of names, and without trusting capitals.

A word is a name when it is neither ordinary language nor medicine, or when it stands where only a name can.
The name then grows over the initials, particles and less certain words beside it.
"""

from collections.abc import Iterator

from clinical_agent.privacy.medicine import (
    is_an_unlisted_drug,
    is_eponym,
    is_in_a_drugs_place,
    owns_something,
)
from clinical_agent.privacy.passage import Passage, Word
from clinical_agent.privacy.text import Regex, Span
from clinical_agent.privacy.vocabulary import ENGLISH, Sort

_ALSO_NAMES = ENGLISH["names"]
_SURE_TITLES = ENGLISH["sure titles"]
_TITLES = _SURE_TITLES | ENGLISH["titles"]
_NAMING = frozenset(("name", "named", "surname", "nee", "alias", "initials"))
_CUES = _TITLES | _NAMING | ENGLISH["roles"]
_AUXILIARIES = ENGLISH["auxiliaries"]
_PATIENT_VERBS = ENGLISH["patient verbs"]
_LEADS = _CUES | _AUXILIARIES | {"is"}
_STRANGE = frozenset((Sort.PROPER, Sort.UNKNOWN))
_PLAIN = frozenset((Sort.FUNCTION, Sort.NUMBER, Sort.DRUG, Sort.CLINICAL))
_SEXES = frozenset(("male", "female", "man", "woman", "boy", "girl", "child", "patient", "m", "f"))
# What follows a patient's name: an age, or something that only a person does.
_SAID_OF_A_PATIENT = Regex(
    r"[ ,(]{1,3}(?:an? )?\d\d ?(?:[mf]\b|-?y)|, \d\d,"
    r"| (?:takes|needs|weighs|wants|has|had|is (?:on|taking|an? \d|\d\d(?![\d.]| ?[a-z%]))"
    r"|(?:ok|okay|safe) (?:on|to)|was (?:seen|admitted|discharged|diagnosed|referred)|presents|presented)\b"
)
_LONGEST_GROWTH = 4


def find_people(passage: Passage) -> Iterator[Span]:
    done = -1
    previous = ""
    for index, word in enumerate(passage.words):
        worth_a_look = word.sort not in _PLAIN or previous in _LEADS or word.key in _ALSO_NAMES
        dotted = word.key in ("a", "i") and passage[index + 1].gap == "."
        if (worth_a_look or dotted) and index > done and _is_name(passage, index):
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
    if word.sort is Sort.NUMBER or word.key in _TITLES:
        return False
    if _is_titled(passage, index):
        return True
    if word.sort is Sort.DRUG:
        # Some brands are first names too, but a drug does not take anything.
        return (
            passage.before(index) in ("can", "should") and passage.after(index) == "take" and word.capitalised
        )
    if len(word.key) == 1 and _opens_initials(passage, index):
        return True
    if not _could_be_a_name(word):
        return word.capitalised and _is_announced(passage, index)
    if is_eponym(passage, index):
        return False
    if _is_announced(passage, index) or _is_subject(passage, index):
        return not is_in_a_drugs_place(passage, index) or passage.before(index) in _CUES
    if word.sort in _STRANGE:
        return not (is_an_unlisted_drug(passage, index) or _is_acronym(passage, index))
    if len(word.key) == 1:
        return False
    if word.sort is Sort.FUNCTION:
        initialled = _is_initial(passage, index + 1) and passage.view.startswith(".,", passage[index + 1].end)
        return word.key in ("will", "may") and (initialled or passage.is_marked(index))
    return _is_name_alone(passage, index) or _opens_a_full_name(passage, index)


def _could_be_a_name(word: Word) -> bool:
    return word.sort not in _PLAIN or (word.key in _ALSO_NAMES and word.sort is not Sort.DRUG)


def _is_likely(word: Word) -> bool:
    """Among the words that are usually something else, those that need only a little to make them a name."""
    if word.sort is Sort.DOUBTFUL:
        return len(word.key) > 2 or word.key in _ALSO_NAMES
    return word.key in _ALSO_NAMES and word.sort is not Sort.FUNCTION and word.key not in ENGLISH["people"]


def _is_acronym(passage: Passage, index: int) -> bool:
    word = passage[index]
    capitals = sum(map(str.isupper, word.written))
    if passage.shouted or capitals < 2 or len(word.key) - capitals > 2 or word.possessive:
        return False
    if passage.before(index) in ("at", "for") or _SAID_OF_A_PATIENT.match(passage.view, word.end):
        return len(word.key) < 4 and word.sort is Sort.UNKNOWN
    if _is_a_trial(passage, index):
        return True
    if word.sort is Sort.PROPER:
        return len(word.key) < 4 and passage[index + 1].sort not in _STRANGE
    return len(word.key) < 6


def _is_a_trial(passage: Passage, index: int) -> bool:
    """Trials are named in capitals. So are surnames, but with a first name or a role beside them."""
    previous, following = passage[index - 1], passage[index + 1]
    if following.gap == "-" and following.sort is Sort.CLINICAL and following.written.isupper():
        return len(following.key) > 1 and following.key not in _ALSO_NAMES  # "FIDELIO-DKD"
    alone = previous.key not in _LEADS and not any(
        other.sort in _STRANGE and (other.capitalised or joint.follows_closely)
        for other, joint in ((previous, passage[index]), (following, following))
    )
    return alone and not passage.keys.isdisjoint(("trial", "trials", "study", "studies"))


# Where a name belongs


def _is_titled(passage: Passage, index: int) -> bool:
    title, word = passage[index - 1], passage[index]
    if title.key not in _TITLES or title.possessive or word.gap.strip(" ") not in ("", "."):
        return False
    if word.sort is Sort.NUMBER or word.key in _TITLES or (title.key, word.key) == ("ms", "contin"):
        return False
    # "MS", "MR" and "DR" also stand for a disease and for kinds of tablet.
    abbreviation = title.written.isupper() and not passage.shouted
    if word.sort not in _PLAIN:
        return word.sort in _STRANGE or not abbreviation
    if abbreviation or (passage[index - 2].sort is Sort.DRUG and title.follows_closely):
        return False
    sure = title.key in _SURE_TITLES
    if title.capitalised and (word.capitalised or (len(word.key) == 1 and word.written in "AEOU")):
        return word.sort is not Sort.DRUG or sure or "." in word.gap
    if passage.after(index) in _PATIENT_VERBS and passage[index - 2].key in _AUXILIARIES:
        return True
    if word.sort is Sort.FUNCTION:
        return (sure or title.key == "mr") and word.key in _ALSO_NAMES
    return sure or word.key in _ALSO_NAMES or (title.key == "mr" and len(word.key) < 3)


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
        return "," not in word.gap and not _is_acronym(passage, index)
    if word.sort is Sort.DOUBTFUL and len(word.key) == 2 and cue.key in ("pt", "patient"):
        return word.written.isupper() and not passage.shouted  # initials
    if word.capitalised:
        return passage.cased and _could_be_a_name(word) and word.sort is not Sort.EPONYM
    return _is_likely(word) and word.follows_closely and word.sort is Sort.GENERAL


def _is_subject(passage: Passage, index: int) -> bool:
    """In "can … take", where the words between are nobody's description."""
    word = passage[index]
    if passage.before(index) not in _AUXILIARIES or word.key in ENGLISH["people"]:
        return False
    if word.sort is Sort.FUNCTION and word.key not in ("will", "may"):
        return False
    if word.sort is Sort.GENERAL and word.inflected and word.key not in _ALSO_NAMES:
        return False
    for last in range(index, index + 4):
        after = passage.after(last)
        if after in ("safely", "still", "also"):
            return passage.after(last + 1) in _PATIENT_VERBS
        if not after or after in _PATIENT_VERBS:
            return bool(after)
        if not (_could_be_a_name(passage[last + 1]) or after in ENGLISH["particles"]):
            break
    return False


# Words that are usually something else


def _is_name_alone(passage: Passage, index: int) -> bool:
    word, following = passage[index], passage[index + 1]
    if owns_something(passage, index) and word.sort is not Sort.CLINICAL:
        # "Parkinson's creatinine" and "Purity's metformin", but not "the farmer's metformin".
        described = passage.before(index) in ("a", "the", "this", "my", "our", "his", "her")
        drug = following.sort is Sort.DRUG and word.sort is not Sort.EPONYM
        if not described and (drug or following.key in ENGLISH["measures"]):
            return True
    if word.sort is Sort.EPONYM and passage.after(index) in ("takes", "weighs"):
        return True
    if word.sort is Sort.GUESSED:
        return word.possessive or passage.after(index) in ("takes", "weighs", "take")
    if word.sort is Sort.GENERAL and _is_in_apposition(passage, index):
        return _is_likely(word) or passage.is_marked(index)
    if not _is_likely(word) or is_in_a_drugs_place(passage, index):
        return False
    if word.possessive:
        return word.key != "day"
    if word.capitalised and _is_signed(passage, index):
        return True
    # Shorthand such as "Na", and plain words such as "low", need more than the others do.
    everyday = word.sort is Sort.CLINICAL
    opens = word.opens_sentence or ";" in word.gap or passage.before(index) == "is"
    if opens and _SAID_OF_A_PATIENT.match(passage.view, word.end):
        return not everyday or len(word.key) > 3
    if word.sort is Sort.DOUBTFUL and passage.is_marked(index):
        return following.sort is not Sort.NUMBER
    if following.follows_closely and following.sort is not Sort.FUNCTION:
        return False
    if passage.before(index) == "for":
        return passage.is_marked(index) or (not everyday and len(word.key) > 3)
    return passage.is_marked(index) and not everyday


def _is_in_apposition(passage: Passage, index: int) -> bool:
    """As in "a woman, Destiny, with …"."""
    described = passage[index - 1].key in _SEXES or passage[index - 1].key == "old"
    return described and passage[index].gap == passage[index + 1].gap == ", "


def _is_signed(passage: Passage, index: int) -> bool:
    """With an initial before it or a degree after it: "A. Stone", "Rich, MD"."""
    following = passage[index + 1]
    if following.gap == ", " and following.written in ("MD", "DO", "RN", "NP", "PharmD", "PhD"):
        return True
    initial = passage[index - 1].written.isupper() and _is_initial(passage, index - 1)
    return initial and passage[index].gap in (".", ". ") and passage[index - 2].sort is not Sort.NUMBER


def _opens_a_full_name(passage: Passage, index: int) -> bool:
    word, following = passage[index], passage[index + 1]
    if word.possessive or not following.follows_closely:
        return False
    marked = passage.is_marked(index)
    if _is_initial(passage, index + 1):
        closed = passage.view.startswith(".,", following.end) and word.sort is not Sort.CLINICAL
        capitals = marked and _is_likely(word) and following.written.isupper()
        return (
            closed
            or capitals
            or (passage.view.startswith((".", ","), following.end) and (marked or _is_likely(word)))
        )
    if following.sort is Sort.FUNCTION or not _could_be_a_name(following) or is_eponym(passage, index + 1):
        return False
    if word.capitalised and following.capitalised and passage.cased and (marked or _is_likely(word)):
        return True
    if following.gap == "-":
        return False
    if _is_set_apart(passage, index):
        return _is_likely(word) or _is_likely(following) or not (word.inflected or following.inflected)
    everyday = (word.sort is Sort.CLINICAL) + (following.sort is Sort.CLINICAL)
    slip = Sort.DOUBTFUL in (word.sort, following.sort)
    return _is_likely(word) and _is_likely(following) and everyday < (1 if slip else 2)


def _is_set_apart(passage: Passage, index: int) -> bool:
    """Two words that stand as a patient's name does: "65M, … …, on" or "… … 65M"."""
    previous = passage[index - 1]
    if previous.key in _SEXES and passage[index].gap == ", " and not passage.after(index + 1):
        return True
    opens = passage[index].opens_sentence or previous.key in ENGLISH["roles"]
    last = index + 2 if passage[index + 2].gap == "-" else index + 1
    return opens and _SAID_OF_A_PATIENT.match(passage.view, passage[last].end) is not None


def _opens_initials(passage: Passage, index: int) -> bool:
    """Dotted letters are someone's initials, unless they spell shorthand such as "p.o." or "b.i.d."."""
    if passage[index].gap == "." and len(passage[index - 1].key) == 1:
        return False
    letters = passage[index].key
    for word in passage.words[index + 1 : index + 4]:
        if word.gap != "." or len(word.key) != 1:
            break
        letters += word.key
    known = letters in ENGLISH["clinical"] or letters in ENGLISH["function"]
    return len(letters) > 1 and letters.isalpha() and not known


def _is_initial(passage: Passage, index: int) -> bool:
    word, previous, following = passage[index], passage[index - 1], passage[index + 1]
    if len(word.key) != 1 or not word.key.isalpha() or previous.key in ENGLISH["lettered"]:
        return False
    if passage.view.startswith(("/", "-"), word.end) or word.gap == "/":
        return False  # "w/", "s/p", "x-ray"
    if previous.sort is Sort.NUMBER and word.key in "mfgl":
        return False  # "65 M"
    if following.sort is Sort.NUMBER and following.follows_closely and word.key in "kmfxqt":
        return False  # "K 5.2", "F 72"
    if word.key in "aiw" and not passage.view.startswith((".", ","), word.end):
        return word.key != "i" and word.written.isupper() and passage.cased and not word.opens_sentence
    return True


# Growing a name


def _joins(passage: Passage, index: int, beside: int) -> bool:
    """Whether the word at `index` belongs to the name that its neighbour is part of."""
    word, left, right = passage[index], passage[min(index, beside)], passage[max(index, beside)]
    after_initial = len(left.key) == 1 and right.gap in (".", ". ")
    if right.gap == ", " and left.opens_sentence and passage.after(max(index, beside)) in ("", "dob", "mrn"):
        # A heading such as "Okonkwo, Grace: …"
        usable = word.sort is not Sort.FUNCTION and _could_be_a_name(word)
        return usable and not _is_humbler(word, passage[beside])
    if left.possessive or not (right.follows_closely or after_initial):
        return False
    if len(word.key) == 1:
        return _is_initial(passage, index)
    if word.sort in (Sort.NUMBER, Sort.DRUG) or word.key in _TITLES:
        return False
    if word.sort in _STRANGE or word.key in ENGLISH["particles"]:
        return True
    if word.sort is Sort.FUNCTION:
        # The dot after an initial may have ended the sentence: "… John S. Will he need it?"
        return not after_initial and word.key in _ALSO_NAMES and _function_word_joins(passage, index, beside)
    if word.sort is Sort.GUESSED:
        # "give Okonkwo zorblaxin"
        given = index > beside and any(passage[index - back].key in ENGLISH["giving"] for back in (2, 3))
        return not (given or is_in_a_drugs_place(passage, index))
    if word.sort is Sort.CLINICAL:
        return _clinical_word_joins(passage, index, beside)
    if word.sort is Sort.GENERAL and word.key not in _ALSO_NAMES and right.gap != "-":
        return passage.is_marked(index) or not (word.inflected or _is_humbler(word, passage[beside]))
    return True


def _is_humbler(word: Word, name: Word) -> bool:
    """Someone who gives one part of a name its capital gives the other one too."""
    return name.capitalised and not word.capitalised


def _clinical_word_joins(passage: Passage, index: int, beside: int) -> bool:
    word, following = passage[index], passage[index + 1]
    leads_on = index > beside and following.follows_closely
    if leads_on and following.sort is Sort.NUMBER and not _SAID_OF_A_PATIENT.match(passage.view, word.end):
        return False  # "Okonkwo Na 131"
    if word.key in _ALSO_NAMES:
        verb = following.key.removesuffix("s") in _PATIENT_VERBS
        describes = (
            leads_on and following.sort in (Sort.CLINICAL, Sort.DRUG) and not verb
        )  # "Okonkwo low potassium"
        return word.capitalised or not describes
    if passage[max(index, beside)].gap == "-":
        return len(word.key) < 5
    if word.key in _CUES and index < beside:
        return False
    if passage.is_marked(index) and passage[beside].capitalised:
        return True
    # The second of two words between commas, after the patient's sex.
    return (
        index > beside
        and passage[beside].gap == ", "
        and _is_set_apart(passage, beside)
        and following.gap == ", "
    )


def _function_word_joins(passage: Passage, index: int, beside: int) -> bool:
    """Will, May, Do, An and He are names too."""
    word = passage[index]
    if passage[max(index, beside)].gap == "-" or passage.is_marked(index):
        return True
    if index < beside:
        if word.key == "an":
            return passage[beside].key[0] not in "aeiouh" and not passage[beside].written.isupper()
        return passage.before(index) in _LEADS | {"for"} and word.key in ("will", "may", "so", "do")
    asked = any(passage[index - back].key in _AUXILIARIES for back in (2, 3, 4))
    aged = (
        passage[index + 1].sort is Sort.NUMBER
        and _SAID_OF_A_PATIENT.match(passage.view, word.end) is not None
    )
    return not passage.after(index) or aged or (asked and passage.after(index) in _PATIENT_VERBS)
