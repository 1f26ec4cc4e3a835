"""Tokens already seen from an EHR."""

import sqlalchemy as sa
from alembic import op

revision = "0006_hooks"
down_revision = "0005_sessions"


def upgrade() -> None:
    op.create_table(
        "hook_tokens",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("expires", sa.BigInteger, nullable=False, index=True),
    )
