"""What the two forms of a US drug label share: its sections, its identity and its SPL markup."""

import datetime
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element

from guidelines.documents.document import Block, Document, DocumentError, Kind, Label, Section
from guidelines.documents.plain import tidy
from guidelines.documents.tables import table_block

_DAILYMED = "https://dailymed.nlm.nih.gov/dailymed/lookup.cfm?setid="
_MOST_SPAN = 100


class Part(NamedTuple):
    """A top-level section, by its openFDA field, its LOINC code in SPL and its number in a numbered label."""

    field: str
    loinc: str | None
    number: int | None
    title: str
    kind: Kind


PARTS = (
    Part("boxed_warning", "34066-1", None, "Boxed Warning", "boxed"),
    Part("indications_and_usage", "34067-9", 1, "Indications and Usage", "indications"),
    Part("dosage_and_administration", "34068-7", 2, "Dosage and Administration", "dosing"),
    Part("dosage_forms_and_strengths", "43678-2", 3, "Dosage Forms and Strengths", "other"),
    Part("contraindications", "34070-3", 4, "Contraindications", "contraindications"),
    Part("do_not_use", "50570-1", None, "Do not use", "contraindications"),
    Part("warnings_and_cautions", "43685-7", 5, "Warnings and Precautions", "warnings"),
    Part("warnings", "34071-1", None, "Warnings", "warnings"),
    Part("precautions", "42232-9", None, "Precautions", "warnings"),
    Part("general_precautions", "34072-9", None, "General Precautions", "warnings"),
    Part("ask_doctor", "50569-3", None, "Ask a doctor", "warnings"),
    Part("ask_doctor_or_pharmacist", "50568-5", None, "Ask a doctor or pharmacist", "warnings"),
    Part("when_using", "50567-7", None, "When using", "warnings"),
    Part("stop_use", "50566-9", None, "Stop use", "warnings"),
    Part("adverse_reactions", "34084-4", 6, "Adverse Reactions", "other"),
    Part("drug_interactions", "34073-7", 7, "Drug Interactions", "warnings"),
    Part("use_in_specific_populations", "43684-0", 8, "Use in Specific Populations", "populations"),
    Part("pregnancy", "42228-7", None, "Pregnancy", "populations"),
    Part("nursing_mothers", "34080-2", None, "Nursing Mothers", "populations"),
    Part("pediatric_use", "34081-0", None, "Pediatric Use", "populations"),
    Part("geriatric_use", "34082-8", None, "Geriatric Use", "populations"),
    Part("drug_abuse_and_dependence", "42227-9", 9, "Drug Abuse and Dependence", "other"),
    Part("overdosage", "34088-5", 10, "Overdosage", "other"),
    Part("description", "34089-3", 11, "Description", "other"),
    Part("clinical_pharmacology", "34090-1", 12, "Clinical Pharmacology", "pharmacology"),
    Part("pharmacokinetics", "43682-4", None, "Pharmacokinetics", "pharmacology"),
    Part("microbiology", "49489-8", None, "Microbiology", "other"),
    Part("nonclinical_toxicology", "43680-8", 13, "Nonclinical Toxicology", "other"),
    Part("clinical_studies", "34092-7", 14, "Clinical Studies", "other"),
    Part("how_supplied", "34069-5", 16, "How Supplied", "other"),
    Part("storage_and_handling", "44425-7", None, "Storage and Handling", "other"),
    Part("information_for_patients", "34076-0", 17, "Patient Counseling Information", "other"),
    Part("spl_unclassified_section", "42229-5", None, "Other text", "other"),
)


def label_document(
    *,
    set_id: str,
    version: str,
    effective_time: str,
    generic_name: str,
    brand_names: Iterable[str],
    routes: Iterable[str],
    is_over_the_counter: bool,
    sections: Iterable[Section],
) -> Document:
    generic, set_id = tidy(generic_name).lower(), tidy(set_id).lower()
    brands = tuple(
        {name.lower(): name for name in map(tidy, brand_names) if name.lower() not in generic}.values()
    )
    product = f"{brands[0]} ({generic})" if brands else generic
    title = ", ".join(filter(None, (product, "/".join(dict.fromkeys(tidy(each).lower() for each in routes)))))
    if version and not (version.isdecimal() and len(version) < 10):
        raise DocumentError(f"the version {version[:20]!r} is not a whole number of up to nine digits")
    # A shop's name for a product, such as "Pain Relief", would turn ordinary words into a drug.
    label = Label(set_id, int(version) if version else None, generic, () if is_over_the_counter else brands)
    return Document(
        f"{title}: US label", tuple(sections), _date(effective_time), _DAILYMED + quote(set_id), label
    )


def _date(effective_time: str) -> datetime.date | None:
    try:
        digits = effective_time.replace("-", "")[:8]
        return datetime.date.fromisoformat(digits) if digits else None
    except ValueError:
        raise DocumentError(
            f"the effective time {effective_time[:20]!r} is not a date such as 20260131"
        ) from None


def tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def text_of(element: Element) -> str:
    return tidy("".join(_strings(element)))


def _strings(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        tag, inside = tag_of(child), "".join(_strings(child))
        if tag == "sup":
            # Run into the line, a footnote mark or a power would change the number before it.
            yield f"^{inside.strip()} " if inside.strip()[:1].isalnum() else inside
        elif tag == "footnote":
            yield f" [{inside}] " if inside.strip() else ""
        else:
            yield inside if tag in ("content", "sub", "linkHtml") else f" {inside} "
        yield child.tail or ""


def read_table(table: Element) -> Block:
    """A cell that spans rows or columns is repeated in each, so that every row can be read alone."""
    groups: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for child in table:
        if (tag := tag_of(child)) in groups:
            groups[tag] += child
        elif tag == "tr":
            groups["tbody"].append(child)
    caption = [[text] for child in table if tag_of(child) == "caption" and (text := text_of(child))]
    head, body, foot = (list(_grid(rows)) for rows in groups.values())
    return table_block([*caption, *head, *body, *foot], len(caption) + (len(head) or 1))


def _grid(rows: list[Element]) -> Iterator[list[str]]:
    above: dict[int, tuple[str, int]] = {}
    for row in rows:
        cells = dict(above)
        column = 0
        for cell in row:
            while column in cells:
                column += 1
            text = text_of(cell)
            for offset in range(_span(cell, "colspan")):
                cells[column + offset] = (text, _span(cell, "rowspan"))
        above = {column: (text, left - 1) for column, (text, left) in cells.items() if left > 1}
        texts = [cells[column][0] for column in sorted(cells)]
        if any(texts):
            yield texts[:1] if len(row) == 1 and len(set(texts)) == 1 else texts


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "")[:4]
    return min(max(int(value), 1), _MOST_SPAN) if value.isdecimal() else 1
