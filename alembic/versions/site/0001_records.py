"""Imported patient records."""

revision = "0001_records"
down_revision = None


def upgrade() -> None:
    pass
