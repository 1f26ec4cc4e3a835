"""The site's guideline documents."""

revision = "0002_documents"
down_revision = "0001_records"


def upgrade() -> None:
    pass
