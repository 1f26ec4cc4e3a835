import pytest

from guidelines.documents.index import PassageIndex
from guidelines.names import bundled_names


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def index(site_engine):
    return PassageIndex(site_engine, bundled_names())
