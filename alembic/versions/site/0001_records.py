"""Imported patient records."""

import sqlalchemy as sa
from alembic import op

revision = "0001_records"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "record_subjects",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("known_from", sa.Text, primary_key=True),
        sa.Column("patient_id", sa.Text),
        sa.Column("sex", sa.Text),
        sa.Column("birth_date", sa.Text),
        sa.Column("details", sa.Text, nullable=False),
        sa.Column("search", sa.Text, nullable=False),
    )
    _index("record_subjects", "patient", ["patient_id"])

    op.create_table(
        "record_numbers",
        sa.Column("number", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("known_from", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )
    _index("record_numbers", "subject", ["subject"])

    op.create_table(
        "record_results",
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("test", sa.Text, primary_key=True),
        sa.Column("at", sa.BigInteger, primary_key=True),
        sa.Column("entry", sa.Text, primary_key=True),
        sa.Column("standing", sa.SmallInteger, primary_key=True),
        sa.Column("value", sa.Double),
        sa.Column("comparator", sa.Text),
        sa.Column("flaw", sa.Text),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("origin", sa.Text),
        sa.Column("specimen", sa.Text),
        sa.Column("undated", sa.Boolean),
        sqlite_with_rowid=False,
    )
    _index("record_results", "origin", ["origin"], "origin IS NOT NULL")
    _index("record_results", "specimen", ["specimen"], "specimen IS NOT NULL")
    _index("record_results", "revised", ["subject", "test", "at"], "origin IS NULL AND standing <> 1")

    op.create_table(
        "record_facts",
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("starts", sa.BigInteger, nullable=False),
        sa.Column("ends", sa.BigInteger, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("dosage", sa.Text, nullable=False),
        sa.Column("drug", sa.Text),
    )
    _index("record_facts", "origin", ["origin"])
    _index("record_facts", "span", ["subject", "ends", "starts"])
    _index("record_facts", "sessions", ["subject", "ends"], "kind = 'dialysis_procedure'")

    op.create_table(
        "record_notes",
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("about", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger),
        sa.Column("excludes", sa.Boolean, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("ingredient", sa.Text),
    )
    _index("record_notes", "origin", ["origin"])
    _index("record_notes", "about", ["about"])

    op.create_table(
        "record_versions",
        sa.Column("origin", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("updated", sa.BigInteger),
        sa.Column("number", sa.BigInteger),
        sa.Column("standing", sa.SmallInteger, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )


def _index(table: str, name: str, columns: list[str], where: str = "") -> None:
    only = sa.text(where) if where else None
    op.create_index(f"{table}_{name}", table, columns, sqlite_where=only, postgresql_where=only)
