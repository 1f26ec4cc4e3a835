"""Cases are written with «» around each identifier."""

import re
from pathlib import Path


def cases(name):
    lines = (Path(__file__).parent / name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def assert_masks_what_is_marked(session, marked):
    """Exactly the marked parts go. Neighbouring identifiers may share a placeholder or have one each."""
    masked = session.mask(re.sub("[«»]", "", marked))
    found = re.sub(r"\[[A-Z_]+_\d+\]|90\+", "█", masked)
    assert _joined(found) == _joined(re.sub("«.*?»", "█", marked))


def _joined(text):
    return re.sub(r"█(?:[ ,.]*█)*\.?", "█", text)
