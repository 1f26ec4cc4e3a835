"""API keys."""

revision = "0003_keys"
down_revision = "0002_documents"


def upgrade() -> None:
    pass
