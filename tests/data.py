"""Finds the outside data that some tests read. None of it is in this repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("TEST_DATA_DIR", Path(__file__).parents[2] / "shared" / "data"))


def outside(relative):
    """The path of an outside file or folder; skips the test where it is absent."""
    path = ROOT / relative
    if not path.exists():
        # A clone alone has no outside data. A folder that has only part of it is a fault.
        give_up = unavailable if ROOT.exists() else pytest.skip
        give_up(f"outside data not found: {relative} (set TEST_DATA_DIR)")
    return path


def unavailable(reason):
    """Skip for want of a program or data, except where the run must be complete."""
    if os.environ.get("TEST_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)
