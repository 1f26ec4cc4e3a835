"""Reads a label in Structured Product Labeling XML, as DailyMed gives it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from guidelines.documents.document import Block, Contents, DocumentError, Kind, Progress, Section
from guidelines.documents.labels import PARTS, label_document, read_table, tag_of, text_of
from guidelines.documents.plain import tidy

_PARTS = {part.loinc: part for part in PARTS}
# Product data, the carton, the list of recent changes and leaflets written for patients.
_LEFT_OUT = frozenset({"48780-1", "51945-4", "43683-2", "42231-1", "42230-3", "59845-8"})
_OVER_THE_COUNTER = "34390-5"


def read(data: bytes, name: str, progress: Progress) -> Contents:
    try:
        root = fromstring(data.lstrip())
    except (ParseError, LookupError, ValueError) as error:
        cause = (
            "it declares entities, which SPL never does" if isinstance(error, DefusedXmlException) else error
        )
        raise DocumentError(f"unreadable XML: {cause}") from None
    set_id = _attribute(root, "setId", "root")
    if tag_of(root) != "document" or not set_id:
        raise DocumentError("not an SPL label: there is no <document> with a <setId>")
    generic = root.find(".//{*}genericMedicine/{*}name")
    if generic is None or not text_of(generic):
        raise DocumentError("the label names no drug: there is no <genericMedicine>")
    try:
        sections = [
            each
            for top in root.iterfind(".//{*}structuredBody/{*}component/{*}section")
            for each in _part(top)
        ]
    except RecursionError:
        raise DocumentError("the XML is nested too deeply") from None
    document = label_document(
        set_id=set_id,
        version=_attribute(root, "versionNumber", "value"),
        effective_time=_attribute(root, "effectiveTime", "value"),
        generic_name=text_of(generic),
        brand_names=map(text_of, root.iterfind(".//{*}manufacturedProduct/{*}name")),
        routes=[route.get("displayName", "") for route in root.iterfind(".//{*}routeCode")],
        is_over_the_counter=_attribute(root, "code", "code") == _OVER_THE_COUNTER,
        sections=sections,
    )
    return Contents((document,))


def _attribute(parent: Element, tag: str, name: str) -> str:
    child = parent.find(f"{{*}}{tag}")
    return "" if child is None else child.get(name, "").strip()


def _part(section: Element) -> Iterator[Section]:
    code = _attribute(section, "code", "code")
    if code not in _LEFT_OUT:
        part = _PARTS.get(code)
        title = part.title if part and part.kind == "boxed" else _title(section)
        yield from _sections(
            section, title or (part.title if part else "Other text"), part.kind if part else "other"
        )


def _title(section: Element) -> str:
    title = section.find("{*}title")
    return "" if title is None else text_of(title)


def _sections(section: Element, heading: str, kind: Kind) -> Iterator[Section]:
    texts = (*section.iterfind("{*}text"), *section.iterfind("{*}excerpt/{*}highlight/{*}text"))
    if blocks := tuple(block for text in texts for block in _blocks(text) if block.text):
        yield Section(heading, blocks, kind)
    for child in section.iterfind("{*}component/{*}section"):
        title = _title(child)
        yield from _sections(
            child, title if title[:1].isdigit() else " > ".join(filter(None, (heading, title))), kind
        )


def _blocks(text: Element) -> Iterator[Block]:
    yield Block(tidy(text.text or ""))
    for child in text:
        if tag_of(child) == "table":
            yield read_table(child)
        elif tag_of(child) == "list":
            yield from (Block(text_of(item)) for item in child)
        else:
            yield Block(text_of(child))
        yield Block(tidy(child.tail or ""))
