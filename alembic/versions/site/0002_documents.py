"""The site's guideline documents."""

import sqlalchemy as sa
from alembic import op

revision = "0002_documents"
down_revision = "0001_records"

_FULL_TEXT = {
    "sqlite": (
        """CREATE VIRTUAL TABLE passage_terms USING fts5(
            terms, content='passages', content_rowid='id', tokenize='ascii', detail=none, columnsize=0)""",
        """CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
            INSERT INTO passage_terms(rowid, terms) VALUES (new.id, new.terms); END""",
        """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
            INSERT INTO passage_terms(passage_terms, rowid, terms)
            VALUES ('delete', old.id, old.terms); END""",
    ),
    "postgresql": ("CREATE INDEX passage_terms ON passages USING gin (string_to_array(terms, ' '))",),
}


def upgrade() -> None:
    op.create_table(
        "documents",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("origin", sa.Text),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("drug", sa.Text, index=True),
        sa.Column("names", sa.JSON, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("date", sa.Date),
        sa.Column("url", sa.Text),
        sa.Column("passages", sa.Integer, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "passages",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("document_id", sa.Integer, sa.ForeignKey("documents.id"), nullable=False, index=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("kidney", sa.Integer, nullable=False),
        sa.Column("page", sa.Integer),
        sa.Column("section", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
    )
    for statement in _FULL_TEXT[op.get_bind().dialect.name]:
        op.execute(statement)
