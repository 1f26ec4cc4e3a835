"""Browser sessions."""

import sqlalchemy as sa
from alembic import op

revision = "0005_sessions"
down_revision = "0004_spending"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("roles", sa.String, nullable=False),
        sa.Column("key_id", sa.String, sa.ForeignKey("api_keys.id")),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False, index=True),
    )
