"""Daily model spending."""

import sqlalchemy as sa
from alembic import op

revision = "0004_spending"
down_revision = "0003_keys"


def upgrade() -> None:
    op.create_table(
        "spending",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("payer", sa.String, primary_key=True),
        sa.Column("nano_usd", sa.BigInteger, nullable=False),
    )
