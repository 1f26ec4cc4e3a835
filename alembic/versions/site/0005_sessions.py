"""Browser sessions."""

revision = "0005_sessions"
down_revision = "0004_spending"


def upgrade() -> None:
    pass
