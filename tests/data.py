"""Finds the outside data that some tests read. None of it is in this repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("TEST_DATA_DIR", Path(__file__).parents[2] / "shared" / "data"))


def outside(relative):
    """The path of an outside file or folder; skips the test where it is absent."""
    if not ROOT.exists():
        pytest.skip("the outside data is absent (set TEST_DATA_DIR)")
    path = ROOT / relative
    if not path.exists():
        unavailable(f"the outside data lacks {relative}")
    return path


def unavailable(reason):
    """Skip for want of a program or data, except where the run must be complete."""
    if os.environ.get("TEST_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)
