"""The whole text of a cited label, whatever the shape of its file."""

import gzip
import html
import json
import re
from functools import cache

import pypdfium2

from tests.data import outside

BULK = "openfda-bulk.json.gz"


@cache
def _bulk():
    with gzip.open(outside(f"labels/{BULK}")) as file:
        return {label["set_id"]: label for label in json.load(file)["results"]}


def _strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return " ".join(map(_strings, value))
    return str(value)


def label_text(source):
    path = outside(f"labels/{source.file}")
    if source.file == BULK:
        text = _strings(_bulk()[source.set_id])
    elif path.suffix == ".json":
        text = _strings(json.loads(path.read_bytes()))
    elif path.suffix == ".pdf":
        with pypdfium2.PdfDocument(path) as pdf:
            text = " ".join(page.get_textpage().get_text_bounded() for page in pdf)
    else:
        text = path.read_text(encoding="utf-8")
    roots = " ".join(re.findall(r'<(?:setId root|effectiveTime value)="([^"]+)"', text))
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)) + " " + roots


def numbers_in(text):
    return {float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)}
