"""Tokens already seen from an EHR."""

revision = "0006_hooks"
down_revision = "0005_sessions"


def upgrade() -> None:
    pass
