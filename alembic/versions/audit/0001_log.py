"""The audit log."""

revision = "0001_log"
down_revision = None


def upgrade() -> None:
    pass
