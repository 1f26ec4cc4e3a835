"""The audit log: events, bodies, the tree, its head, and the tables derived from them."""

import sqlalchemy as sa
from alembic import op

revision = "0001_log"
down_revision = None

# On SQLite only a key declared INTEGER is the row id, which saves an index for each table.
SEQ = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
APPEND_ONLY = ("events", "bodies", "nodes", "sources", "erasures")
REFUSAL = "the audit log is append-only"


def upgrade() -> None:
    create_log()
    create_derived_tables()
    if op.get_bind().dialect.name == "sqlite":
        guard_sqlite()
    else:
        guard_postgresql()


def required(name: str, type_: sa.types.TypeEngine) -> sa.Column:
    return sa.Column(name, type_, nullable=False)


def seq_key() -> sa.Column:
    return sa.Column("seq", SEQ, primary_key=True, autoincrement=False)


def partial_index(name: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, "events", [column], sqlite_where=where, postgresql_where=where)


def create_log() -> None:
    op.create_table(
        "events",
        seq_key(),
        required("leaf", sa.LargeBinary()),
        required("hash", sa.LargeBinary()),
        required("time", sa.BigInteger()),
        required("kind", sa.Text()),
        sa.Column("run", sa.Text()),
        required("actor", sa.Text()),
        sa.Column("patient", sa.Text()),
    )
    partial_index("events_by_run", "run", "run IS NOT NULL")
    partial_index("events_by_patient", "patient", "patient IS NOT NULL")
    partial_index("events_exports", "kind", "kind = 'export'")
    op.create_table(
        "bodies", seq_key(), required("salt", sa.LargeBinary()), required("body", sa.LargeBinary())
    )
    op.create_table(
        "nodes",
        sa.Column("id", SEQ, primary_key=True, autoincrement=False),
        required("hash", sa.LargeBinary()),
    )
    head = op.create_table(
        "head",
        sa.Column("id", sa.Integer(), sa.CheckConstraint("id = 1"), primary_key=True, autoincrement=False),
        required("size", sa.BigInteger()),
        required("frontier", sa.LargeBinary()),
        required("identity", sa.Text()),
        required("mac", sa.LargeBinary()),
    )
    # The row exists from the start, so that even the first writers have something to lock.
    op.bulk_insert(head, [{"id": 1, "size": 0, "frontier": b"", "identity": "", "mac": b""}])


def create_derived_tables() -> None:
    op.create_table(
        "runs",
        seq_key(),
        required("id", sa.Text()),
        required("started", sa.BigInteger()),
        required("actor", sa.Text()),
        sa.Column("patient", sa.Text()),
        sa.Column("finished", sa.BigInteger()),
        required("labels", sa.Text()),
    )
    op.create_index("runs_by_id", "runs", ["id"], unique=True)
    op.create_index("runs_by_start", "runs", ["started", "seq"])
    op.create_table(
        "run_terms",
        required("name", sa.Text()),
        required("value", sa.Text()),
        required("started", sa.BigInteger()),
        required("seq", sa.BigInteger()),
        sa.PrimaryKeyConstraint("name", "value", "started", "seq"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sources", sa.Column("key", sa.Text(), primary_key=True), required("seq", sa.BigInteger())
    )
    op.create_table("erasures", seq_key(), required("erased_by", sa.BigInteger()))


def guard_sqlite() -> None:
    def refuse(table: str, action: str, when: str = "1") -> None:
        op.execute(
            f"CREATE TRIGGER {table}_no_{action.lower()} BEFORE {action} ON {table} WHEN {when} "
            f"BEGIN SELECT RAISE(ROLLBACK, '{REFUSAL}'); END"
        )

    for table in APPEND_ONLY:
        refuse(table, "UPDATE")
        if table != "bodies":
            refuse(table, "DELETE")
    refuse("bodies", "DELETE", "NOT EXISTS (SELECT 1 FROM erasures WHERE seq = OLD.seq)")
    refuse("head", "DELETE")
    # INSERT OR REPLACE removes the old row without firing a delete trigger.
    for table in ("events", "bodies"):
        refuse(table, "INSERT", f"EXISTS (SELECT 1 FROM {table} WHERE seq = NEW.seq)")


def guard_postgresql() -> None:
    op.execute(
        f"""
        CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_TABLE_NAME = 'bodies' AND TG_OP = 'DELETE' THEN
                IF EXISTS (SELECT 1 FROM erasures WHERE seq = OLD.seq) THEN
                    RETURN OLD;
                END IF;
            END IF;
            RAISE EXCEPTION '{REFUSAL}';
        END $$
        """
    )
    for table in (*APPEND_ONLY, "head"):
        changes = "DELETE" if table == "head" else "UPDATE OR DELETE"
        op.execute(
            f"CREATE TRIGGER {table}_no_change BEFORE {changes} ON {table} "
            "FOR EACH ROW EXECUTE FUNCTION audit_refuse()"
        )
        op.execute(
            f"CREATE TRIGGER {table}_no_truncate BEFORE TRUNCATE ON {table} EXECUTE FUNCTION audit_refuse()"
        )
