"""Daily model spending."""

revision = "0004_spending"
down_revision = "0003_keys"


def upgrade() -> None:
    pass
