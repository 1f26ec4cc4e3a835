import pytest

from clinical_agent.privacy.masker import Masker
from guidelines.names import bundled_names


@pytest.fixture(scope="session")
def masker():
    return Masker(bundled_names().words)
