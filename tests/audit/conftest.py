import pytest

from tests.audit import logs


@pytest.fixture
def storage(database_url, tmp_path):
    """An empty log, once on each engine."""
    with logs.new_storage(database_url, tmp_path) as storage:
        yield storage


@pytest.fixture
def sqlite_storage(tmp_path):
    with logs.new_storage(f"sqlite:///{tmp_path / 'audit.db'}", tmp_path) as storage:
        yield storage


@pytest.fixture
def log(storage):
    with logs.opened(storage) as log:
        yield log


@pytest.fixture
def sqlite_log(sqlite_storage):
    """For behaviour that no database takes part in."""
    with logs.opened(sqlite_storage) as log:
        yield log
